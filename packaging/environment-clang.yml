# Clang, for the sanitizers, libFuzzer, clang-format and clang-tidy. The libraries are those of environment.yml.
name: kernlane-clang
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
  - llvm-tools=22
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
