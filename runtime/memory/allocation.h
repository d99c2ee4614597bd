// Finds room on a card, by evicting copies if need be.
#pragma once

#include "runtime/memory/residency.h"

namespace gpuc::runtime {

/// Returns null if the card is full. With `evicts`, that is after all unused copies have gone.
Pool::Block allocate(Residency &residency, Reservation &reservation, Card &card, std::size_t bytes,
                     bool evicts);

/// Frees the pool's spare blocks, or else one unused copy. Returns false if there was neither.
bool makeRoom(Residency &residency, Reservation &reservation, Card &card);

/// Returns the copy of a cluster of claims on a card, which replaces any that the cluster has
/// outgrown; or null if the card is full, or if one of those is pinned. They must be reserved too.
const Copy *placeCluster(Residency &residency, Reservation &reservation, Card &card, Range cluster);

} // namespace gpuc::runtime
