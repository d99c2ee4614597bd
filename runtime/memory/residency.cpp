#include "runtime/memory/residency.h"

#include "abi/assertion.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/exchange.h"
#include "runtime/support/census.h"
#include "runtime/support/mappings.h"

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
    for (const Range kept : copy->shadow.kept().within(range))
      if (copy->staleOnDevice.overlaps(kept))
        return "a byte that is stale on the device has no shadow";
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
  history[changes++ % history.size()] = pagesAround(range);
  GPUC_ASSERT(!verify(range), verify(range));
}

/// A launch depends on all claims of the clusters that it uses.
void Residency::noteChangeOfClaims(Range range) { noteChange(allClaims.widened(range)); }

RangeSet Residency::changedSince(std::uint64_t earlier) const {
  RangeSet changed;
  if (changes - earlier > history.size())
    changed.add(allMemory);
  else
    for (; earlier < changes; ++earlier)
      changed.add(history[earlier % history.size()]);
  return changed;
}

bool Residency::needsFetch(Range range) const {
  bool isStale = pages.closed().overlaps(range);
  allCopies.forEach(range, [&](const Copy &copy) { isStale |= copy.staleOnHost.overlaps(range); });
  return isStale;
}

Claim *Residency::addClaim(const Claim &claim) {
  if (claim.kind == Claim::Kind::Temporary)
    blank.add(claim.range);
  // A launch that is repeated neither moves nor protects anything, so no hold is in its way.
  if (claim.kind != Claim::Kind::Hold)
    noteChangeOfClaims(claim.range);
  return allClaims.add(claim);
}

std::unique_ptr<const Claim> Residency::removeClaim(const Claim *claim) {
  if (claim->kind == Claim::Kind::Temporary)
    blank.remove(claim->range);
  if (claim->kind != Claim::Kind::Hold)
    noteChangeOfClaims(claim->range);
  return allClaims.remove(claim);
}

void Residency::abandonClaims(Range released) {
  if (!allClaims.clustersIn(released).empty())
    noteChangeOfClaims(released);
  allClaims.abandon(released);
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

/// Only the caller can see these pages, so nothing else changes their state meanwhile.
void Residency::fetchPages(Reservation &reservation, Range closed, Protection after) {
  GPUC_ASSERT(reservation.isExclusiveOn(closed), "no other operation uses what is downloaded");
  struct Origin {
    Copy *copy;
    Stream *stream;
    const std::byte *device;
    Cause cause;
  };
  std::vector<Range> parts;
  std::vector<Origin> origins;
  for (const Copy *copy : allCopies.in(closed)) {
    writable(*copy).areHostPagesBlank = false;
    for (const Range part : copy->staleOnHost.within(closed)) {
      parts.push_back(part);
      origins.push_back({&writable(*copy), &reservation.streams.on(*copy->card),
                         copy->translate(part.begin), copy->writer});
    }
  }
  for (std::size_t k = 0; k < parts.size(); ++k)
    waitForOthers(reservation, *origins[k].copy, parts[k], false);
  reservation.unlocked([&] {
    Guard::fill(closed, parts, after, [&](std::size_t k, std::byte *to) {
      origins[k].stream->download(to, parts[k], origins[k].device, origins[k].cause);
    });
  });
  for (const Origin &origin : origins)
    origin.copy->staleOnHost.remove(closed);
  pages.noteFilled(closed, after);
  if (after == Protection::Open)
    noteWrite(closed, nullptr);
  noteChange(closed);
}

void Residency::openForHost(Reservation &reservation, Range range, bool overwrites) {
  if (overwrites)
    noteWrite(range, nullptr);
  for (const Range closed : pages.closed().within(pagesAround(range)))
    fetchPages(reservation, closed, Protection::Open);
  for (const Range readOnly : pages.guarded().within(pagesAround(range))) {
    pages.set(readOnly, Protection::Open);
    noteWrite(readOnly, nullptr);
    noteChange(readOnly);
  }
  updateHost(reservation, range);
  noteWrite(range, nullptr);
}

Range Residency::pieceFor(Range access, bool writes) {
  const RangeSet &inTheWay = writes ? pages.guarded() : pages.closed();
  const std::vector<Range> met = inTheWay.within(pagesAround(access));
  if (met.empty())
    return {};
  const Range wanted = met.front().hull(met.back());
  return pieces.choose(wanted, inTheWay.widened(wanted), writes);
}

void Residency::updateHost(Reservation &reservation, Range range, Owner owner) {
  for (const Range closed : pages.closed().within(pagesAround(range)))
    fetchPages(reservation, closed, Protection::ReadOnly);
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
      download(reservation, *copy, part);
      copy->staleOnHost.remove(part);
      noteChange(part);
    }
  }
}

void Residency::compareShadow(const Copy &copy, Range range) {
  for (const Range kept : copy.shadow.kept().within(range))
    for (const Range part : copy.staleOnHost.missingFrom(kept))
      if (!copy.shadow.matchesHost(part))
        invalidate(copy, part);
}

