// Makes and removes copies.
#include "runtime/memory/residency.h"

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
  recycleIdleBlocks();
  Pool::Block block = attempt();
  if (!block && evicts && bytes <= reservation.unlocked(capacity))
    while (!block && makeRoom(reservation, card))
      block = attempt();
  return block;
}

bool Residency::makeRoom(Reservation &reservation, Card &card) {
  if (reservation.unlocked([&] { return card.pool.trim(reservation.streams.on(card)); }))
    return true;
  const auto cardOf = [](const BusyBlock &each) { return &each.stream->card; };
  if (const auto found = std::ranges::find(busyBlocks, &card, cardOf); found != busyBlocks.end()) {
    const BusyBlock busy = std::move(*found);
    busyBlocks.erase(found);
    reservation.unlocked([&] { busy.stream->waitQuietly(); });
    return true;
  }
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
  Stream &stream = reservation.streams.on(card);
  Pool::Block block = takeBusyBlock(stream, region.size());
  const bool isBusy = block != nullptr;
  if (!isBusy)
    block = allocate(reservation, card, region.size(), true);
  if (!block)
    return nullptr;
  std::byte *start = block.get();
  Copy &copy = add({region, &card, &card, std::move(block), start});
  // This stream's order keeps the new work behind the old, and any other must wait.
  if (isBusy)
    copy.pending.emplace_back(Copy::Pending{&stream}).writes.add(region);
  return &copy;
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

void Residency::discard(Reservation &reservation, Copy &copy) {
  constexpr std::size_t mostBusyBlocks = 16;
  recycleIdleBlocks();
  if (copy.pending.size() == 1 && busyBlocks.size() < mostBusyBlocks) {
    Stream &stream = *copy.pending.front().stream;
    if (copy.card->isGpu && reservation.streams.includes(stream) && !stream.isIdle()) {
      busyBlocks.push_back({std::move(copy.block), &stream});
      copy.pending.clear();
    }
  }
  drop(reservation, copy);
  recycleIdleBlocks();
}

Pool::Block Residency::takeBusyBlock(const Stream &stream, std::size_t bytes) {
  const auto found = std::ranges::find_if(busyBlocks, [&](const BusyBlock &each) {
    const std::size_t size = Pool::sizeOf(each.block);
    return each.stream == &stream && size >= bytes && size <= Pool::sizeClass(bytes);
  });
  if (found == busyBlocks.end())
    return {};
  Pool::Block block = std::move(found->block);
  busyBlocks.erase(found);
  return block;
}

void Residency::recycleIdleBlocks() {
  std::erase_if(busyBlocks, [](const BusyBlock &each) { return each.stream->isIdle(); });
}

void Residency::abandon(Shelf shelf) {
  ++changes;
  shelves.erase(shelf);
}

} // namespace gpuc::runtime
