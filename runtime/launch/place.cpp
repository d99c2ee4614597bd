#include "runtime/launch/place.h"

#include "runtime/memory/allocation.h"

namespace gpuc::runtime {
namespace {

/// This bit makes a host address into one that no device has.
constexpr std::uintptr_t nowhere = std::uintptr_t{1} << 56;

/// Returns `range` with half as much again on each side where it has outgrown `old`. Data that
/// grows at every step then takes a number of round trips that is logarithmic in its size.
Range withRoomToGrow(Range range, Range old) {
  const std::size_t room = range.size() / 2;
  return {range.begin - (range.begin < old.begin ? std::min(room, range.begin) : 0),
          range.end + (range.end > old.end ? room : 0)};
}

} // namespace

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
  Range room = place.planned;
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

Placement &Placer::place(const Request &request, const Operands &operands,
                         Reservation &reservation) {
  Card &card = request.stream.card;
  std::vector<std::uintptr_t> &addresses = placement.addresses;
  addresses.assign(operands.objects.size(), 0);
  if (card.worksInPlace) {
    std::ranges::transform(operands.objects, addresses.begin(), &Range::begin);
    return placement;
  }
  for (Place &place : placement.places) {
    const AliasSet &set = *place.need->set;
    const std::uint32_t first = set.uses.front().object;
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
      addresses[use.object] = operands.objects[use.object].begin + place.shift;
  }

  // The kernel never accesses the other objects through their addresses, but may compare them.
  for (std::size_t k = 0; k < addresses.size(); ++k) {
    const Range host = operands.objects[k];
    if (addresses[k] != 0 || host.begin == 0)
      continue;
    addresses[k] = host.begin | nowhere;
    for (const Place &place : placement.places)
      if (place.need->set->host.contains(host) ||
          (!place.need->reach.empty() && place.need->set->host.overlaps(host)))
        addresses[k] = host.begin + place.shift;
  }
  return placement;
}

} // namespace gpuc::runtime
