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

# usage: create_environment PREFIX FILE, where FILE lists one package a line
create_environment() {
  local manager options=()
  manager=$(package_manager) || return
  [[ $(basename "$manager") == micromamba ]] && options=(--root-prefix "${MAMBA_ROOT_PREFIX:-$cache/mamba}")
  rm -rf "$1"
  "$manager" create --yes --quiet "${options[@]}" --override-channels --channel conda-forge --prefix "$1" --file "$2" >&2
}

lock_file_of() { echo "packaging/locks/$(basename "$1" .yml).txt"; }

# The packages that an environment's file asks for, one a line.
wishes_of() { sed -n '/^dependencies:/,$ s/^  - //p' "$1"; }

# The first line of a lock file ties it to the wishes that it was solved from.
lock_heading_of() { echo "# Made by ./dev lock from $(basename "$1"), whose packages hash to $(wishes_of "$1" | sha256sum | cut -c1-12)."; }

# Solves FILE afresh, and pins every package of the result to its version and build.
lock_environment() {
  local scratch=$cache/solving
  wishes_of "$1" >"$scratch.txt"
  create_environment "$scratch" "$scratch.txt" || return
  {
    lock_heading_of "$1"
    basename -s .json "$scratch"/conda-meta/*.json | sed -E 's/-([^-]+)-([^-]+)$/=\1=\2/' | LC_ALL=C sort
  } >"$(lock_file_of "$1")"
  rm -rf "$scratch" "$scratch.txt"
}

# Prints the prefix of the environment that FILE describes. Checkouts with the same lock file share it.
environment_for() {
  local lock prefix
  lock=$(lock_file_of "$1")
  if [[ $(head -1 "$lock") != "$(lock_heading_of "$1")" ]]; then
    echo "$1 has changed since it was locked. Run ./dev lock $1" >&2
    return 1
  fi
  prefix=$cache/env-$(sha256sum <"$lock" | cut -c1-12)
  if [[ ! -e $prefix/.ready ]]; then
    echo "Installing $1 into $prefix (once)" >&2
    create_environment "$prefix" "$lock" || return
    touch "$prefix/.ready"
  fi
  echo "$prefix"
}

mkdir -p "$cache"

use_gcc() {
  toolchain=$(environment_for packaging/environment.yml) || return
  compilers=("$toolchain/bin/x86_64-conda-linux-gnu-"{gcc,g++})
  # ccache shares what it keeps between checkouts by writing paths relative to this.
  shared_base=$PWD
}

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
