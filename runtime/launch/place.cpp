#include "runtime/launch/place.h"

#include "runtime/memory/allocation.h"
#include "runtime/memory/blocks.h"

namespace gpuc::runtime {
namespace {

/// Returns `range` with half as much again on each side where it has outgrown `old`. Data that
/// grows at every step then takes a number of round trips that is logarithmic in its size.
Range withRoomToGrow(Range range, Range old) {
  const std::size_t room = range.size() / 2;
  return {range.begin - (range.begin < old.begin ? std::min(room, range.begin) : 0),
          range.end + (range.end > old.end ? room : 0)};
}

} // namespace

Pool::Block allocateTemporary(const Request &request, Residency &residency,
                              Reservation &reservation, std::size_t bytes,
                              const std::string &what) {
  Allocation made = allocate(residency, reservation, request.stream.card, {0, bytes}, 1, true);
  const auto refuse = [&](Device &device) { throwOutOfMemory(device, bytes, what); };
  if (!made.block)
    reservation.unlocked([&] { request.stream.use(refuse); });
  return std::move(made.block);
}

/// The sets are sorted, and do not overlap. An empty range at the end of one belongs to it.
const Place *Placement::placeOf(Range host) const {
  const auto hostOf = [](const Place &place) { return place.need->set->host; };
  auto next = std::ranges::lower_bound(places, host.begin, {},
                                       [&](const Place &place) { return hostOf(place).end; });
  const Place *found = nullptr;
  for (; next != places.end() && hostOf(*next).begin <= host.end; ++next)
    if (hostOf(*next).contains(host) ||
        (!next->need->reach.empty() && hostOf(*next).overlaps(host)))
      found = &*next;
  return found;
}

bool Placer::mayDefer(const Request &request, const AliasSet &set) const {
  // A capture by copy dies with the launch, and an object with pointers in it is patched for it.
  const auto isForThisLaunch = [&](const Use &use) {
    return request.descriptor.objects[use.object].isCopy ||
           std::ranges::count(request.descriptor.slots, use.object, &abi::Slot::destination) != 0;
  };
  return request.defers && std::ranges::none_of(set.uses, isForThisLaunch) &&
         (residency.copies().find(&memory.automatic, set.host) ||
          AutomaticCopies::accepts(set.host));
}

/// A launch can share what it only reads, unless that has to move within the table.
std::span<const Hold> Placer::plan(const Request &request, std::span<const Need> needs) {
  const Card &card = request.stream.card;
  const Copies &copies = residency.copies();
  holds.clear();
  clear();
  for (const Need &need : needs) {
    Place &place = placement.places.emplace_back(Place{&need});
    if (need.reach.empty())
      continue;
    const Claims::Cluster *cluster = residency.claims().clusterOf(need.reach);
    place.isClaimed = cluster != nullptr;
    if (!card.worksInPlace && cluster) {
      place.copy = copies.find(&card, need.reach, need.set->alignment);
      if (!place.copy && !copies.find(&card, need.reach))
        place.planned = copies.widened(cluster->range, &card);
    } else if (!request.worksInPlace() && need.set->isPacked) {
      place.isPacked = true;
    } else if (!card.worksInPlace && mayDefer(request, *need.set)) {
      place.copy = copies.find(&memory.automatic, need.reach, need.set->alignment);
      if (!place.copy)
        place.planned = copies.widened(need.set->host, &memory.automatic);
    }
    if (!place.planned.empty())
      holds.push_back({place.planned, true});

    // The whole reach keeps the copy from being evicted, even if nothing of it moves.
    holds.push_back({need.reach, false});
    for (const Move &move : need.moves)
      if (move.isWrite || (place.copy ? place.copy->staleOnDevice.overlaps(move.host)
                                      : !copies.isEmpty() && residency.needsFetch(move.host)))
        holds.push_back({move.host, true});
    // A kernel that works in place must meet no guard, wherever the optimiser lets it read.
    if (card.worksInPlace && Guard::hasPages() &&
        residency.guard().guarded().overlaps(need.set->host))
      holds.push_back({need.set->host, true});
  }
  return holds;
}

const Copy *Placer::placeClaimed(const Place &place, Card &card, Reservation &reservation) {
  // An outgrown copy that another set uses must stay.
  const Range cluster = residency.claims().clusterOf(place.need->reach)->range;
  if (std::ranges::none_of(placement.places, [&](const Place &other) {
        return other.copy && other.copy->range.overlaps(cluster);
      }))
    placeCluster(residency, reservation, card, cluster);
  return residency.copies().find(&card, place.need->reach, place.need->set->alignment);
}

/// The copy has room for the whole of the buffers, since the next launch may take another slice.
const Copy *Placer::placeAutomatic(const Place &place, Card &card, Reservation &reservation) {
  const Owner owner = &memory.automatic;
  const std::size_t alignment = place.need->set->alignment;
  if (const Copy *copy = residency.copies().find(owner, place.need->reach, alignment))
    return copy;
  const std::vector<const Copy *> outgrown = residency.copies().in(place.planned, owner);
  for (const Place &other : placement.places)
    if (std::ranges::count(outgrown, other.copy) != 0)
      return nullptr;
  // The block may become a spare, and then serve an allocation that is a little longer.
  Range room = blocks::owns(place.planned.begin) ? pagesAround(place.planned) : place.planned;
  if (outgrown.size() == 1) {
    const Copy &copy = *outgrown.front();
    const Range old = copy.range;
    if (copy.shift() % alignment == 0 && residency.grow(copy, place.planned, owner))
      return &copy;
    room = withRoomToGrow(place.planned, old);
  }
  for (const Copy *copy : outgrown)
    residency.evict(reservation, *copy);
  Allocation made = allocate(residency, reservation, card, room, alignment, false);
  if (!made.block && room != place.planned)
    made = allocate(residency, reservation, card, place.planned, alignment, false);
  if (!made.block)
    return nullptr;
  memory.automatic.noteCopy();
  return &addCopy(residency, reservation, card, place.planned, owner, std::move(made));
}

void Placer::placePacked(const Request &request, Reservation &reservation) {
  std::size_t &bytes = placement.packedBytes = 0;
  for (Place &place : placement.places) {
    if (!place.isPacked)
      continue;
    const Range reach = place.need->reach;
    bytes +=
        (reach.begin - bytes) % std::max<std::size_t>(place.need->set->alignment, abi::wideAccess);
    place.shift = bytes - reach.begin;
    bytes += reach.size();
  }
  if (bytes == 0)
    return;
  placement.packed =
      allocateTemporary(request, residency, reservation, bytes, "the block of all small rows");
  for (Place &place : placement.places)
    if (place.isPacked)
      place.shift += reinterpret_cast<std::uintptr_t>(placement.packed.get());
}

Placement &Placer::place(const Request &request, const Operands &operands,
                         Reservation &reservation) {
  Card &card = request.stream.card;
  std::vector<std::uintptr_t> &addresses = placement.addresses;
  addresses.assign(operands.objects.size(), 0);
  if (request.worksInPlace()) {
    std::ranges::transform(operands.objects, addresses.begin(),
                           [](const Followed &each) { return each.range.begin; });
    return placement;
  }
  placePacked(request, reservation);
  for (Place &place : placement.places) {
    const AliasSet &set = *place.need->set;
    const std::uint32_t first = set.uses.front().object;
    if (place.isPacked)
      continue;
    if (!place.planned.empty())
      place.copy = place.isClaimed ? placeClaimed(place, card, reservation)
                                   : placeAutomatic(place, card, reservation);
    if (place.copy) {
      place.shift = place.copy->shift();
      if (place.copy->name.empty())
        residency.name(*place.copy,
                       request.nameOf(first) + " of the kernel at " + request.kernel.location);
    } else if (place.need->reach.empty()) {
      place.shift = nowhere;
    } else {
      // A captured value has no address that the host could know, and is faster if it is aligned.
      const bool isValue = std::ranges::all_of(
          set.uses, [&](const Use &use) { return request.descriptor.objects[use.object].isValue; });
      const Range reach = place.need->reach;
      const std::size_t lead =
          isValue && set.alignment <= abi::wideAccess ? set.host.begin % abi::wideAccess : 0;
      Allocation made = allocate(residency, reservation, card,
                                 {reach.begin - lead, reach.end - lead}, set.alignment, true);
      const auto refuse = [&](Device &device) {
        throwOutOfMemory(device, reach.size(), request.nameOf(first));
      };
      if (!made.block)
        reservation.unlocked([&] { request.stream.use(refuse); });
      place.temporary = std::move(made.block);
      place.shift = made.shift - lead;
    }
    for (const Use &use : set.uses)
      addresses[use.object] = use.pointer + place.shift;
  }

  // The kernel never accesses the other objects through their addresses, but may compare them.
  for (std::size_t k = 0; k < addresses.size(); ++k) {
    const Followed &object = operands.objects[k];
    const std::uintptr_t pointer = object.range.begin;
    if (addresses[k] != 0 || pointer == 0)
      continue;
    // Such a pointer may be an array's end, so that its object would lie in the next array.
    const bool isPointee = request.descriptor.objects[k].extent.kind == abi::Extent::Kind::Pointee;
    const Place *place = isPointee ? placement.placeOf({pointer, pointer}) : nullptr;
    if (!place)
      place = placement.placeOf(object.whole());
    if (!place && request.descriptor.objects[k].extent.isOfPointer())
      place = placement.placeOf({pointer, pointer});
    addresses[k] = pointer + (place ? place->shift : nowhere);
  }
  return placement;
}

} // namespace gpuc::runtime
