#include "runtime/memory/allocation.h"

namespace gpuc::runtime {

Pool::Block allocate(Residency &residency, Reservation &reservation, Card &card, std::size_t bytes,
                     bool evicts) {
  Stream &stream = reservation.streams.on(card);
  const auto attempt = [&] { return card.pool.allocate(stream, bytes); };
  const auto capacity = [&] {
    return stream.use([](Device &device) { return device.memory().total; });
  };
  Pool::Block block = reservation.unlocked(attempt);
  if (!block && evicts && bytes <= reservation.unlocked(capacity))
    while (!block && makeRoom(residency, reservation, card))
      block = reservation.unlocked(attempt);
  return block;
}

bool makeRoom(Residency &residency, Reservation &reservation, Card &card) {
  if (reservation.unlocked(
          [&] { return card.pool.trim(reservation.streams.on(card)) || card.pool.waitForBusy(); }))
    return true;
  // Automatic copies go before claimed ones, and of each the one that was prepared longest ago.
  const auto worth = [](const Copy &copy) { return std::pair(copy.isClaimed(), copy.lastUse); };
  const Copy *cheapest = nullptr;
  for (const Copy *copy : residency.copies().in(allMemory))
    if (copy->card == &card && copy->pins == 0 && (!cheapest || worth(*copy) < worth(*cheapest)) &&
        reservation.isUnused(copy->range))
      cheapest = copy;
  if (!cheapest)
    return false;
  reservation.borrow(cheapest->range);
  residency.evict(reservation, *cheapest);
  reservation.borrow({});
  return true;
}

const Copy *placeCluster(Residency &residency, Reservation &reservation, Card &card,
                         Range cluster) {
  if (const Copy *copy = residency.copies().find(&card, cluster))
    return copy;
  const std::vector<const Copy *> outgrown = residency.copies().in(cluster, &card);
  if (std::ranges::any_of(outgrown, &Copy::pins))
    return nullptr;
  for (const Copy *copy : outgrown)
    residency.evict(reservation, *copy);
  Stream &stream = reservation.streams.on(card);
  Pool::Block block = card.pool.takeBusy(stream, cluster.size());
  const bool isBusy = block != nullptr;
  if (!isBusy)
    block = allocate(residency, reservation, card, cluster.size(), true);
  if (!block)
    return nullptr;
  std::byte *start = block.get();
  const Copy &copy = residency.add({cluster, &card, &card, std::move(block), start});
  // This stream's order keeps the new work behind the old, and any other stream must wait.
  if (isBusy)
    residency.prepareUse(reservation, copy, cluster, true);
  return &copy;
}

} // namespace gpuc::runtime
