// The binned variant. If all that a kernel does with a buffer is to update it atomically, without a
// look at the old values, no item can tell where that buffer is. So each block updates *bins* in
// its own scratch, which start as the operation's identity, and adds them to the buffer when it
// ends.
//
// The item is unchanged: the entry gives it the bins' address in place of the buffer's. Its bounds
// checks therefore hold for the bins too. A block runs many items, to pay for clearing and adding,
// and keeps several copies of small bins, so that its lanes seldom meet. The launch chooses this
// variant if the buffers are small (runtime/bins.h).
#pragma once

#include "codegen/coarsen.h"
#include "codegen/contention/updates.h"

namespace gpuc::codegen {

/// The places in a buffer that one operation updates: every `stride` bytes from `begin`.
struct Column {
  Operation operation;
  std::int64_t begin = 0;
  /// Or `bundler::Access::endOfObject`.
  std::int64_t end = 0;
  std::int64_t stride = 0;

  bool operator==(const Column &) const = default;
};

struct Bins {
  /// Empty if the kernel has no binned variant.
  std::map<RegionId, std::vector<Column>> buffers;
  /// The scratch that a block may fill with further copies.
  std::uint32_t room = 0;
  Group group;
};

/// Before the loads are replaced.
Bins planBins(const KernelIr &kernel, const PointsTo &pointsTo, const Footprint &footprint,
              Slots &slots);

/// Adds the entry, if there are bins, and describes it.
void generateBinnedEntry(const KernelIr &kernel, const Slots &slots, const Bins &bins,
                         bundler::Descriptor &descriptor, const std::string &name);

} // namespace gpuc::codegen
