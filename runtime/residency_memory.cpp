// Makes and removes copies.
#include "runtime/residency.h"

namespace gpuc::runtime {

Pool::Block Residency::allocate(Reservation &reservation, Card &card, std::size_t bytes,
                                bool evicts) {
  Stream &stream = reservation.streams.on(card);
  const auto attempt = [&] {
    return reservation.unlocked([&] { return card.pool.allocate(stream, bytes); });
  };
  const auto capacity = [&] {
    return stream.use([](Device &device) { return device.memory().total; });
  };
  Pool::Block block = attempt();
  if (!block && evicts && bytes <= reservation.unlocked(capacity))
    while (!block && makeRoom(reservation, card))
      block = attempt();
  return block;
}

bool Residency::makeRoom(Reservation &reservation, Card &card) {
  if (reservation.unlocked([&] { return card.pool.trim(reservation.streams.on(card)); }))
    return true;
  // Automatic copies go before resident ones, and of each the one that was prepared longest ago.
  const auto worth = [&](const Copy &copy) { return std::pair(copy.shelf == &card, copy.lastUse); };
  Copy *cheapest = nullptr;
  for (Copy *copy : copiesIn(allMemory))
    if (copy->card == &card && copy->pins == 0 && (!cheapest || worth(*copy) < worth(*cheapest)) &&
        reservation.isUnused(copy->range))
      cheapest = copy;
  if (!cheapest)
    return false;
  reservation.borrow(cheapest->range);
  evict(reservation, *cheapest);
  reservation.borrow({});
  return true;
}

Copy &Residency::add(Copy copy) {
  ++changes;
  copy.staleOnDevice.add(copy.range);
  copy.lastUse = ++uses;
  return shelves[copy.shelf].emplace(copy.range.end, std::move(copy)).first->second;
}

bool Residency::grow(Copy &copy, Range range) {
  const Range old = copy.range;
  const auto before = static_cast<std::size_t>(copy.device - copy.block.get());
  const std::size_t after = Pool::sizeOf(copy.block) - before - old.size();
  if (!range.contains(old) || old.begin - range.begin > before || range.end - old.end > after)
    return false;
  ++changes;
  copy.device = copy.translate(range.begin);
  copy.range = range;
  for (const Range added : {Range{range.begin, old.begin}, Range{old.end, range.end}})
    if (!added.empty())
      copy.staleOnDevice.add(added);
  // The copy keeps its address.
  auto &copies = shelves[copy.shelf];
  auto node = copies.extract(old.end);
  node.key() = range.end;
  copies.insert(std::move(node));
  return true;
}

Copy *Residency::placeRegion(Reservation &reservation, Card &card, Range region) {
  if (Copy *copy = find(&card, region))
    return copy;
  const std::vector<Copy *> outgrown = copiesIn(&card, region);
  if (std::ranges::any_of(outgrown, [](const Copy *copy) { return copy->pins != 0; }))
    return nullptr;
  for (Copy *copy : outgrown)
    evict(reservation, *copy);
  Pool::Block block = allocate(reservation, card, region.size(), true);
  if (!block)
    return nullptr;
  std::byte *start = block.get();
  return &add({region, &card, &card, std::move(block), start});
}

void Residency::evict(Reservation &reservation, Copy &copy) {
  updateHost(reservation, copy, copy.range);
  drop(reservation, copy);
}

void Residency::drop(Reservation &reservation, Copy &copy) {
  ++changes;
  reservation.unlocked([&] {
    for (const Copy::Pending &pending : copy.pending)
      if (!pending.reads.empty() || !pending.writes.empty())
        pending.stream->waitQuietly();
  });
  shelves[copy.shelf].erase(std::uintptr_t{copy.range.end});
}

void Residency::abandon(Shelf shelf) {
  ++changes;
  shelves.erase(shelf);
}

} // namespace gpuc::runtime
