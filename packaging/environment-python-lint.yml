# For the Python outside tests.
name: kernlane-python-lint
channels:
  - conda-forge
dependencies:
  - mypy=1
  - ruff=0
