// Takes a launch to the calling thread's card, and throws failures in the order of their launches.
#pragma once

#include "abi/kernel_abi.h"
#include "runtime/host/boundary.h"

#include <gpuc/space.hpp>

namespace gpuc::runtime {

/// How long what a kernel uses may stay on the device, unless it is claimed.
enum class Stay : std::uint8_t {
  Never,
  /// Code without marks announces its accesses, until it flushes (abi/deferral.h).
  UntilFlush,
  /// It stays as far as the guard can protect it.
  Guarded,
  /// The remainder stays too, until the caller settles.
  InZone,
};

struct Call {
  const abi::KernelRecord &kernel;
  const void *closure;
  const range *axes;
  void *result;
  Stay stay;
  /// This is for the last two kinds of stay.
  host::Caller caller = {};
};

void dispatch(const Call &call);
[[noreturn]] void refuse(const abi::KernelRecord &kernel, const char *cause);
void endChain();
void synchronize();

} // namespace gpuc::runtime
