#include "runtime/memory/residency.h"

#include "abi/assertion.h"

namespace gpuc::runtime {
namespace {

/// Every copy is the table's own, and is constant only to its callers.
Copy &writable(const Copy &copy) { return const_cast<Copy &>(copy); }

void addPending(Copy &copy, Stream &stream, Range range, bool writes) {
  auto pending = std::ranges::find(copy.pending, &stream, &Copy::Pending::stream);
  if (pending == copy.pending.end())
    pending = copy.pending.insert(pending, {&stream});
  // Too wide a set only makes another thread wait, so it may lose its gaps to stay small.
  constexpr std::size_t mostParts = 64;
  RangeSet &set = writes ? pending->writes : pending->reads;
  if (set.add(range) && set.partCount() > mostParts)
    set.add({set.within(allMemory).front().begin, set.within(allMemory).back().end});
}

} // namespace

const char *Residency::verify(Range range) const {
  for (const Copy *copy : allCopies.in(range)) {
    if (!copy->room().contains(copy->range))
      return "a copy lies within its block";
    for (const RangeSet *stale : {&copy->staleOnHost, &copy->staleOnDevice})
      if (stale->overlaps({0, copy->range.begin}) ||
          stale->overlaps({copy->range.end, allMemory.end}))
        return "only a copy's own bytes are stale";
    for (const Range newer : copy->staleOnHost.within(range)) {
      if (copy->staleOnDevice.overlaps(newer))
        return "no byte is stale on both sides";
      if (blank.overlaps(newer))
        return "a written byte is not blank";
      for (const Copy *other : allCopies.in(newer))
        if (other != copy && !other->staleOnDevice.missingFrom(newer.within(other->range)).empty())
          return "where one copy is newer than the host, the others are stale";
    }
  }
  return nullptr;
}

void Residency::noteChange(Range range) {
  ++changes;
  GPUC_ASSERT(!verify(range), verify(range));
}

bool Residency::isStaleOnHost(Range range) const {
  bool isStale = false;
  allCopies.forEach(range, [&](const Copy &copy) { isStale |= copy.staleOnHost.overlaps(range); });
  return isStale;
}

Claim *Residency::addClaim(const Claim &claim, bool isBlank) {
  if (isBlank) {
    noteHostWrite(claim.range);
    blank.add(claim.range);
  }
  noteChange(claim.range);
  return allClaims.add(claim);
}

std::unique_ptr<const Claim> Residency::removeClaim(const Claim *claim) {
  noteChange(claim->range);
  return allClaims.remove(claim);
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
        reservation.streams.failures.inherit(stream);
    });
    copy.pending[k].writes.remove(range);
    if (writes)
      copy.pending[k].reads.remove(range);
    noteChange(range);
  }
}

void Residency::prepareUse(Reservation &reservation, const Copy &copy, Range range, bool writes) {
  waitForOthers(reservation, writable(copy), range, writes);
  addPending(writable(copy), reservation.streams.on(*copy.card), range, writes);
  writable(copy).lastUse = ++uses;
}

void Residency::updateHost(Reservation &reservation, Range range, Owner owner) {
  std::vector<Copy *> newer;
  const auto collect = [&](const Copy &copy) {
    if (copy.staleOnHost.overlaps(range))
      newer.push_back(&writable(copy));
  };
  allCopies.forEach(range, collect, owner);
  for (Copy *copy : newer) {
    for (const Range part : copy->staleOnHost.within(range)) {
      GPUC_ASSERT(reservation.isExclusiveOn(part), "no other operation uses what is downloaded");
      waitForOthers(reservation, *copy, part, false);
      reservation.unlocked([&, from = copy->translate(part.begin), cause = copy->writer] {
        reservation.streams.on(*copy->card).download(part, from, cause);
      });
      copy->staleOnHost.remove(part);
      noteChange(part);
    }
  }
}

