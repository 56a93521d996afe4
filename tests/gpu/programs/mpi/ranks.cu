// Each rank runs a kernel and sums its result with the others'. The last rank prepares for longer. usage: mpirun ranks
#include <mpi.h>

#include <chrono>
#include <vector>

constexpr int kRounds = 30, kValues = 4096;

__global__ void fill(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

__attribute__((noinline)) void prepare_halo(int milliseconds) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(milliseconds);
  while (std::chrono::steady_clock::now() < until)
    for (volatile int turn = 0; turn < 10000;) turn = turn + 1;
}

int main(int argc, char** argv) {
  int rank, ranks;
  float* values;
  std::vector<float> sums(kValues);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  cudaMalloc(&values, kValues * sizeof(float));
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < kRounds; ++round) {
    prepare_halo(rank == ranks - 1 ? 20 : 2);
    fill<<<kValues / 256, 256>>>(values);
    cudaMemcpy(sums.data(), values, kValues * sizeof(float), cudaMemcpyDeviceToHost);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), kValues, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return sums[0] != ranks;
}
