// What the hooks of system calls have in common.
#pragma once

#include "runtime/host/imports.h"
#include "runtime/support/ranges.h"

namespace gpuc::runtime::host {

using Word = std::uintptr_t;
/// All these functions take at most six integers or pointers, and return one.
using Function = Original<Word(Word, Word, Word, Word, Word, Word)>;

inline Range saturated(Word begin, Word bytes) {
  return {begin, begin + std::min(bytes, allMemory.end - begin)};
}

} // namespace gpuc::runtime::host
