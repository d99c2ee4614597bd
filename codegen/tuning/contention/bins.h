// Finds the buffers for the binned variant.
//
// If all that a kernel does with a buffer is to update it atomically, without a look at the old
// values or at its address, no item can tell where that buffer is. So each block of a GPU, or task
// of the CPU, updates *bins* of its own, which start as the operation's identity, and adds them to
// the buffer when it ends. That pays if the buffer is small, which only the launch knows
// (runtime/devices/gpu/bins.h).
#pragma once

#include "codegen/analysis/cost.h"
#include "codegen/tuning/contention/updates.h"

namespace gpuc::codegen {

/// The places in a buffer that one operation updates: every `stride` bytes from `begin`.
struct Column {
  Operation operation;
  std::int64_t begin = 0;
  /// This may be `abi::Access::endOfObject`.
  std::int64_t end = 0;
  std::int64_t stride = 0;

  bool operator==(const Column &) const = default;
};

struct Bins {
  /// This is empty if the kernel has no binned variant.
  std::map<AreaId, std::vector<Column>> buffers;
  /// A block may fill so many bytes of scratch with further copies.
  std::uint32_t room = 0;
};

Bins planBins(const KernelIr &kernel, const PointsTo &pointsTo, const Boundary &boundary,
              const Footprint &footprint, const KernelCost &cost, Slots &slots);

/// An update goes to bins if it has metadata of this name, in a function with this attribute.
inline constexpr llvm::StringLiteral binnedMark = "gpuc.binned";

inline bool goesToBins(const llvm::Instruction &update) {
  return update.hasMetadata(binnedMark) && update.getFunction()->hasFnAttribute(binnedMark);
}

} // namespace gpuc::codegen
