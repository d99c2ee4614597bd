// The first stage of a launch: reads the closure as the kernel's descriptor says.
#pragma once

#include "runtime/launch/verdicts.h"
#include "runtime/memory/thread_memory.h"

namespace gpuc::runtime {

struct Request {
  Stream &stream;
  const Kernel &kernel;
  const abi::Descriptor &descriptor = *kernel.descriptor;
  /// Only the program, the kernel, the space and the result are filled in.
  Launch launch;
  const void *closure;
  const abi::CountFunction *countFunctions;
  /// True if what the kernel writes may stay on the device, even if nothing claims it.
  bool defers;
  /// True if the caller announces its accesses until it settles (abi/deferral.h).
  bool isInZone;

  [[nodiscard]] std::string nameOf(std::uint32_t object) const {
    return "'" + descriptor.objects[object].name + "'";
  }
};

/// A piece of an object that the kernel reaches through its address.
struct Use {
  std::uint32_t object = 0;
  const abi::Piece *piece = nullptr;
  Range host;
  /// This is the hull of the object's pieces, which keep their distances on the device.
  Range window;
};

/// Uses that overlap, and so share one place on the device.
struct AliasSet {
  Range host;
  std::span<const Use> uses;
  bool hasSeveralObjects = false;
  bool isWritten = false;
  std::size_t alignment = 1;
};

struct Operands {
  /// These are the host's ranges of the descriptor's objects. A null pointer has an empty one.
  std::vector<Range> objects;
  std::vector<Use> uses;
  std::vector<AliasSet> sets;
  Arrangement arrangement;
  /// The values and sizes are filled in, but no address.
  std::vector<std::byte> parameters;
  /// The table had this revision before any value was brought back from a device.
  std::uint64_t revision = 0;
};

class Decoder {
public:
  std::span<const Range> findObjects(const Request &request);
  /// Goes on from the objects that were found last.
  const Operands &decode(const Request &request, ThreadMemory &memory);

private:
  void readValues(const abi::Descriptor &descriptor, ThreadMemory &memory);

  Operands operands;
};

void copyValues(const abi::Descriptor &descriptor, std::span<const Range> objects,
                std::byte *parameters);

} // namespace gpuc::runtime
