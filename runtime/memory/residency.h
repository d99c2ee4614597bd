// The table of host ranges that have copies on devices, and of which side is stale.
//
// A byte may have several copies: one on each card for claimed data, and one for each thread that
// defers it. Data moves between them only through the host. At most one copy is newer than the
// host, and a write to any of them, or to the host, makes the others stale.
//
// On a guarded page, the host's accesses fault and so keep the table right. All other bytes are the
// *remainder*: the host may have changed them, unless a shadow says otherwise or a thread's
// `Remainder` lists them.
//
// Callers see the state only as constant, and change it by the operations below, which keep that
// invariant and raise the revision. Each needs a living `Reservation`. One that takes it as an
// argument needs its range reserved, and may let go of the lock.
#pragma once

#include "runtime/memory/claims.h"
#include "runtime/memory/copies.h"
#include "runtime/memory/guard.h"
#include "runtime/memory/pieces.h"
#include "runtime/memory/reservation.h"

#include <array>

namespace gpuc::runtime {

class Residency {
public:
  Reservation lock(Streams &streams, bool isAlone = false) {
    return {reservations, streams, isAlone};
  }

  /// While this stays the same, a launch that has needed no preparation needs none again. It
  /// needs no lock.
  [[nodiscard]] std::uint64_t revision() const { return changes; }
  /// Returns the pages whose state may differ from what it was at an `earlier` revision.
  [[nodiscard]] RangeSet changedSince(std::uint64_t earlier) const;
  [[nodiscard]] const Claims &claims() const { return allClaims; }
  [[nodiscard]] const Copies &copies() const { return allCopies; }
  [[nodiscard]] const Guard &guard() const { return pages; }
  /// Returns true if the host cannot read all of `range` before an `updateHost`.
  [[nodiscard]] bool needsFetch(Range range) const;
  /// Returns true once the process is exiting, and GPUs take no more work. It needs no lock.
  [[nodiscard]] bool isRetired() const { return retired; }
  /// Returns a rule that the state of `range` breaks, or null.
  [[nodiscard]] const char *verify(Range range = allMemory) const;

  /// The bytes of a temporary are *blank*: they have no value, and never move until they are
  /// written.
  Claim *addClaim(const Claim &claim);
  std::unique_ptr<const Claim> removeClaim(const Claim *claim);

  /// Lets the host read `range`. Of the remainder, it downloads only one owner's, if one is named.
  void updateHost(Reservation &reservation, Range range, Owner owner = nullptr);
  /// Lets the host write it. What it `overwrites` is not fetched.
  void openForHost(Reservation &reservation, Range range, bool overwrites = false);
  /// Comes before a kernel reads `range`, or writes it. `protect` must follow the kernel's start.
  void updateDevice(Reservation &reservation, const Copy &copy, Range range, Cause cause,
                    bool isWrittenToo = false);
  void prepareWrite(Reservation &reservation, const Copy &copy, Range range);
  /// Comes before work on the copy is queued, and waits for other threads' work that conflicts.
  void prepareUse(Reservation &reservation, const Copy &copy, Range range, bool writes);
  void noteDeviceWrite(const Copy &copy, Range range, Cause cause);
  /// Returns a number that differs from all earlier ones if the copy has changed in `range` since
  /// the last call for that range.
  std::uint64_t stamp(const Copy &copy, Range range);
  /// Makes the copy stale in `range`, except where it is newer than the host.
  void invalidate(const Copy &copy, Range range);
  /// Does that in all copies, to the remainder that has no shadow.
  void distrust(Range range);

  void vet(Range range, bool isConstant) { pages.vet(range, isConstant); }
  /// The pages must be open.
  void dismiss(Range range) { pages.dismiss(range); }
  /// Guards the vetted pages around `range` as far as their state requires.
  void protect(Range range);
  /// Returns the pages to fetch or open for an access that meets the guard.
  Range pieceFor(Range access, bool writes);
  /// Nothing will read what `range` holds. The pages that lie wholly within it are no longer
  /// vetted.
  void release(Reservation &reservation, Range range);
  void abandonClaims(Range released);
  /// Makes whole pages zero, if they are closed and only `owner` has a copy in them, within
  /// `range`. That copy and the protection stay. Returns whether it has.
  bool clearClosed(Range range, Owner owner);

  /// Adds a copy whose every byte is stale, unless it is adopted.
  const Copy &add(Copy copy);
  /// Widens a copy to `range` and gives it to `owner`. Returns false if its block lacks the room.
  bool grow(const Copy &copy, Range range, Owner owner);
  void name(const Copy &copy, const std::string &capture);
  /// Gives the copy to a native accessor or an adopted claim, and keeps it from being evicted or
  /// outgrown.
  void pin(Claim &accessor, const Copy &copy);
  /// Notes all that native code may have queued or written until now.
  void unpin(const Claim &accessor);
  /// Brings back what is newer, and removes the copy.
  void evict(Reservation &reservation, const Copy &copy);
  /// Removes the copy, with whatever is newer in it. That takes no wait for the caller's own
  /// kernels.
  void drop(Reservation &reservation, const Copy &copy);

  /// Brings everything back, for good. It needs all memory reserved.
  void retire(Reservation &reservation);
  /// After a `fork` that has found all on the host, opens all pages, and drops the copies of the
  /// threads that have not come along.
  void resetInChild(std::span<const Owner> lost);

private:
  void noteWrite(Range range, const Copy *written);
  void waitForOthers(Reservation &reservation, Copy &copy, Range range, bool writes);
  void fetchPages(Reservation &reservation, Range closed, Protection after);
  void compareShadow(const Copy &copy, Range range);
  void unstamp(const Copy &copy, Range changed);
  void noteChange(Range range);
  void noteChangeOfClaims(Range range);

  Reservations reservations;
  Claims allClaims;
  Copies allCopies;
  Guard pages;
  Pieces pieces;
  RangeSet blank;
  std::atomic<bool> retired = false;
  std::atomic<std::uint64_t> changes = 0;
  /// This is a ring of the latest changes.
  std::array<Range, 256> history;
  std::uint64_t uses = 0;
};

} // namespace gpuc::runtime
