// Takes a launch to the calling thread's card, and throws failures in the order of their launches.
#pragma once

#include "abi/kernel_abi.h"
#include "runtime/host/boundary.h"
#include "runtime/process.h"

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

/// It returns false if the card has taken no more work, and must then be called again.
using Attempt = bool (*)(HostThread &thread, const Call &call);
bool tryLaunch(HostThread &thread, const Call &call);

void dispatch(const Call &call, Attempt attempt);

/// These two are the steps of an attempt. The first loads the kernel's bundle if need be.
HostThread::Binding &prepareLaunch(HostThread &thread, const abi::KernelRecord &kernel, Card &card);
/// It also delivers what the kernel has left, unless that comes later.
Execution runLaunch(HostThread &thread, const Call &call, HostThread::Binding &binding,
                    const Kernel &kernel, Terms *terms);
/// See `Launcher::repeatIfTiny`.
bool repeatIfTiny(HostThread &thread, const Call &call, HostThread::Binding &binding);

[[noreturn]] void refuse(const abi::KernelRecord &kernel, const char *cause);
void endChain();
void synchronize();

} // namespace gpuc::runtime
