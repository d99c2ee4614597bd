#!/usr/bin/env bash
# clang-scan-deps, for command lines that may be gpuc's. CMake 3.28 and later scan each C++20 source
# for modules, with the scanner that they find beside the compiler. Clang's own knows neither the
# folder of <gpuc/gpuc.hpp> nor gpuc's options.
set -euo pipefail

scanner=("@GPUC_LLVM_BIN_DIR@/clang-scan-deps")
while (($# > 0)) && [[ $1 != -- ]]; do
  scanner+=("$1")
  shift
done

# The build tree's bin/ may be on PATH, where a build with Clang itself finds this script too.
here=$(dirname "$(realpath "$0")")
if [[ ! $(command -v "${2:-}") -ef $here/gpuc ]]; then exec "${scanner[@]}" "$@"; fi

scanner+=(-- "@GPUC_CLANG@" -Qunused-arguments -D__GPUC__=1)
case ${here%/*} in
/usr | /usr/local) ;;
*) scanner+=(-isystem "${here%/*}/include") ;;
esac
for word in "${@:3}"; do
  [[ $word =~ ^-[fRW](no-)?(error=)?gpuc ]] || scanner+=("$word")
done
exec "${scanner[@]}"
