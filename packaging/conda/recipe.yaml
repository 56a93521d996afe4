# Repackages the desktop bundle that ./dev package has left in build/dist.
package:
  name: kernlane
  version: ${{ env.get("KERNLANE_VERSION") }}

source:
  path: ../../build/dist/kernlane-desktop-${{ env.get("KERNLANE_VERSION") }}-linux-x86_64.tar.gz

build:
  # conda-forge's cuda-nvprof may hold the name nvprof.
  script: rm bin/nvprof && cp -R bin lib share "$PREFIX"
  dynamic_linking:
    # The bundle already finds its libraries relative to itself.
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  run:
    - __glibc >=2.28

tests:
  - script: kernlane report summary "$PREFIX/share/kernlane/planted.klane"

about:
  summary: Timeline profiler for CUDA programs
