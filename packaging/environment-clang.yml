# Clang, for the sanitizers, libFuzzer and clang-tidy's headers. The libraries are those of environment.yml.
name: kernlane-clang
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - compiler-rt=22
  - llvm-tools=22
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
