// Keeps the host and the copies in step.
#include "runtime/memory/residency.h"

namespace gpuc::runtime {
namespace {

/// Too wide a set only makes another thread wait, so it may lose its gaps to stay small.
void addPending(RangeSet &set, Range range) {
  constexpr std::size_t mostParts = 64;
  if (set.add(range) && set.partCount() > mostParts)
    set.add({set.within(allMemory).front().begin, set.within(allMemory).back().end});
}

} // namespace

Copy *Residency::find(Shelf shelf, Range range) {
  const auto copies = shelves.find(shelf);
  if (copies == shelves.end())
    return nullptr;
  const auto copy = copies->second.upper_bound(range.begin);
  return copy != copies->second.end() && copy->second.range.contains(range) ? &copy->second
                                                                            : nullptr;
}

std::vector<Copy *> Residency::copiesIn(Range range) {
  std::vector<Copy *> found;
  forEachCopy(range, [&](Copy &copy) { found.push_back(&copy); });
  return found;
}

std::vector<Copy *> Residency::copiesIn(Shelf shelf, Range range) {
  std::vector<Copy *> found;
  if (const auto copies = shelves.find(shelf); copies != shelves.end())
    forEachOverlapping(copies->second, range, [&](Copy &copy) { found.push_back(&copy); });
  return found;
}

std::size_t Residency::copyCount(Shelf shelf) const {
  const auto copies = shelves.find(shelf);
  return copies == shelves.end() ? 0 : copies->second.size();
}

Range Residency::widened(Shelf shelf, Range range) {
  for (const Copy *copy : copiesIn(shelf, range))
    range = range.hull(copy->range);
  return range;
}

bool Residency::isStaleOnHost(Range range) {
  bool isStale = false;
  forEachCopy(range, [&](const Copy &copy) { isStale |= copy.staleOnHost.overlaps(range); });
  return isStale;
}

bool Residency::repeatsStaleData(Range range) {
  for (const Claims::Region *region : claims.regionsIn(allMemory))
    for (const Lease *claim : region->claims)
      if (claim->kind == Lease::Kind::Resident && claim->range.size() == range.size() &&
          claim->range != range && isStaleOnHost(claim->range) &&
          std::equal(range.data(), range.data() + range.size(), claim->range.data()))
        return true;
  return false;
}

void Residency::waitForOthers(Reservation &reservation, Copy &copy, Range range, bool writes) {
  // The list only grows, but may do so while the lock is free.
  for (std::size_t k = 0; k < copy.pending.size(); ++k) { // NOLINT(modernize-loop-convert)
    Stream &stream = *copy.pending[k].stream;
    const bool hasWritten = copy.pending[k].writes.overlaps(range);
    if (reservation.streams.includes(stream) ||
        !(hasWritten || (writes && copy.pending[k].reads.overlaps(range))))
      continue;
    const bool usesOutput = hasWritten && copy.staleOnHost.overlaps(range);
    reservation.unlocked([&] {
      stream.wait();
      if (usesOutput)
        reservation.streams.inherit(stream);
    });
    copy.pending[k].writes.remove(range);
    if (writes)
      copy.pending[k].reads.remove(range);
    ++changes;
  }
}

void Residency::prepareUse(Reservation &reservation, Copy &copy, Range range, bool writes) {
  waitForOthers(reservation, copy, range, writes);
  Stream *own = &reservation.streams.on(*copy.card);
  auto pending = std::ranges::find(copy.pending, own, &Copy::Pending::stream);
  if (pending == copy.pending.end())
    pending = copy.pending.insert(pending, {own});
  addPending(writes ? pending->writes : pending->reads, range);
  copy.lastUse = ++uses;
}

void Residency::updateHost(Reservation &reservation, Range range) {
  std::vector<Copy *> newer;
  forEachCopy(range, [&](Copy &copy) {
    if (copy.staleOnHost.overlaps(range))
      newer.push_back(&copy);
  });
  for (Copy *copy : newer)
    updateHost(reservation, *copy, range);
}

void Residency::updateHost(Reservation &reservation, Copy &copy, Range range) {
  for (const Range part : copy.staleOnHost.within(range)) {
    waitForOthers(reservation, copy, part, false);
    reservation.unlocked([&, cause = copy.writer] {
      reservation.streams.on(*copy.card).download(part, copy.translate(part.begin), cause);
    });
    copy.staleOnHost.remove(part);
    ++changes;
  }
}

void Residency::updateDevice(Reservation &reservation, Copy &copy, Range range, Cause cause) {
  if (!copy.staleOnDevice.overlaps(range))
    return;
  for (const Range stale : copy.staleOnDevice.within(range)) {
    updateHost(reservation, stale);
    for (const Range part : blank.missingFrom(stale)) {
      prepareUse(reservation, copy, part, true);
      reservation.unlocked([&] {
        reservation.streams.on(*copy.card)
            .upload(copy.translate(part.begin), part, part.data(), cause);
      });
    }
    copy.staleOnDevice.remove(stale);
    ++changes;
  }
}

void Residency::noteWrite(Range range, const Copy *written) {
  if (blank.overlaps(range)) {
    blank.remove(range);
    ++changes;
  }
  forEachCopy(range, [&](Copy &copy) {
    if (&copy == written || !copy.staleOnDevice.add(range.within(copy.range)))
      return;
    copy.staleOnHost.remove(range);
    ++changes;
  });
}

void Residency::noteHostWrite(Range range) { noteWrite(range, nullptr); }

void Residency::noteDeviceWrite(Copy &copy, Range range, Cause cause) {
  copy.writer = cause;
  if (!copy.staleOnHost.add(range))
    return;
  copy.staleOnDevice.remove(range);
  noteWrite(range, &copy);
  ++changes;
}

} // namespace gpuc::runtime
