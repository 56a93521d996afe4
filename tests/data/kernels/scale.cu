// scale.cubin is this, from: nvcc -O2 -lineinfo -arch=sm_90 -cubin /src/scale.cu
__device__ __forceinline__ float twice(const float* from) { return 2 * *from; }

extern "C" __global__ void first(float* out) { *out = 1; }

extern "C" __global__ void scale(const float* in, float* out) {
  const float value = twice(in + threadIdx.x);
  out[threadIdx.x] = value;
}

extern "C" __global__ void last(float* out) { *out = 3; }
