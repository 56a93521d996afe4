#!/usr/bin/env bash
# Sourced by ./dev: the formatter and the linters.
# shellcheck disable=SC2154  # cache, toolchain and clang come from toolchain.sh

cpp_files() { find app collector model views tests -name '*.cpp' -o -name '*.h' -o -name '*.cu' | sort; }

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
  "$python_tools/python" packaging/tidy.py "$clang/bin/clang-tidy" build/lint "$cache/lint"
  echo "lint: clean"
}
