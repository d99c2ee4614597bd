// Each executable and library that is linked with kernels holds a copy of the runtime, and one of
// those must serve them all: two at work would have two residency tables.
//
// Symbols cannot arrange that, since `RTLD_LOCAL`, `RTLD_DEEPBIND`, version scripts and
// `-Bsymbolic` all hide them. So each copy has an ELF note that leads to its *anchor*, and the
// first to be called publishes its choice there: the executable's copy if it has one, or else its
// own. Only the chosen copy keeps its library from being unloaded.
#pragma once

#include "runtime/functions.h"

#include <atomic>

namespace gpuc::runtime {

inline constinit std::atomic<const Functions *> electedFunctions = nullptr;

const Functions &elect();

/// The process's runtime.
inline const Functions &shared() {
  const Functions *known = electedFunctions.load(std::memory_order_acquire);
  return known ? *known : elect();
}

} // namespace gpuc::runtime
