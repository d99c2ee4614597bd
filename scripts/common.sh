# shellcheck shell=bash
# What the scripts in this folder share. Sourcing it enters the root of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Users install and measure with build/. The tests have a build of their own, with assertions, so that
# going from one to the other compiles nothing again.
build=build
setup_options=()

use_tests_build() {
  build="build-tests"
  setup_options+=(--assertions)
}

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

# Prints the value of a CMake variable in the build, if there is one.
cached() {
  if [[ -f $build/CMakeCache.txt ]]; then sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; fi
}

# Puts the tools that lie beside a compiler first on PATH.
use_toolchain() {
  local compiler
  compiler=$(command -v "$1") || die "$build/ has no compiler yet; run scripts/setup"
  PATH=$(dirname "$(realpath "$compiler")"):$PATH
}

# Installs what is missing, and configures the build, with the options in setup_options.
set_up() {
  scripts/setup "${setup_options[@]}"
  use_toolchain "$(cached CMAKE_CXX_COMPILER)"
}

build_targets() {
  step "Building: $*"
  cmake --build "$build" --target "$@"
}
