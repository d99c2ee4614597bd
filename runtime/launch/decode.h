// The first stage of a launch: reads the closure as the kernel's descriptor says.
#pragma once

#include "runtime/launch/rows.h"
#include "runtime/launch/verdicts.h"
#include "runtime/memory/thread_memory.h"

#include <cstring>

namespace gpuc::runtime {

/// A piece of an object that the kernel reaches through its address.
struct Use {
  std::uint32_t object = 0;
  const abi::Piece *piece = nullptr;
  Range host;
  /// This is the hull of the object's pieces, which keep their distances on the device.
  Range window;
  /// The kernel's offsets count from here.
  std::uintptr_t pointer = 0;
};

/// Uses that overlap, and so share one place on the device.
struct AliasSet {
  Range host;
  std::span<const Use> uses;
  bool hasSeveralObjects = false;
  bool isWritten = false;
  bool hasRows = false;
  /// True if it is one of very many small rows, which cross together for each launch.
  bool isPacked = false;
  std::size_t alignment = 1;
};

struct Operands {
  /// Each of the descriptor's objects has one, which for a row is empty.
  std::vector<Followed> objects;
  std::vector<Rows> rows;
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
  /// An object that the table of allocations does not know has no extent yet.
  std::span<const Followed> findObjects(const Request &request);
  [[nodiscard]] std::span<const Followed> lastObjects() const { return found; }
  /// Goes on from the objects that were found last.
  const Operands &decode(const Request &request, Reaches &reaches, ThreadMemory &memory);

private:
  void readValues(const abi::Descriptor &descriptor, ThreadMemory &memory);

  std::vector<Followed> found;
  Operands operands;
};

/// A value behind a null pointer has an empty place.
Range placeOf(const abi::Slot &value, std::span<const Followed> objects);

void copyValues(const abi::Descriptor &descriptor, std::span<const Followed> objects,
                std::byte *parameters);

/// Fills the slots of one kind among the parameters, each with the word for its source.
void fillSlots(const abi::Descriptor &descriptor, abi::Slot::Kind kind, std::byte *parameters,
               const auto &wordFor) {
  for (const abi::Slot &slot : descriptor.slots) {
    if (slot.kind == kind && slot.destination == abi::Slot::parameters) {
      const std::uint64_t word = wordFor(slot.source);
      std::memcpy(parameters + slot.position, &word, slot.bytes);
    }
  }
}

} // namespace gpuc::runtime
