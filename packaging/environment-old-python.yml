# The oldest Python whose frames we read, for the tests.
name: kernlane-old-python
channels:
  - conda-forge
dependencies:
  - python=3.9
