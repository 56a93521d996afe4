# What the tests run: of remote sessions, many ranks, the old NVTX library, another allocator, a recent Python and PyTorch.
name: kernlane-tests
channels:
  - conda-forge
dependencies:
  - openssh=10
  - openmpi=5
  - mpi4py=4
  - cuda-nvtx=12.4
  - jemalloc=5
  - python=3.14
  - pytorch=2.10.0=cpu_generic*
