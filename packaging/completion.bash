#!/usr/bin/env bash
# Completes commands, options and report names from kernlane's own help, so that it cannot fall behind.
_kernlane() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z-]\+\) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z-]+')
  elif ((COMP_CWORD == 2)) && [[ ${COMP_WORDS[1]} == report ]]; then
    choices=$("$1" report --help | sed -n 's/^ *\([a-z-]\+\): .*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _kernlane kernlane
