// How a file that is built for a debugger, a sanitizer or coverage gives the runtime its kernels as
// ordinary host code. Stored objects depend on it.
#pragma once

#include "abi/kernel_abi.h"

namespace gpuc::abi {

/// The functions of one kernel's closure, as the host's own compile has made them.
struct Replay {
  const KernelRecord *kernel;
  /// This is null for an OpenMP loop whose own statement must run in its place.
  void (*item)(const void *closure, void *value, I64, I64, I64, I64);
  /// These two are null unless the kernel reduces.
  void (*combine)(const void *closure, void *total, void *value);
  void (*initial)(const void *closure, void *value);
  /// This is 0 if only a debugger would gain from running them.
  U64 isInstrumented;
};

} // namespace gpuc::abi

#pragma GCC visibility push(default)
/// A constructor of the file calls this for each kernel.
extern "C" void __gpuc_add_replay(const gpuc::abi::Replay *replay) noexcept;
#pragma GCC visibility pop
