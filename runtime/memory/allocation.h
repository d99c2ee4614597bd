// Finds room on a card, by evicting copies if need be.
#pragma once

#include "runtime/memory/residency.h"

namespace gpuc::runtime {

/// A place on a card for a range of the host's.
struct Allocation {
  /// This is null if the card is full.
  Pool::Block block;
  /// Added to a host address, this gives the device's.
  std::uintptr_t shift = 0;
  /// True if the caller's own stream may still have work on the block.
  bool isBusy = false;
};

/// Every byte keeps the host's alignment, up to 256 or `alignment`. With `evicts`, the card counts
/// as full only after all unused copies have gone.
Allocation allocate(Residency &residency, Reservation &reservation, Card &card, Range range,
                    std::size_t alignment, bool evicts);

/// Makes a copy of `range`, or of a part of it, in that place.
const Copy &addCopy(Residency &residency, Reservation &reservation, Card &card, Range range,
                    Owner owner, Allocation place, bool isForKernelsOnly = false);

/// Frees the pool's spare blocks, or else one unused copy. Returns false if there was neither.
bool makeRoom(Residency &residency, Reservation &reservation, Card &card);

/// Returns the copy of a cluster of claims on a card, which replaces any that the cluster has
/// outgrown; or null if the card is full, or if one of those is pinned. They must be reserved too.
const Copy *placeCluster(Residency &residency, Reservation &reservation, Card &card, Range cluster);

} // namespace gpuc::runtime
