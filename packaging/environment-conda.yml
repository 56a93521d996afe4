# What builds the conda package.
name: kernlane-conda
channels:
  - conda-forge
dependencies:
  - rattler-build=0
