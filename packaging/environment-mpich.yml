# What the tests of ranks run besides Open MPI, which cannot share an environment with MPICH.
name: kernlane-mpich
channels:
  - conda-forge
dependencies:
  - mpich=4
  - mpi4py=4
  - python=3.12
  - gfortran_linux-64=14
  - llvm-openmp
  - nccl=2
