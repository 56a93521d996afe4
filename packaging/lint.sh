#!/usr/bin/env bash
# Sourced by ./dev: the formatter and the linters.
# shellcheck disable=SC2154  # cache, toolchain and clang come from toolchain.sh

cpp_files() { find app collector model views tests -name '*.cpp' -o -name '*.h' -o -name '*.cu' | sort; }

# A file's project headers, followed to the end.
included_by() {
  local -A seen=()
  local queue=("$1") file
  while ((${#queue[@]})); do
    file=${queue[0]}
    queue=("${queue[@]:1}")
    [[ -f $file && -z ${seen[$file]:-} ]] || continue
    seen[$file]=1
    echo "$file"
    mapfile -t -O "${#queue[@]}" queue < <(sed -n 's/^#include "\(.*\)"/\1/p' "$file")
  done
}

# Skips a file when it has passed before with the same text, headers, checks and toolchain.
tidy_once() {
  local passed
  passed=$cache/lint/$({
    echo "$toolchain $clang"
    included_by "$1" | xargs cat .clang-tidy tests/.clang-tidy model/format/trace.proto model/import/chrome/xplane.proto
  } | sha256sum | cut -c1-32)
  [[ -e $passed ]] && return
  "$clang/bin/clang-tidy" --quiet -p build/lint "$1" 2> >(grep -v ' generated\.$' >&2) && touch "$passed"
}

format() { cpp_files | xargs "$clang/bin/clang-format" "$@"; }

# Asked for one of these, Ninja would first build every library that its target links to.
precompile_headers() {
  local ninja=(with_toolchain ninja -C build/lint -t) headers
  mapfile -t headers < <("${ninja[@]}" targets all | sed -n 's/^\([^/].*\.pch\):.*/\1/p')
  "${ninja[@]}" commands -s "${headers[@]}" | with_toolchain env -C build/lint xargs -d '\n' -P "$(nproc)" -n 1 sh -c
}

lint() {
  format --dry-run --Werror
  grep -rlE '^#!.*bash' dev .ci packaging tests | with_toolchain xargs shellcheck --external-sources
  local python_tools
  python_tools=$(environment_for packaging/environment-python-lint.yml)/bin
  "$python_tools/ruff" check --quiet --no-cache --select E,F,I,ANN --line-length 130 packaging
  "$python_tools/mypy" --strict --cache-dir=/dev/null --no-error-summary packaging
  build lint generated_sources
  precompile_headers
  mkdir -p "$cache/lint"
  export -f included_by tidy_once
  export cache toolchain clang
  # shellcheck disable=SC2016  # the inner shell expands $1
  cpp_files | grep '\.cpp$' | xargs -P "$(nproc)" -n 1 bash -c 'tidy_once "$1"' tidy
  echo "lint: clean"
}
