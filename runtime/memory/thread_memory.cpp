#include "runtime/memory/thread_memory.h"

#include "runtime/memory/allocation.h"

namespace gpuc::runtime {
namespace {

using detail::host_access;

/// Reserves all that a change to the claims on `range` can affect.
void reserveAround(const Residency &residency, Reservation &reservation, Range range) {
  reservation.reserveOne(
      [&] { return residency.copies().widened(residency.claims().widened(range)); });
}

/// Ends a claim, and drops the copies that no longer fit one. A copy must never outlive its data,
/// which the host may free after this, so what cannot be brought back is lost.
void endClaim(Residency &residency, Reservation &reservation, const Claim *claim, bool bringsBack) {
  const Claims &claims = residency.claims();
  const bool isBuffer = claim->kind == Claim::Kind::Buffer;
  const Range range = residency.removeClaim(claim)->range;
  // A nested claim ends here, cheaply, since one may come at every step of a loop.
  bool fits = !bringsBack && claims.clusterOf(range);
  residency.copies().forEach(
      range, [&](const Copy &copy) { fits = fits && claims.clusterOf(copy.range); });
  if (fits)
    return;
  const auto misfits = [&] {
    std::vector<const Copy *> copies = residency.copies().in(range);
    std::erase_if(copies, [&](const Copy *copy) {
      return !copy->isClaimed() || copy->pins != 0 || claims.clusterOf(copy->range);
    });
    return copies;
  };
  const auto forgetUnclaimed = [&] {
    RangeSet claimed;
    for (const Claims::Cluster *cluster : claims.clustersIn(range))
      claimed.add(cluster->range);
    for (const Range part : claimed.missingFrom(range))
      residency.noteHostWrite(part);
    for (const Copy *copy : misfits())
      if (copy->staleOnHost.empty())
        residency.drop(reservation, *copy, isBuffer);
  };
  try {
    if (bringsBack) {
      residency.updateHost(reservation, range);
      for (const Copy *copy : misfits())
        residency.updateHost(reservation, copy->range, copy->owner);
    }
  } catch (...) {
    forgetUnclaimed();
    throw;
  }
  forgetUnclaimed();
}

/// Returns null only if a native accessor holds a smaller copy.
const Copy *placeOrThrow(Residency &residency, Reservation &reservation, Card &card, Range range,
                         const std::string &what) {
  if (const Copy *copy = residency.copies().find(&card, range); copy && copy->pins != 0)
    return copy;
  const Range cluster = residency.claims().clusterOf(range)->range;
  const Copy *copy = placeCluster(residency, reservation, card, cluster);
  if (!copy && residency.copies().in(cluster, &card).empty())
    reservation.unlocked([&] {
      reservation.streams.on(card).use(
          [&](Device &device) { throwOutOfMemory(device, cluster.size(), what); });
    });
  return copy;
}

void prepareForNative(Residency &residency, Reservation &reservation, Card &card, Claim &accessor,
                      host_access access) {
  const Range range = accessor.range;
  const bool writes = !accessor.readOnly;
  if (residency.claims().hasAccessor(Claim::Kind::HostAccessor, range, writes))
    throw error("native access to data that is lent to the host through an accessor that still "
                "lives; end that accessor's scope first");
  if (writes && residency.claims().isConstant(range))
    throw error("native access writes data that was made resident as const; give gpuc::resident "
                "the container without const");
  if (card.worksInPlace) {
    if (access != host_access::overwrite)
      residency.updateHost(reservation, range);
    if (writes)
      residency.noteHostWrite(range);
    return;
  }
  const Copy *copy = placeOrThrow(residency, reservation, card, range, "native access");
  if (!copy)
    throw error("native access to data that partly overlaps that of a living native accessor; make "
                "the whole container resident first");
  if (access != host_access::overwrite)
    residency.updateDevice(reservation, *copy, range, {});
  residency.prepareUse(reservation, *copy, range, writes);
  if (writes)
    residency.noteDeviceWrite(*copy, range, {});
  residency.pin(accessor, *copy);
}

} // namespace

/// Adds a claim, and calls `prepare` with it. If that throws, the claim has gone again.
template <class Prepare>
Claim *ThreadMemory::addClaim(Claim wanted, bool isBlank, Prepare prepare) {
  // A thread's automatic copies and claimed data stay apart.
  const auto isDeferred = [&] {
    const Reservation reservation = lock();
    return !residency.copies().in(wanted.range, &automatic).empty();
  };
  if (AutomaticCopies::mayOverlap(wanted.range) && isDeferred())
    automatic.flush();
  wanted.thread = number;
  return retryingAlone([&](bool isAlone) {
    Reservation reservation = lock(isAlone);
    reserveAround(residency, reservation, wanted.range);
    Claim *added = residency.addClaim(wanted, isBlank);
    try {
      if (!wanted.range.empty())
        prepare(reservation, *added);
    } catch (...) {
      endClaim(residency, reservation, added, false);
      throw;
    }
    return added;
  });
}

Claim *ThreadMemory::claim(const Claim &wanted, Card *card, bool isBlank) {
  return addClaim(wanted, isBlank, [&](Reservation &reservation, const Claim &added) {
    if (card && !card->worksInPlace)
      placeOrThrow(residency, reservation, *card, added.range, "resident data");
  });
}

Claim *ThreadMemory::openForHost(Range range, host_access access) {
  const bool writes = access != host_access::read;
  automatic.touch(range, writes);
  Reservation reservation = lock();
  reservation.reserveOne([&] { return range; });
  if (residency.claims().hasAccessor(Claim::Kind::NativeAccessor, range, writes))
    throw error("the host asks for data that is lent to native code through an accessor that still "
                "lives; end that accessor's scope first");
  if (access != host_access::overwrite) {
    residency.updateHost(reservation, range);
    reservation.unlocked([&] { streams.failures.throwNext(); });
  }
  if (writes)
    residency.noteHostWrite(range);
  return residency.addClaim({Claim::Kind::HostAccessor, range, !writes});
}

Claim *ThreadMemory::openForNative(Card &card, Range range, host_access access,
                                   detail::native_place &place) {
  Claim wanted{Claim::Kind::NativeAccessor, range, access == host_access::read};
  wanted.stream = &streams.on(card);
  place.stream = wanted.stream->use([](Device &device) { return device.nativeStream(); });
  Claim *accessor = addClaim(wanted, false, [&](Reservation &reservation, Claim &added) {
    prepareForNative(residency, reservation, card, added, access);
  });
  place.data = accessor->copy      ? accessor->copy->translate(range.begin)
               : card.worksInPlace ? range.data()
                                   : nullptr;
  return accessor;
}

void ThreadMemory::release(const Claim *claim) {
  if (claim->copy && !residency.isRetired())
    claim->stream->noteForeignWork();
  {
    Reservation reservation = lock();
    reserveAround(residency, reservation, claim->range);
    if (claim->copy)
      residency.unpin(*claim);
    const bool isNested = residency.claims().isNested(*claim);
    const bool isAccessor = claim->isAccessor();
    endClaim(residency, reservation, claim, !isNested);
    // A `resident`, even a nested one, ends with the failures of the launches in its scope.
    if (isNested && isAccessor)
      return;
  }
  // The header drops what is thrown while another exception is on its way, so a failure must wait.
  if (std::uncaught_exceptions() != 0)
    return;
  streams.waitForAll(&Stream::waitForFailures);
  streams.failures.throwNext();
}

void ThreadMemory::discard(const Claim *claim) {
  Reservation reservation = lock();
  reserveAround(residency, reservation, claim->range);
  endClaim(residency, reservation, claim, false);
}

void ThreadMemory::closeForHost(const Claim *accessor) {
  const Reservation reservation = lock();
  residency.removeClaim(accessor);
}

} // namespace gpuc::runtime
