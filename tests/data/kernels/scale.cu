#line 2 "/proc/self/cwd/scale.cu"
__device__ __forceinline__ float twice(const float* from) {
  return 2 * *from;  // inlined
}

extern "C" __global__ void first(float* out) { *out = 1; }

extern "C" __global__ void scale(const float* in, float* out) {
  const float value = twice(in + threadIdx.x);
  out[threadIdx.x] = value;
}

extern "C" __global__ void last(float* out) { *out = 3; }

// scale.cubin is this, from: nvcc -O2 -lineinfo -arch=sm_90 -cubin scale.cu
// Its first line has the recorder look for it in whatever folder a test runs in.
