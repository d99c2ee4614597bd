// What the hooks of system calls have in common.
#pragma once

#include "runtime/host/imports.h"

#include <cstdint>

namespace gpuc::runtime::host {

using Word = std::uintptr_t;
/// All these functions take at most six integers or pointers, and return one.
using Function = Original<Word(Word, Word, Word, Word, Word, Word)>;

} // namespace gpuc::runtime::host
