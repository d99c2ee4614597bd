// On the CPU, a task counts as a block of one thread. gpu/block.h has the same names.
#pragma once

#include "codegen/devicelib/kernel.h"

#define GPUC_RECORDS_FAILURE

namespace gpuc::codegen {

inline U32 threadInBlock() { return 0; }
inline U32 threadsInBlock() { return 1; }
inline void barrier() {}

[[noreturn, gnu::always_inline]] inline void endThread(abi::Control &control) {
  control.stop();
  __builtin_unreachable();
}

} // namespace gpuc::codegen
