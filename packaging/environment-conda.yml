# What builds the conda package, and gathers the licence texts.
name: kernlane-conda
channels:
  - conda-forge
dependencies:
  - rattler-build=0
  - python=3.14
