#include "model/records/frameworks.h"

#include <absl/strings/match.h>

#include <algorithm>

namespace kernlane {
namespace {

enum Where : std::uint8_t { AtStart, Anywhere };

struct Row {
  Trait trait;
  Where where;
  std::string_view text;
};

using enum Trait;

constexpr Row kKnowledge[] = {
    // NCCL, RCCL and MPI
    {Communication, AtStart, "nccl"},
    {Communication, AtStart, "void nccl"},
    {Communication, AtStart, "MPI_"},
    {LibraryKernel, Anywhere, "nccl"},
    // NVIDIA's libraries
    {LibraryKernel, Anywhere, "cutlass"},
    {LibraryKernel, Anywhere, "cublas"},
    {LibraryKernel, Anywhere, "cudnn"},
    {LibraryKernel, Anywhere, "nvjet"},
    {LibraryKernel, Anywhere, "xmma"},
    {LibraryKernel, Anywhere, "flash"},
    {LibraryKernel, Anywhere, "fmha"},
    {LibraryKernel, Anywhere, "cufft"},
    {LibraryKernel, Anywhere, "cusparse"},
    {LibraryKernel, Anywhere, "ampere_"},
    {LibraryKernel, Anywhere, "volta_"},
    {LibraryKernel, Anywhere, "turing_"},
    {LibraryKernel, Anywhere, "maxwell_"},
    {LibraryKernel, Anywhere, "gemv2"},
    {LibraryKernel, Anywhere, "sgemm_"},
    {LibraryKernel, Anywhere, "cub::"},
    {LibraryKernel, Anywhere, "thrust::"},
    // PyTorch
    {LibraryKernel, Anywhere, "at::native::"},
    {LibraryKernel, Anywhere, "c10::"},
    {HelperThread, Anywhere, "pt_autograd"},
    {HelperOperator, AtStart, "autograd::engine::evaluate_function"},
    {HelperOperator, AtStart, "torch::autograd::AccumulateGrad"},
    {StepRange, AtStart, "ProfilerStep#"},
    {Compiling, Anywhere, "(dynamo_timed)"},
    // JAX and TensorFlow
    {Compiling, AtStart, "XlaCompile"},
    {Compiling, AtStart, "XlaAutotuner"},
    // C and C++
    {SystemFunction, AtStart, "_ZNSt"},
    {SystemFunction, AtStart, "_ZNKSt"},
    {SystemFunction, AtStart, "_ZSt"},
    {SystemFunction, AtStart, "__"},
    {SystemFunction, AtStart, "_start"},
    {SystemLibrary, AtStart, "libc."},
    {SystemLibrary, AtStart, "libc-"},
    {SystemLibrary, AtStart, "libm."},
    {SystemLibrary, AtStart, "libm-"},
    {SystemLibrary, AtStart, "libmvec"},
    {SystemLibrary, AtStart, "libstdc++"},
    {SystemLibrary, AtStart, "libgcc"},
    {SystemLibrary, AtStart, "libpthread"},
    {SystemLibrary, AtStart, "ld-"},
    {SystemLibrary, AtStart, "[vdso"},
    // CUDA, whose runtime is linked into most programs
    {SystemFunction, AtStart, "libcudart_"},
    {SystemFunction, AtStart, "cuda"},
    {DriverLibrary, AtStart, "libcuda"},
    {DriverLibrary, AtStart, "libcupti"},
    {DriverLibrary, AtStart, "libkernlane"},
    // OpenMP
    {TeamLibrary, AtStart, "libgomp"},
    {TeamLibrary, AtStart, "libomp"},
    {TeamLibrary, AtStart, "libiomp"},
    {TeamLibrary, AtStart, "gomp_"},
    {TeamLibrary, AtStart, "__kmp"},
};

}  // namespace

bool hasTrait(std::string_view name, Trait trait) {
  return std::ranges::any_of(kKnowledge, [&](const Row& row) {
    return row.trait == trait &&
           (row.where == AtStart ? absl::StartsWithIgnoreCase(name, row.text) : absl::StrContains(name, row.text));
  });
}

}  // namespace kernlane
