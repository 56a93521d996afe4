# The newest Python whose frames we read, for the tests.
name: kernlane-new-python
channels:
  - conda-forge
dependencies:
  - python=3.15
