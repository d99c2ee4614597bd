#include "runtime/memory/thread_memory.h"

namespace gpuc::runtime {
namespace {

using detail::host_access;

/// A thread's automatic copies and claimed data stay apart.
void flushIfDeferred(HostThread &thread, Range range) {
  if (!range.overlaps({deferredWindow.begin, deferredWindow.end}))
    return;
  const auto isDeferred = [&] {
    const Reservation reservation(thread.residency.reservations, thread.streams);
    return !thread.residency.copiesIn(&thread.deferred, range).empty();
  };
  if (isDeferred())
    thread.deferred.flush();
}

/// All that a change to the claims on `range` can affect.
Range reserveAround(Reservation &reservation, Residency &residency, Range range) {
  return reservation.reserveOne([&] {
    const Range regions = residency.claims.widened(range);
    Range all = regions;
    residency.forEachCopy(regions, [&](const Copy &copy) { all = all.hull(copy.range); });
    return all;
  });
}

/// Ends a claim, and drops the copies that no longer fit one. A copy must never outlive its data,
/// which the host may free after this, so what cannot be brought back is lost.
void endClaim(Reservation &reservation, Residency &residency, Lease *claim, bool bringsBack) {
  const bool isBuffer = claim->kind == Lease::Kind::Buffer;
  const Range range = residency.claims.remove(claim)->range;
  residency.noteChange();
  // So ends a nested claim, which may come at every step of a loop.
  bool fits = !bringsBack && residency.claims.regionOf(range);
  residency.forEachCopy(
      range, [&](const Copy &copy) { fits = fits && residency.claims.regionOf(copy.range); });
  if (fits)
    return;
  const auto misfits = [&] {
    std::vector<Copy *> copies = residency.copiesIn(range);
    std::erase_if(copies, [&](const Copy *copy) {
      return copy->shelf != copy->card || copy->pins != 0 || residency.claims.regionOf(copy->range);
    });
    return copies;
  };
  const auto forgetUnclaimed = [&] {
    RangeSet claimed;
    for (const Claims::Region *region : residency.claims.regionsIn(range))
      claimed.add(region->range);
    for (const Range part : claimed.missingFrom(range))
      residency.noteHostWrite(part);
    for (Copy *copy : misfits()) {
      if (copy->staleOnHost.empty() && isBuffer)
        residency.discard(reservation, *copy);
      else if (copy->staleOnHost.empty())
        residency.drop(reservation, *copy);
    }
  };
  try {
    if (bringsBack) {
      residency.updateHost(reservation, range);
      for (Copy *copy : misfits())
        residency.updateHost(reservation, *copy, copy->range);
    }
  } catch (...) {
    forgetUnclaimed();
    throw;
  }
  forgetUnclaimed();
}

/// Adds a claim, and calls `prepare` with it. If that throws, the claim has gone again.
template <class Prepare>
Lease *addClaim(HostThread &thread, Lease wanted, bool isAlone, Prepare prepare) {
  Residency &residency = thread.residency;
  wanted.thread = thread.number;
  Reservation reservation(residency.reservations, thread.streams, isAlone);
  reserveAround(reservation, residency, wanted.range);
  Lease *claim = residency.claims.add(wanted);
  residency.noteChange();
  try {
    if (!wanted.range.empty())
      prepare(reservation, *claim);
  } catch (...) {
    endClaim(reservation, residency, claim, false);
    throw;
  }
  return claim;
}

/// Null only if a native loan holds a smaller copy.
Copy *placeOrThrow(Reservation &reservation, Residency &residency, Card &card, Range range,
                   const std::string &what) {
  if (Copy *copy = residency.find(&card, range); copy && copy->pins != 0)
    return copy;
  const Range region = residency.claims.regionOf(range)->range;
  Copy *copy = residency.placeRegion(reservation, card, region);
  if (!copy && residency.copiesIn(&card, region).empty())
    reservation.unlocked([&] {
      reservation.streams.on(card).use(
          [&](Device &device) { throwOutOfMemory(device, region.size(), what); });
    });
  return copy;
}

void lendToNative(Reservation &reservation, Residency &residency, Card &card, Lease &loan,
                  host_access access) {
  const Range range = loan.range;
  if (residency.claims.isLent(Lease::Kind::HostLoan, range, !loan.readOnly))
    throw error("native access to data that is lent to the host through an accessor that still "
                "lives; end that accessor's scope first");
  if (!loan.readOnly && residency.claims.isConstant(range))
    throw error("native access writes data that was made resident as const; give gpuc::resident "
                "the container without const");
  if (card.worksInPlace) {
    if (access != host_access::overwrite)
      residency.updateHost(reservation, range);
    if (!loan.readOnly)
      residency.noteHostWrite(range);
    return;
  }
  Copy *copy = placeOrThrow(reservation, residency, card, range, "native access");
  if (!copy)
    throw error("native access to data that partly overlaps that of a living native accessor; make "
                "the whole container resident first");
  if (access != host_access::overwrite)
    residency.updateDevice(reservation, *copy, range, {});
  residency.prepareUse(reservation, *copy, range, !loan.readOnly);
  if (!loan.readOnly)
    residency.noteDeviceWrite(*copy, range, {});
  ++copy->pins;
  loan.copy = copy;
}

/// Native code may have queued work, and written, until now.
void takeBackFromNative(Residency &residency, const Lease &loan) {
  if (!loan.copy)
    return;
  --loan.copy->pins;
  if (residency.isRetired)
    return;
  Copy::Pending &pending =
      *std::ranges::find(loan.copy->pending, loan.stream, &Copy::Pending::stream);
  (loan.readOnly ? pending.reads : pending.writes).add(loan.range);
  if (!loan.readOnly)
    residency.noteDeviceWrite(*loan.copy, loan.range, {});
}

} // namespace

Lease *keep(HostThread &thread, Card *card, Lease wanted, bool isBlank) {
  flushIfDeferred(thread, wanted.range);
  return retryingAlone([&](bool isAlone) {
    return addClaim(thread, wanted, isAlone, [&](Reservation &reservation, const Lease &claim) {
      if (isBlank)
        thread.residency.blank.add(claim.range);
      if (card && !card->worksInPlace)
        placeOrThrow(reservation, thread.residency, *card, claim.range, "resident data");
    });
  });
}

void release(HostThread &thread, Lease *claim) {
  if (claim->copy && !thread.residency.isRetired)
    claim->stream->noteForeignWork();
  {
    Reservation reservation(thread.residency.reservations, thread.streams);
    reserveAround(reservation, thread.residency, claim->range);
    takeBackFromNative(thread.residency, *claim);
    const bool isNested = thread.residency.claims.isNested(*claim);
    const bool isLoan = claim->isLoan();
    endClaim(reservation, thread.residency, claim, !isNested);
    // A `resident`, even a nested one, ends with the failures of the launches in its scope.
    if (isNested && isLoan)
      return;
  }
  // The header drops what is thrown while another exception is on its way, so a failure must wait.
  if (std::uncaught_exceptions() != 0)
    return;
  thread.streams.waitForFailures();
  thread.throwFailure();
}

void discard(HostThread &thread, Lease *claim) {
  Reservation reservation(thread.residency.reservations, thread.streams);
  reserveAround(reservation, thread.residency, claim->range);
  endClaim(reservation, thread.residency, claim, false);
}

Lease *openForHost(HostThread &thread, Range range, host_access access) {
  Residency &residency = thread.residency;
  const bool writes = access != host_access::read;
  thread.deferred.touch(range, writes);
  Reservation reservation(residency.reservations, thread.streams);
  reservation.reserveOne([&] { return range; });
  if (residency.claims.isLent(Lease::Kind::NativeLoan, range, writes))
    throw error("the host asks for data that is lent to native code through an accessor that still "
                "lives; end that accessor's scope first");
  if (access != host_access::overwrite) {
    residency.updateHost(reservation, range);
    reservation.unlocked([&] { thread.throwFailure(); });
  }
  if (writes)
    residency.noteHostWrite(range);
  residency.noteChange();
  return residency.claims.add({Lease::Kind::HostLoan, range, !writes});
}

void closeForHost(HostThread &thread, Lease *loan) {
  const Reservation reservation(thread.residency.reservations, thread.streams);
  thread.residency.claims.remove(loan);
  thread.residency.noteChange();
}

Lease *openForNative(HostThread &thread, Card &card, Range range, host_access access,
                     detail::native_place &place) {
  flushIfDeferred(thread, range);
  Lease wanted{Lease::Kind::NativeLoan, range, access == host_access::read};
  wanted.stream = &thread.streams.on(card);
  place.stream = wanted.stream->use([](Device &device) { return device.nativeStream(); });
  Lease *loan = retryingAlone([&](bool isAlone) {
    return addClaim(thread, wanted, isAlone, [&](Reservation &reservation, Lease &claim) {
      lendToNative(reservation, thread.residency, card, claim, access);
    });
  });
  place.data = loan->copy          ? loan->copy->translate(range.begin)
               : card.worksInPlace ? range.data()
                                   : nullptr;
  return loan;
}

} // namespace gpuc::runtime
