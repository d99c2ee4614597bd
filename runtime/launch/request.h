// One launch, as its stages get it.
#pragma once

#include "runtime/streams/stream.h"

namespace gpuc::runtime {

struct Request {
  Stream &stream;
  const Kernel &kernel;
  const abi::Descriptor &descriptor = *kernel.descriptor;
  /// Only the program, the kernel, the space and the result are filled in.
  Launch launch;
  const void *closure;
  const void *const *hostSymbols;
  /// True if what the kernel writes may stay on the device, even if nothing claims it.
  bool defers;
  /// True if the caller announces its accesses until it settles (abi/deferral.h).
  bool isInZone;

  [[nodiscard]] std::string nameOf(std::uint32_t object) const {
    return "'" + descriptor.objects[object].name + "'";
  }
};

} // namespace gpuc::runtime