void Residency::updateDevice(Reservation &reservation, const Copy &copy, Range range, Cause cause) {
  if (!copy.staleOnDevice.overlaps(range))
    return;
  for (const Range stale : copy.staleOnDevice.within(range)) {
    updateHost(reservation, stale);
    for (const Range part : blank.missingFrom(stale)) {
      prepareUse(reservation, copy, part, true);
      reservation.unlocked([&, to = copy.translate(part.begin)] {
        reservation.streams.on(*copy.card).upload(to, part, part.data(), cause);
      });
    }
    writable(copy).staleOnDevice.remove(stale);
    noteChange(stale);
  }
}

void Residency::noteWrite(Range range, const Copy *written) {
  bool hasChanged = written || blank.overlaps(range);
  blank.remove(range);
  allCopies.forEach(range, [&](const Copy &copy) {
    if (&copy == written || !writable(copy).staleOnDevice.add(range.within(copy.range)))
      return;
    writable(copy).staleOnHost.remove(range);
    hasChanged = true;
  });
  if (hasChanged)
    noteChange(range);
}

void Residency::noteDeviceWrite(const Copy &copy, Range range, Cause cause) {
  writable(copy).writer = cause;
  if (!writable(copy).staleOnHost.add(range))
    return;
  writable(copy).staleOnDevice.remove(range);
  noteWrite(range, &copy);
}

void Residency::invalidate(const Copy &copy, Range range) {
  for (const Range part : copy.staleOnHost.missingFrom(range.within(copy.range)))
    writable(copy).staleOnDevice.add(part);
  noteChange(range);
}

void Residency::forget(const Copy &copy, Range range) {
  writable(copy).staleOnHost.remove(range);
  invalidate(copy, range);
}

const Copy &Residency::add(Copy copy) {
  copy.lastUse = ++uses;
  const Copy &added = allCopies.insert(std::move(copy));
  invalidate(added, added.range);
  return added;
}

bool Residency::grow(const Copy &copy, Range range) {
  const Range old = copy.range;
  if (!range.contains(old) || !copy.room().contains(range))
    return false;
  allCopies.resize(writable(copy), range);
  writable(copy).staleOnDevice.add({range.begin, old.begin});
  writable(copy).staleOnDevice.add({old.end, range.end});
  noteChange(range);
  return true;
}

void Residency::pin(Claim &accessor, const Copy &copy) {
  ++writable(copy).pins;
  accessor.copy = &copy;
}

void Residency::unpin(const Claim &accessor) {
  Copy &copy = writable(*accessor.copy);
  --copy.pins;
  if (retired)
    return;
  addPending(copy, *accessor.stream, accessor.range, !accessor.readOnly);
  if (!accessor.readOnly)
    noteDeviceWrite(copy, accessor.range, {});
}

void Residency::evict(Reservation &reservation, const Copy &copy) {
  updateHost(reservation, copy.range, copy.owner);
  drop(reservation, copy);
}

void Residency::drop(Reservation &reservation, const Copy &copy, bool isTemporary) {
  GPUC_ASSERT(copy.pins == 0, "no native accessor outlives its copy");
  noteChange(copy.range);
  Stream *user = copy.pending.size() == 1 ? copy.pending.front().stream : nullptr;
  if (isTemporary && user && copy.card->isGpu && reservation.streams.includes(*user) &&
      !user->isIdle())
    copy.card->pool.recycleBusy(writable(copy).block, *user);
  if (copy.block)
    reservation.unlocked([&] {
      for (const Copy::Pending &pending : copy.pending)
        if (!pending.reads.empty() || !pending.writes.empty())
          pending.stream->waitQuietly();
    });
  allCopies.erase(copy);
}

void Residency::retire(Reservation &reservation) {
  updateHost(reservation, allMemory);
  retired = true;
  noteChange(allMemory);
}

void Residency::resetInChild(std::span<const Owner> lost) {
  for (const Owner owner : lost)
    allCopies.eraseAll(owner);
  reservations.resetInChild();
  noteChange(allMemory);
}

} // namespace gpuc::runtime
