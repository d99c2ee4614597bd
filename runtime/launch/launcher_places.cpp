// Where a launch's buffers lie on the device.
#include "runtime/launch/launcher.h"

#include <tuple>

namespace gpuc::runtime {
namespace {

using abi::Slot;

constexpr std::size_t blockAlignment = 256;
/// It makes a host address into one that no device has.
constexpr std::uintptr_t nowhere = std::uintptr_t{1} << 56;

std::uintptr_t addressOf(const std::byte *pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

bool isAligned(const Copy &copy, std::size_t alignment) {
  return (addressOf(copy.device) - copy.range.begin) % alignment == 0;
}

/// `range`, and half as much again on each side where it has outgrown `old`. Data that grows at
/// every step then takes a number of round trips that is logarithmic in its size.
Range withRoomToGrow(Range range, Range old) {
  const std::size_t room = range.size() / 2;
  return {range.begin - (range.begin < old.begin ? std::min(room, range.begin) : 0),
          range.end + (range.end > old.end ? room : 0)};
}

} // namespace

bool Launcher::mayDefer(const Group &group) const {
  // A capture by copy dies with the launch, and an object with pointers in it is patched for it.
  const auto isForThisLaunch = [&](const Use &use) {
    return descriptor->objects[use.object].isCopy ||
           std::ranges::any_of(descriptor->slots,
                               [&](const Slot &slot) { return slot.destination == use.object; });
  };
  return request->defers && deferred.accepts(group.host) &&
         std::ranges::none_of(group.uses, isForThisLaunch) &&
         residency.claims.regionsIn(group.host).empty();
}

Copy *Launcher::findCopy(const Group &group, Shelf shelf) const {
  Copy *copy = residency.find(shelf, group.reach);
  return copy && isAligned(*copy, group.alignment) ? copy : nullptr;
}

/// A launch can share what it only reads, unless that has to move within the table.
std::span<const Hold> Launcher::plan() {
  holds.clear();
  for (Group &group : groups) {
    if (group.reach.empty())
      continue;
    group.copy = nullptr;
    group.planned = {};
    const Claims::Region *region = residency.claims.regionOf(group.reach);
    group.isClaimed = region != nullptr;
    if (!card->worksInPlace && region) {
      group.copy = findCopy(group, card);
      if (!residency.find(card, group.reach))
        group.planned = residency.widened(card, region->range);
    } else if (!card->worksInPlace && mayDefer(group)) {
      group.copy = findCopy(group, &deferred);
      if (!group.copy)
        group.planned = residency.widened(&deferred, group.host);
    }
    if (!group.planned.empty())
      holds.push_back({group.planned, true});

    // The whole reach keeps the copy from being evicted, even if nothing of it moves.
    holds.push_back({group.reach, false});
    for (const Move &move : movesOf(group))
      if (move.isWrite || (group.copy ? group.copy->staleOnDevice.overlaps(move.host)
                                      : residency.isStaleOnHost(move.host)))
        holds.push_back({move.host, true});
  }
  return holds;
}

/// Returns the block, and where `range` begins in it. The block is null if the device is full and
/// it is not for a temporary.
std::pair<Pool::Block, std::byte *> Launcher::allocate(Reservation &reservation, const Group &group,
                                                       Range range, bool isTemporary) {
  // The first object starts as well aligned as the others' alignment allows.
  const std::uint32_t first = group.uses.front().object;
  const std::uintptr_t anchor = objects[first].host.begin / group.alignment * group.alignment;
  const std::size_t modulus = std::max(group.alignment, blockAlignment);
  const std::size_t lead = (range.begin - anchor) % modulus;
  const std::size_t bytes = modulus - blockAlignment + lead + range.size();
  Pool::Block block = residency.allocate(reservation, *card, bytes, isTemporary);
  if (!block && isTemporary)
    reservation.unlocked([&] {
      request->stream.use([&](Device &device) { throwOutOfMemory(device, bytes, nameOf(first)); });
    });
  std::byte *start = block ? block.get() + -addressOf(block.get()) % modulus + lead : nullptr;
  return {std::move(block), start};
}

/// It has room for the whole of the buffers, since the next launch may take another slice.
Copy *Launcher::placeAutomatic(Reservation &reservation, const Group &group) {
  const std::vector<Copy *> outgrown = residency.copiesIn(&deferred, group.planned);
  const auto isInUse = [&](const Copy *copy) {
    return std::ranges::find(groups, copy, &Group::copy) != groups.end();
  };
  if (std::ranges::any_of(outgrown, isInUse))
    return nullptr;
  Range room = group.planned;
  if (outgrown.size() == 1) {
    Copy &copy = *outgrown.front();
    const Range old = copy.range;
    if (isAligned(copy, group.alignment) && residency.grow(copy, group.planned)) {
      deferred.noteGrowth(old, group.planned);
      return &copy;
    }
    room = withRoomToGrow(group.planned, old);
  }
  for (Copy *copy : outgrown)
    residency.evict(reservation, *copy);
  auto [block, start] = allocate(reservation, group, room, false);
  if (!block && room != group.planned) {
    room = group.planned;
    std::tie(block, start) = allocate(reservation, group, room, false);
  }
  if (!block)
    return nullptr;
  start += group.planned.begin - room.begin;
  deferred.noteCopy(group.planned);
  return &residency.add({group.planned, &deferred, card, std::move(block), start});
}

void Launcher::place(Reservation &reservation, Group &group) {
  if (!group.planned.empty() && group.isClaimed) {
    // An outgrown copy that another group uses must stay.
    const Range region = residency.claims.regionOf(group.reach)->range;
    if (std::ranges::none_of(groups, [&](const Group &other) {
          return other.copy && other.copy->range.overlaps(region);
        }))
      residency.placeRegion(reservation, *card, region);
    group.copy = findCopy(group, card);
  } else if (!group.planned.empty()) {
    group.copy = findCopy(group, &deferred);
    if (!group.copy)
      group.copy = placeAutomatic(reservation, group);
  }

  if (card->worksInPlace) {
    group.shift = 0;
  } else if (group.reach.empty()) {
    group.shift = nowhere;
  } else if (group.copy) {
    group.shift = addressOf(group.copy->device) - group.copy->range.begin;
  } else {
    auto [block, start] = allocate(reservation, group, group.reach, true);
    group.temporary = std::move(block);
    group.shift = addressOf(start) - group.reach.begin;
  }
  for (const Use &use : group.uses)
    objects[use.object].device = objects[use.object].host.begin + group.shift;
}

/// The kernel never accesses these objects through their addresses, but may compare them.
void Launcher::placeTheRest() {
  for (Object &object : objects) {
    if (object.device != 0 || object.host.begin == 0)
      continue;
    object.device = object.host.begin | (card->worksInPlace ? 0 : nowhere);
    for (const Group &group : groups)
      if (group.host.contains(object.host))
        object.device = object.host.begin + group.shift;
  }
}

std::uintptr_t Launcher::slotValue(const Slot &slot) const {
  const Object &object = objects[slot.source];
  return object.device + (slot.kind == Slot::Kind::End ? object.host.size() : 0);
}

} // namespace gpuc::runtime