void Residency::protect(Range range) {
  range = pagesAround(range);
  if (pages.closed().contains(range) || !pages.vetted().overlaps(range))
    return;
  const std::uint64_t before = Guard::changes();
  RangeSet stale;
  allCopies.forEach(range, [&](const Copy &copy) {
    for (const Range part : copy.staleOnHost.within(range))
      stale.add(pagesAround(part));
  });
  RangeSet untouchable = allClaims.heldPages(range);
  for (const Range part : pages.constant().within(range))
    untouchable.add(part);
  for (const Range part : pages.guarded().within(range))
    untouchable.add(part);

  for (const Range vetted : pages.vetted().within(range)) {
    for (const Range open : untouchable.missingFrom(vetted)) {
      if (!pages.hasRoom())
        break;
      // A write by another thread must either fault or differ from the shadow.
      bool isShadowed = false;
      allCopies.forEach(open,
                        [&](const Copy &copy) { isShadowed |= copy.shadow.kept().overlaps(open); });
      if (isShadowed && !census::isAlone())
        pages.set(open, Protection::ReadOnly);
      allCopies.forEach(open, [&](const Copy &copy) {
        compareShadow(copy, open);
        writable(copy).shadow.drop(open);
      });
      for (const Range part : stale.within(open))
        pages.set(part, Protection::Closed);
      pages.set(open, Protection::ReadOnly);
    }
  }
  for (const Range part : stale.within(range))
    for (const Range guarded : pages.guarded().within(part))
      pages.set(guarded, Protection::Closed);
  if (Guard::changes() != before) {
    pieces.reset();
    noteChange(range);
  }
}

void Residency::updateDevice(Reservation &reservation, const Copy &copy, Range range, Cause cause,
                             bool isWrittenToo) {
  // With no other thread to write, one change of protection after the kernel's start does for all.
  if (!pages.guarded().contains(range) && !census::isAlone())
    protect(range);
  compareShadow(copy, range);
  for (const Range stale : copy.staleOnDevice.within(range)) {
    unstamp(copy, stale);
    const auto send = [&](Range part, Source source) {
      prepareUse(reservation, copy, part, true);
      upload(reservation, writable(copy), part, source, cause);
      writable(copy).staleOnDevice.remove(part);
    };
    for (const Copy *other : allCopies.in(stale))
      for (const Range newer : other->staleOnHost.within(stale))
        updateHost(reservation, newer);
    for (const Range part : blank.within(stale))
      writable(copy).staleOnDevice.remove(part);

    const RangeSet held = allClaims.heldPages(stale);
    const bool isPrivate =
        (blocks::owns(stale.begin) && blocks::owns(stale.end - 1)) || allClaims.isPaged(stale);
    if (isPrivate && held.empty() && pages.vetted().contains(stale) &&
        writable(copy).sent.add(stale))
      for (const Range part : untouchedParts(stale))
        send(part, Source::Untouched);
    for (const Range closed : pages.closed().within(stale))
      for (const Range part : copy.staleOnDevice.within(closed))
        send(part, Source::Closed);
    if (!copy.isForKernelsOnly) {
      RangeSet remainder = held;
      for (const Range part : pages.vetted().missingFrom(stale))
        remainder.add(part);
      // Someone else may write the elements between those that the kernel writes.
      const bool isShared = isWrittenToo && (!held.empty() || !Guard::isOn() || !census::isAlone());
      for (const Range open : remainder.within(stale))
        for (const Range part : copy.staleOnDevice.within(open))
          if (isShared || part.size() <= Shadow::smallBytes)
            send(part, Source::Shadowed);
    }
    for (const Range part : copy.staleOnDevice.within(stale))
      send(part, Source::Plain);
    noteChange(stale);
  }
}

void Residency::prepareWrite(Reservation &reservation, const Copy &copy, Range range) {
  // A page that cannot be closed must be open, so that the bytes can come back to it.
  for (const Range held : allClaims.heldPages(range).within(pagesAround(range)))
    for (const Range guarded : pages.guarded().within(held))
      openForHost(reservation, guarded);
  for (const Range constant : pages.constant().within(pagesAround(range)))
    pages.dismiss(constant);
  compareShadow(copy, range);
}

void Residency::noteWrite(Range range, const Copy *written) {
  bool hasChanged = written || blank.overlaps(range);
  blank.remove(range);
  allCopies.forEach(range, [&](const Copy &copy) {
    writable(copy).areHostPagesBlank &= &copy == written;
    if (&copy == written || copy.isAdopted ||
        !writable(copy).staleOnDevice.add(range.within(copy.range)))
      return;
    writable(copy).staleOnHost.remove(range);
    writable(copy).shadow.drop(range);
    hasChanged = true;
  });
  if (hasChanged)
    noteChange(range);
}

void Residency::noteDeviceWrite(const Copy &copy, Range range, Cause cause) {
  writable(copy).writer = cause;
  unstamp(copy, range);
  if (copy.isAdopted || !writable(copy).staleOnHost.add(range))
    return;
  writable(copy).staleOnDevice.remove(range);
  noteWrite(range, &copy);
}

