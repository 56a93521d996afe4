# What the tests of remote sessions, of many ranks and of the old NVTX library run.
name: kernlane-tests
channels:
  - conda-forge
dependencies:
  - openssh=10
  - openmpi=5
  - cuda-nvtx=12.4
