# The headless bundle takes its SQLite from here. The build that resolves beside Qt needs 32 MB of ICU.
name: kernlane-headless
channels:
  - conda-forge
dependencies:
  - libsqlite=3.54.1=h0737f62_*
