#include "runtime/memory/claiming.h"

#include "runtime/memory/allocation.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/vetting.h"

namespace gpuc::runtime {
namespace {

using detail::host_access;

/// Reserves all that a change to the claim can affect.
void reserveAround(const Residency &residency, Reservation &reservation, const Claim &claim) {
  reservation.reserveOne(
      [&] { return residency.copies().widened(residency.claims().widened(claim.range)); });
}

/// A new claim takes over the thread's automatic copies of its data, without a transfer if it can.
void takeOver(ThreadMemory &memory, Reservation &reservation, Range range) {
  Residency &residency = memory.residency;
  const Range cluster = residency.claims().clusterOf(range)->range;
  for (const Copy *copy : residency.copies().in(cluster, &memory.automatic))
    if (cluster.contains(copy->range) && (!residency.copies().in(cluster, copy->card).empty() ||
                                          !residency.grow(*copy, cluster, copy->card)))
      residency.evict(reservation, *copy);
}

/// Ends a claim, and finds an end for the copies that no longer fit one. A copy must never outlive
/// its data unseen, so what cannot be brought back is lost.
void removeClaim(ThreadMemory &memory, Reservation &reservation, const Claim *claim,
                 const Card *staysOn, bool bringsBack) {
  Residency &residency = memory.residency;
  const Claims &claims = residency.claims();
  const Range range = residency.removeClaim(claim)->range;
  const auto misfits = [&] {
    std::vector<const Copy *> copies = residency.copies().in(range);
    std::erase_if(copies, [&](const Copy *copy) {
      return !copy->isClaimed() || copy->pins != 0 || claims.clusterOf(copy->range);
    });
    return copies;
  };
  try {
    if (bringsBack && !staysOn)
      residency.updateHost(reservation, range);
    for (const Copy *copy : misfits()) {
      if (copy->card == staysOn && !copy->isForKernelsOnly &&
          claims.clustersIn(copy->range).empty() &&
          residency.copies().in(copy->range, &memory.automatic).empty() &&
          residency.guard().guarded().overlaps(copy->range)) {
        residency.grow(*copy, copy->range, &memory.automatic);
        memory.automatic.noteCopy();
      } else if (bringsBack || !range.contains(copy->range)) {
        residency.evict(reservation, *copy);
      } else {
        residency.drop(reservation, *copy);
      }
    }
  } catch (...) {
    for (const Copy *copy : misfits())
      residency.drop(reservation, *copy);
    throw;
  }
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

void prepareForNative(ThreadMemory &memory, Reservation &reservation, Card &card, Claim &accessor,
                      host_access access) {
  Residency &residency = memory.residency;
  const Range range = accessor.range;
  const bool writes = !accessor.readOnly;
  if (residency.claims().hasAccessor(Claim::Kind::HostAccessor, range, writes))
    throw error("native access to data that is lent to the host through an accessor that still "
                "lives; end that accessor's scope first");
  if (card.worksInPlace)
    return writes ? residency.openForHost(reservation, range, access == host_access::overwrite)
                  : residency.updateHost(reservation, range);
  const Copy *copy = placeOrThrow(residency, reservation, card, range, "native access");
  if (!copy)
    throw error("native access to data that partly overlaps that of a living native accessor; make "
                "the whole container resident first");
  vetPages(residency, reservation, *copy, residency.claims().clusterOf(range)->range);
  const auto guard = [&] { memory.noteUse(*copy, range, false); };
  try {
    if (writes)
      residency.prepareWrite(reservation, *copy, range);
    if (access != host_access::overwrite)
      residency.updateDevice(reservation, *copy, range, {}, writes);
    residency.prepareUse(reservation, *copy, range, writes);
  } catch (...) {
    guard();
    throw;
  }
  guard();
  residency.pin(accessor, *copy);
}

/// Adds a claim, and calls `prepare` with it. If that throws, the claim has gone again.
template <class Prepare> Claim *addClaim(ThreadMemory &memory, Claim wanted, Prepare prepare) {
  wanted.thread = memory.number;
  memory.automatic.noteUse();
  return retryingAlone([&](bool isAlone) {
    Reservation reservation = memory.lock(isAlone);
    reserveAround(memory.residency, reservation, wanted);
    if (wanted.kind == Claim::Kind::Temporary)
      memory.residency.release(reservation, pagesAround(wanted.range));
    Claim *added = memory.residency.addClaim(wanted);
    if (wanted.range.empty())
      return added;
    try {
      takeOver(memory, reservation, wanted.range);
      prepare(reservation, *added);
    } catch (...) {
      const bool isNested = memory.residency.claims().isNested(*added);
      removeClaim(memory, reservation, added, nullptr, !isNested);
      throw;
    }
    return added;
  });
}

} // namespace

Claim *beginClaim(ThreadMemory &memory, const Claim &wanted, Card *card) {
  return addClaim(memory, wanted, [&](Reservation &reservation, const Claim &added) {
    if (card && !card->worksInPlace)
      placeOrThrow(memory.residency, reservation, *card, added.range, "resident data");
  });
}

/// On a card that works in place, such memory is the host's own, and needs no more than a
/// `resident`.
Claim *beginAdoption(ThreadMemory &memory, Card &card, Range range) {
  if (card.worksInPlace || range.empty())
    return beginClaim(memory, {Claim::Kind::Resident, range}, nullptr);
  Residency &residency = memory.residency;
  Reservation reservation = memory.lock();
  reserveAround(residency, reservation, {Claim::Kind::Adopted, range});
  const Copy *copy = residency.copies().find(&card, range);
  if (copy ? !copy->isAdopted
           : !residency.copies().in(range).empty() || !residency.claims().clustersIn(range).empty())
    throw error("a native_memory overlaps data of the host's, or a part of another native_memory; "
                "give it an address on the device, and make one for all that overlaps");
  if (!copy)
    copy = &residency.add({.range = range,
                           .owner = &card,
                           .card = &card,
                           .block = {},
                           .device = range.data(),
                           .isForKernelsOnly = true,
                           .isAdopted = true});
  Claim *added =
      residency.addClaim({.kind = Claim::Kind::Adopted, .range = range, .thread = memory.number});
  residency.pin(*added, *copy);
  return added;
}

Claim *beginHostAccess(ThreadMemory &memory, Range range, host_access access) {
  Residency &residency = memory.residency;
  const bool writes = access != host_access::read;
  memory.automatic.dropFresh(range);
  Reservation reservation = memory.lock();
  reservation.reserveOne([&] { return range; });
  if (residency.claims().adoptedIn(range))
    throw error("the host asks for a native_memory, which only kernels can use");
  if (residency.claims().hasAccessor(Claim::Kind::NativeAccessor, range, writes))
    throw error("the host asks for data that is lent to native code through an accessor that still "
                "lives; end that accessor's scope first");
  writes ? residency.openForHost(reservation, range, access == host_access::overwrite)
         : residency.updateHost(reservation, range);
  if (access != host_access::overwrite)
    reservation.unlocked([&] { memory.streams.failures.throwNext(); });
  return residency.addClaim({Claim::Kind::HostAccessor, range, !writes});
}

Claim *beginHold(ThreadMemory &memory, Range range, bool writes) {
  Claim *hold = [&] {
    const Reservation reservation = memory.lock();
    return memory.residency.addClaim({Claim::Kind::Hold, range, !writes});
  }();
  memory.lend(range, writes);
  return hold;
}

Claim *beginNativeAccess(ThreadMemory &memory, Card &card, Range range, host_access access,
                         detail::native_place &place) {
  Claim wanted{Claim::Kind::NativeAccessor, range, access == host_access::read};
  wanted.stream = &memory.streams.on(card);
  place.stream = wanted.stream->lendHandle();
  Claim *accessor = addClaim(memory, wanted, [&](Reservation &reservation, Claim &added) {
    prepareForNative(memory, reservation, card, added, access);
  });
  memory.remainder.settle(range);
  place.data = accessor->copy      ? accessor->copy->translate(range.begin)
               : card.worksInPlace ? range.data()
                                   : nullptr;
  return accessor;
}

void endClaim(ThreadMemory &memory, const Claim *claim, const Card *staysOn) {
  Residency &residency = memory.residency;
  if (claim->stream && !residency.isRetired())
    claim->stream->noteForeignWork();
  const bool isAccessor = claim->isAccessor();
  bool isNested = false;
  Range range;
  {
    Reservation reservation = memory.lock();
    reserveAround(residency, reservation, *claim);
    range = claim->range;
    if (claim->kind == Claim::Kind::Adopted) {
      // Native code may use or free its memory after this.
      const std::vector<Copy::Pending> all = claim->copy->pending;
      reservation.unlocked([&] {
        for (const Copy::Pending &pending : all)
          pending.stream->waitQuietly();
      });
      residency.unpin(*claim);
    } else if (claim->copy) {
      if (!claim->readOnly)
        residency.prepareWrite(reservation, *claim->copy, range);
      residency.unpin(*claim);
      memory.noteUse(*claim->copy, range, !claim->readOnly);
    }
    isNested = residency.claims().isNested(*claim);
    removeClaim(memory, reservation, claim, staysOn, !isNested);
  }
  if (isAccessor)
    memory.remainder.settle(range);
  // A `resident`, even a nested one, ends with the failures of the launches in its scope. The
  // header drops what is thrown while another exception is on its way, so a failure must then wait.
  if ((isNested && isAccessor) || std::uncaught_exceptions() != 0)
    return;
  memory.streams.forEach(&Stream::waitForFailures);
  memory.streams.failures.throwNext();
}

void discardClaim(ThreadMemory &memory, const Claim *claim, const Card *staysOn) {
  const Range range = claim->range;
  const bool isPaged = claim->kind == Claim::Kind::PagedBuffer;
  Reservation reservation = memory.lock();
  reserveAround(memory.residency, reservation, *claim);
  removeClaim(memory, reservation, claim, isPaged && blocks::owns(range.begin) ? staysOn : nullptr,
              false);
  memory.remainder.forget(range);
}

void endHostClaim(ThreadMemory &memory, const Claim *claim) {
  const Reservation reservation = memory.lock();
  memory.residency.removeClaim(claim);
}

} // namespace gpuc::runtime
