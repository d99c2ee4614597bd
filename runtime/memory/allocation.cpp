#include "runtime/memory/allocation.h"

namespace gpuc::runtime {

Allocation allocate(Residency &residency, Reservation &reservation, Card &card, Range range,
                    std::size_t alignment, bool evicts) {
  constexpr std::size_t blockAlignment = 256;
  const std::size_t modulus = std::max(alignment, blockAlignment);
  const std::size_t lead = range.begin % modulus;
  const std::size_t bytes = modulus - blockAlignment + lead + range.size();
  Stream &stream = reservation.streams.on(card);
  const auto attempt = [&] { return card.pool.allocate(stream, bytes); };
  const auto capacity = [&] {
    return stream.use([](Device &device) { return device.memory().total; });
  };
  Pool::Block block = card.pool.takeBusy(stream, bytes);
  const bool isBusy = block != nullptr;
  if (!isBusy)
    block = reservation.unlocked(attempt);
  if (!block && evicts && bytes <= reservation.unlocked(capacity))
    while (!block && makeRoom(residency, reservation, card))
      block = reservation.unlocked(attempt);
  const auto start = reinterpret_cast<std::uintptr_t>(block.get());
  return {std::move(block), start + -start % modulus + lead - range.begin, isBusy};
}

const Copy &addCopy(Residency &residency, Reservation &reservation, Card &card, Range range,
                    Owner owner, Allocation place, bool isForKernelsOnly) {
  const Copy &copy =
      residency.add({.range = range,
                     .owner = owner,
                     .card = &card,
                     .block = std::move(place.block),
                     .device = reinterpret_cast<std::byte *>(range.begin + place.shift),
                     .isForKernelsOnly = isForKernelsOnly});
  // This stream's order keeps the new work behind the old, and any other stream must wait.
  if (place.isBusy)
    residency.prepareUse(reservation, copy, range, true);
  return copy;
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
  const bool isForKernelsOnly = std::ranges::count(residency.claims().clusterOf(cluster)->claims,
                                                   Claim::Kind::Temporary, &Claim::kind) != 0;
  Allocation place = allocate(residency, reservation, card, cluster, 1, true);
  if (!place.block)
    return nullptr;
  return &addCopy(residency, reservation, card, cluster, &card, std::move(place), isForKernelsOnly);
}

} // namespace gpuc::runtime
