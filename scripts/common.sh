# shellcheck shell=bash
# What the scripts in this folder share. Sourcing it enters the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() { printf '\n==> %s\n' "$*"; }

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Answers --help with the comment that opens the running script.
offer_help() {
  if [[ " $* " == *" --help "* || " $* " == *" -h "* ]]; then
    sed -n '2,/^$/s/^# \{0,1\}//p' "scripts/${0##*/}"
    exit
  fi
}

take_no_arguments() {
  offer_help "$@"
  (($# == 0)) || die "unexpected argument '$1'; see scripts/${0##*/} --help"
}

# Prints a command, then runs it.
show() {
  printf '$ %s\n' "$*"
  "$@"
}

# Prints the value of a CMake variable in build/, if there is one.
cached() {
  if [[ -f build/CMakeCache.txt ]]; then sed -n "s/^$1:[A-Z]*=//p" build/CMakeCache.txt; fi
}

# Puts the tools that lie beside a compiler first on PATH.
use_toolchain() {
  local compiler
  compiler=$(command -v "$1") || die "build/ has no compiler yet; run scripts/setup"
  PATH=$(dirname "$(realpath "$compiler")"):$PATH
}

# Sets up what is missing, then builds the given CMake targets.
set_up_and_build() {
  scripts/setup
  use_toolchain "$(cached CMAKE_CXX_COMPILER)"
  step "Building: $*"
  cmake --build build --target "$@"
}
