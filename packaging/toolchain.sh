#!/usr/bin/env bash
# Sourced by ./dev: makes the conda-forge environment once and puts its tools on the PATH.

cache=${KERNLANE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kernlane}
micromamba_release=2.3.3-0
micromamba_sha256=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

fetch_micromamba() {
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-linux-64
  echo "No micromamba, mamba or conda is on the PATH: fetching micromamba $micromamba_release from $url" >&2
  if command -v curl >/dev/null; then curl -fL -o "$1.part" "$url"; else wget -O "$1.part" "$url"; fi || return
  if ! echo "$micromamba_sha256  $1.part" | sha256sum --check --status; then
    echo "The download does not match its checksum, so it was not run." >&2
    return 1
  fi
  chmod +x "$1.part" && mv "$1.part" "$1"
}

package_manager() {
  local name
  for name in micromamba mamba conda; do
    command -v "$name" && return
  done
  [[ -x $cache/micromamba ]] || fetch_micromamba "$cache/micromamba" || return
  echo "$cache/micromamba"
}

# Prints the prefix of the environment that FILE describes. Checkouts with the same file share it.
environment_for() {
  local file=$1 prefix manager
  prefix=$cache/env-$(sha256sum <"$file" | cut -c1-12)
  if [[ ! -e $prefix/.ready ]]; then
    manager=$(package_manager) || return
    echo "Installing $file into $prefix (once)" >&2
    rm -rf "$prefix"
    case $(basename "$manager") in
      micromamba) "$manager" create --yes --quiet --root-prefix "${MAMBA_ROOT_PREFIX:-$cache/mamba}" --prefix "$prefix" --file "$file" ;;
      *) CONDA_ALWAYS_YES=true "$manager" env create --quiet --prefix "$prefix" --file "$file" ;;
    esac >&2 || return
    touch "$prefix/.ready"
  fi
  echo "$prefix"
}

mkdir -p "$cache"
toolchain=$(environment_for packaging/environment.yml) || exit

compilers=("$toolchain/bin/x86_64-conda-linux-gnu-"{gcc,g++})
# ccache shares what it keeps between checkouts by writing paths relative to this.
shared_base=$PWD

use_clang() {
  clang=$(environment_for packaging/environment-clang.yml) || return
  compilers=("$clang/bin/"{clang,clang++})
  # Clang's precompiled headers hold absolute paths, so another checkout's would bring in that checkout's headers.
  shared_base=
  # Protobuf's library is not instrumented, and grows containers without telling AddressSanitizer.
  export ASAN_OPTIONS=detect_container_overflow=0
}

# Programs that the user profiles must see the user's own PATH, so only build steps go through this.
with_toolchain() {
  PATH=$toolchain/bin:$PATH CMAKE_PREFIX_PATH=$toolchain:$toolchain/targets/x86_64-linux \
    CC=${compilers[0]} CXX=${compilers[1]} \
    CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$shared_base CCACHE_NOHASHDIR=1 \
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "$@"
}

# Configures a preset, afresh when the environment has changed under it.
configure() {
  local preset=$1
  grep -qsF "$toolchain/" "build/$preset/CMakeCache.txt" || rm -rf "build/$preset"
  [[ -e build/$preset/build.ninja ]] || with_toolchain cmake --preset "$preset" --log-level=WARNING >&2
}

build() {
  local preset=$1
  shift
  configure "$preset"
  with_toolchain cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target "$@"} >&2
}
