// The faults of kernel_faults.cu in other shapes, and sound kernels that resemble them. A slow line is marked with its
// rule, and the template argument mends it. usage: kernel_shapes [fixed]
// clang-format off
#include <cstdio>

constexpr int kCount = 1 << 24, kSide = 4096;

__device__ __forceinline__ int threadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ __forceinline__ unsigned scramble(unsigned x) { return (x = (x ^ x >> 15) * 0x2c1b3c6dU) ^ x >> 13; }

template <bool fixed>
__device__ __forceinline__ void store_field(float* particles, int i, float value) {
  particles[fixed ? i : i * 8] = value;  // uncoalesced-access in one_field
}

template <bool fixed>
__global__ void one_field(const float* in, float* out) {
  const int i = threadNumber();
  store_field<fixed>(out, i, in[i] + 1);
}

template <bool fixed>
__global__ void row_sums(const float* in, float* out) {
  const int i = threadNumber();
  float sum = 0;
  for (int k = 0; k < 128; ++k) {
    const float value = in[fixed ? k * (kCount / 32) + i : i * 128 + k];  // uncoalesced-access in row_sums
    sum += value * value;
  }
  out[i] = sum;
}

template <bool fixed>
__global__ void private_rows(const float* in, float* out) {
  __shared__ float table[256 * 17];
  volatile float* row = table + threadIdx.x * (16 + fixed);
  const float value = in[threadNumber()];
  for (int k = 0; k < 64; ++k) row[k % 16] = value + k;  // bank-conflicts in private_rows
  out[threadNumber()] = row[3];
}

template <bool fixed>
__global__ void four_ways(const float* in, float* out) {
  const int i = threadNumber(), way = (fixed ? i / 32 : i) % 4;
  float v = in[i];
  if (way == 0) for (int k = 0; k < 100; ++k) v = v * v + 0.1f;  // divergence in four_ways
  else if (way == 1) for (int k = 0; k < 100; ++k) v = v * 0.5f + 0.3f;  // divergence in four_ways
  else if (way == 2) for (int k = 0; k < 100; ++k) v = 0.2f - v * v;  // divergence in four_ways
  else for (int k = 0; k < 100; ++k) v = v * -0.7f + 1;  // divergence in four_ways
  out[i] = v;
}

template <bool fixed>
__global__ void few_bins(const float* in, float* out) {
  const int i = threadNumber();
  const unsigned bin = scramble(i + static_cast<int>(in[i])) % 8 + (fixed ? i / 32 % 65536 * 8 : 0);
  atomicAdd(reinterpret_cast<unsigned*>(out) + bin, 1U);  // atomic-contention in few_bins
}

template <bool fixed>
__global__ void shared_sum(const float* in, float* out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&sums[fixed ? threadIdx.x : 0], in[threadNumber()] + threadIdx.x);  // atomic-contention in shared_sum
  __syncthreads();
  out[threadNumber()] = sums[threadIdx.x];
}

template <bool fixed>
__global__ void double_functions(const float* in, float* out) {
  const int i = threadNumber();
  const float x = in[i] + 1 + i % 7;
  out[i] = fixed ? powf(x, 1.7f) * expf(-0.5f * x) : pow(x, 1.7) * exp(-0.5 * x);  // double-precision in double_functions
}

template <bool fixed>
__global__ void __launch_bounds__(256, fixed ? 1 : 8) many_values(const float* in, float* out) {
  const int i = threadNumber();
  float v[64];
#pragma unroll
  for (int k = 0; k < 64; ++k) v[k] = in[i] + k;
  for (int round = 0; round < 16 + in[0]; ++round) {
#pragma unroll
    for (int k = 0; k < 64; ++k) v[k] = v[k] * 0.5f + v[(k + 17) % 64];  // register-spills in many_values
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 64; ++k) sum += v[k];
  out[i] = sum;
}

// Sound kernels

__global__ void true_doubles(const double* in, double* out) {
  double value = in[threadNumber()];
  for (int k = 0; k < 200; ++k) value = value * 0.99 + 0.1;
  out[threadNumber()] = value;
}

__global__ void spread_atomics(const float* in, float* out) { atomicAdd(out + threadNumber(), in[threadNumber()]); }

__global__ void tiled_product(const float* a, const float* b, float* c) {
  __shared__ float left[32][32], right[32][32];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int at = 0; at < 1024; at += 32) {
    left[y][x] = a[row * 1024 + at + x];
    right[y][x] = b[(at + y) * 1024 + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * 1024 + column] = sum;
}

__global__ void tree_sum(const float* in, float* out) {
  __shared__ float part[256];
  part[threadIdx.x] = in[threadNumber()];
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

__device__ __noinline__ float smooth(float a, float b, float c) { return sinf(a + b) / (2 + c); }

__global__ void stencil(const float* in, float* out) {
  const int i = threadNumber() + kSide;
  out[i] = smooth(in[i - 1] + in[i + 1], in[i - kSide] + in[i + kSide], in[i]);
}

template <bool fixed>
void run(float* in, float* out) {
  for (int round = 0; round < 30; ++round) {
    one_field<fixed><<<kCount / 256, 256>>>(in, out);
    row_sums<fixed><<<kCount / 32 / 256, 256>>>(in, out);
    private_rows<fixed><<<kCount / 8 / 256, 256>>>(in, out);
    four_ways<fixed><<<kCount / 256, 256>>>(in, out);
    few_bins<fixed><<<kCount / 4 / 256, 256>>>(in, out);
    shared_sum<fixed><<<kCount / 16 / 256, 256>>>(in, out);
    double_functions<fixed><<<kCount / 256, 256>>>(in, out);
    many_values<fixed><<<kCount / 16 / 256, 256>>>(in, out);
    true_doubles<<<kCount / 256, 256>>>(reinterpret_cast<double*>(in), reinterpret_cast<double*>(out));
    spread_atomics<<<4 * kCount / 256, 256>>>(in, out);
    tiled_product<<<dim3(32, 32), dim3(32, 32)>>>(in, in, out);
    tree_sum<<<2 * kCount / 256, 256>>>(in, out);
    stencil<<<2 * kCount / 256, 256>>>(in, out);
  }
}

int main(int count, char**) {
  float *in, *out;
  cudaMalloc(&in, 8 * sizeof(float) * kCount);
  cudaMalloc(&out, 8 * sizeof(float) * kCount);
  cudaMemset(in, 0, 8 * sizeof(float) * kCount);
  count > 1 ? run<true>(in, out) : run<false>(in, out);
  puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
