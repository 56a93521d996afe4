// Everyday kernels, marked and mended as in kernel_shapes.cu. usage: kernel_uses [fixed]
// clang-format off
#include <cstdio>

constexpr int kCount = 1 << 24;

template <bool fixed>
__global__ void product(const float* a, const float* b, float* c) {
  const int fast = blockIdx.x * 32 + threadIdx.x, slow = blockIdx.y * 8 + threadIdx.y;
  const int row = fixed ? slow : fast, column = fixed ? fast : slow;
  float sum = 0;
  for (int k = 0; k < 512; ++k) sum += a[row * 512 + k] * b[k * 1024 + column];  // uncoalesced-access in product
  c[row * 1024 + column] = sum;
}

template <bool fixed>
__global__ void dot(const float* a, const float* b, float* sum) {
  float own = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < kCount / 16; i += gridDim.x * blockDim.x) {
    if (fixed) own += a[i] * b[i];
    if (!fixed) atomicAdd(sum, a[i] * b[i]);  // atomic-contention in dot
  }
  if (fixed) sum[blockIdx.x * blockDim.x + threadIdx.x] = own;
}

template <bool fixed>
__global__ void collatz(float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, item = fixed ? i / 32 : i;
  unsigned value = i;
  for (unsigned left = item * 2654435761U >> 27 == 0 ? 600 : 8; left > 0; --left) value = value * value + left;  // divergence in collatz
  out[i] = value;
}

template <bool fixed>
__global__ void column_scan(const double* in, double* out) {
  __shared__ double tile[64][16 + fixed];
  for (int k = 0; k < 16; ++k) tile[k * 4 + threadIdx.x / 16][threadIdx.x % 16] = in[blockIdx.x * 1024 + k * 64 + threadIdx.x];
  __syncthreads();
  double sum = 0;
  for (int k = 0; k < 64; ++k) sum = sum * 0.5 + tile[threadIdx.x][(k * 7 + k / 16 + blockIdx.x) % 16];  // bank-conflicts in column_scan
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}

template <bool fixed>
__global__ void gelu(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i] + i % 5;
  out[i] = fixed ? 0.5f * x * (1 + erff(x * 0.70710678f)) : 0.5 * x * (1 + erf(x * 0.70710678));  // double-precision in gelu
}

template <bool fixed>
__global__ void tallies(const float* in, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, start = i * 7 + static_cast<unsigned>(in[i]);
  float bins[32] = {};
#pragma unroll
  for (int k = 0; k < 128; ++k) bins[(fixed ? k : start + k * k) % 32] += start * 0.5f + k;  // register-spills in tallies
  float most = 0;
  for (const float bin : bins) most = fmaxf(most, bin);
  out[i] = most;
}

// Sound kernels

__global__ void careful_sum(const float* in, float* out) {
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 4 * kCount; i += gridDim.x * blockDim.x) sum += in[i];
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void block_sum(const float* in, float* out) {
  float own = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 4 * kCount; i += gridDim.x * blockDim.x) own += in[i];
  for (int lanes = 16; lanes > 0; lanes /= 2) own += __shfl_down_sync(~0U, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(out, own);
}

__global__ void shifted_copy(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i % 1000 != 0) out[i] = in[i + 3];
}

template <bool fixed>
void run(float* in, float* out) {
  for (int round = 0; round < 30; ++round) {
    product<fixed><<<dim3(32, 128), dim3(32, 8)>>>(in, in, out);
    dot<fixed><<<1024, 256>>>(in, in + kCount, out);
    collatz<fixed><<<kCount / 256, 256>>>(out);
    column_scan<fixed><<<kCount / 1024, 64>>>(reinterpret_cast<double*>(in), reinterpret_cast<double*>(out));
    gelu<fixed><<<kCount / 256, 256>>>(in, out);
    tallies<fixed><<<kCount / 32 / 256, 256>>>(in, out);
    careful_sum<<<1024, 256>>>(in, out);
    block_sum<<<1024, 256>>>(in, out);
    shifted_copy<<<2 * kCount / 256, 256>>>(in, out);
  }
}

int main(int count, char**) {
  float *in, *out;
  cudaMalloc(&in, 4 * sizeof(float) * kCount);
  cudaMalloc(&out, 4 * sizeof(float) * kCount);
  cudaMemset(in, 0, 4 * sizeof(float) * kCount);
  count > 1 ? run<true>(in, out) : run<false>(in, out);
  puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