/// A launch that is repeated notes no write, so a new stamp must end the repeats.
std::uint64_t Residency::stamp(const Copy &copy, Range range) {
  if (writable(copy).stamped.add(range))
    noteChange(range);
  if (copy.stamp == 0)
    writable(copy).stamp = changes;
  return copy.stamp;
}

void Residency::unstamp(const Copy &copy, Range changed) {
  if (!copy.stamped.overlaps(changed))
    return;
  writable(copy).stamped.clear();
  writable(copy).stamp = 0;
  noteChange(copy.range);
}

void Residency::invalidate(const Copy &copy, Range range) {
  if (copy.isAdopted)
    return unstamp(copy, range);
  for (const Range part : copy.staleOnHost.missingFrom(range.within(copy.range))) {
    writable(copy).staleOnDevice.add(part);
    writable(copy).shadow.drop(part);
  }
  noteChange(range);
}

void Residency::distrust(Range range) {
  for (const Range open : pages.unwatched(range))
    for (const Copy *copy : allCopies.in(open))
      for (const Range part : copy->shadow.kept().missingFrom(open.within(copy->range)))
        if (!copy->isForKernelsOnly)
          invalidate(*copy, part);
}

void Residency::release(Reservation &reservation, Range range) {
  noteWrite(range, nullptr);
  for (const Copy *copy : allCopies.in(range))
    if (range.contains(copy->range) && copy->pins == 0 && !allClaims.clusterOf(copy->range))
      drop(reservation, *copy);
  pages.dismiss(pagesWithin(range));
  noteChange(range);
}

bool Residency::clearClosed(Range range, Owner owner) {
  const Range whole = pagesAround(range);
  const Copy *only = nullptr;
  std::size_t count = 0;
  allCopies.forEach(whole, [&](const Copy &copy) {
    only = &copy;
    ++count;
  });
  if (count != 1 || only->owner != owner || !range.contains(only->range) ||
      !pages.closed().contains(whole) ||
      (!only->areHostPagesBlank && !blocks::discardContents(whole)))
    return false;
  noteWrite(range, nullptr);
  writable(*only).areHostPagesBlank = pagesAround(only->range) == whole;
  writable(*only).sent.clear();
  return true;
}

const Copy &Residency::add(Copy copy) {
  copy.lastUse = ++uses;
  if (!copy.isAdopted)
    copy.staleOnDevice.add(copy.range);
  const Copy &added = allCopies.insert(std::move(copy));
  noteChange(added.range);
  return added;
}

void Residency::name(const Copy &copy, const std::string &capture) {
  writable(copy).name = capture;
}

bool Residency::grow(const Copy &copy, Range range, Owner owner) {
  const Range old = copy.range;
  if (!range.contains(old) || !copy.room().contains(range))
    return false;
  allCopies.change(writable(copy), range, owner);
  writable(copy).areHostPagesBlank &= pagesAround(range) == pagesAround(old);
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
  if (retired || !accessor.isAccessor())
    return;
  addPending(copy, *accessor.stream, accessor.range, !accessor.readOnly);
  if (!accessor.readOnly)
    noteDeviceWrite(copy, accessor.range, {});
}

void Residency::evict(Reservation &reservation, const Copy &copy) {
  // With no other copy to keep current, the pages open in one step.
  if (allCopies.in(pagesAround(copy.range)).size() == 1)
    for (const Range closed : pages.closed().within(pagesAround(copy.range)))
      fetchPages(reservation, closed, Protection::Open);
  updateHost(reservation, copy.range, copy.owner);
  drop(reservation, copy);
}

void Residency::drop(Reservation &reservation, const Copy &copy) {
  GPUC_ASSERT(copy.pins == 0, "no native accessor outlives its copy");
  noteChange(copy.range);
  Stream *user = copy.pending.size() == 1 ? copy.pending.front().stream : nullptr;

  if (user && copy.block && copy.card->isGpu && reservation.streams.includes(*user) &&
      !user->isIdle())
    copy.card->pool.recycleBusy(writable(copy).block, *user);
  if (copy.block)
    reservation.unlocked([&] {
      for (const Copy::Pending &pending : copy.pending)
        if (!pending.reads.empty() || !pending.writes.empty())
          pending.stream->waitQuietly();
    });
  const Range around = pagesAround(copy.range);
  allCopies.erase(copy);
  RangeSet needed;
  allCopies.forEach(around, [&](const Copy &other) {
    for (const Range current : other.staleOnDevice.missingFrom(around.within(other.range)))
      needed.add(pagesAround(current));
  });
  for (const Range unused : needed.missingFrom(around))
    pages.dismiss(unused);
  noteChange(around);
}

void Residency::retire(Reservation &reservation) {
  updateHost(reservation, allMemory);
  retired = true;
  noteChange(allMemory);
}

void Residency::resetInChild(std::span<const Owner> lost) {
  for (const Owner owner : lost)
    allCopies.eraseAll(owner);
  noteWrite(allMemory, nullptr);
  pages.dismiss(pagesAround(allMemory));
  reservations.resetInChild();
  noteChange(allMemory);
}

} // namespace gpuc::runtime
