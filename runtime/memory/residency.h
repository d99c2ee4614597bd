// The table of host ranges that have copies on devices, and of which side is stale.
//
// A byte may have several copies: one on each card for claimed data, and one for each thread that
// defers it. Data moves between them only through the host. At most one copy is newer than the
// host, and a write to any of them, or to the host, makes the others stale.
//
// Callers see the state only as constant, and change it by the operations below, which keep that
// invariant and raise the revision. Each needs a living `Reservation`. One that takes it as an
// argument needs its range reserved, and may let go of the lock.
#pragma once

#include "runtime/memory/claims.h"
#include "runtime/memory/copies.h"
#include "runtime/memory/reservation.h"

namespace gpuc::runtime {

class Residency {
public:
  Reservation lock(Streams &streams, bool isAlone = false) {
    return {reservations, streams, isAlone};
  }

  /// While this stays the same, a launch that has needed no preparation needs none again.
  [[nodiscard]] std::uint64_t revision() const { return changes; }
  [[nodiscard]] const Claims &claims() const { return allClaims; }
  [[nodiscard]] const Copies &copies() const { return allCopies; }
  [[nodiscard]] bool isStaleOnHost(Range range) const;
  /// Returns true once the process is exiting, and GPUs take no more work. It needs no lock.
  [[nodiscard]] bool isRetired() const { return retired; }
  /// Returns a rule that the state of `range` breaks, or null.
  [[nodiscard]] const char *verify(Range range = allMemory) const;

  /// The bytes of a *blank* claim have no value, and never move until they are written.
  Claim *addClaim(const Claim &claim, bool isBlank = false);
  std::unique_ptr<const Claim> removeClaim(const Claim *claim);

  /// Downloads what is newer in one owner's copies, or else in any.
  void updateHost(Reservation &reservation, Range range, Owner owner = nullptr);
  void updateDevice(Reservation &reservation, const Copy &copy, Range range, Cause cause);
  /// Comes before work on the copy is queued, and waits for other threads' work that conflicts.
  void prepareUse(Reservation &reservation, const Copy &copy, Range range, bool writes);
  void noteHostWrite(Range range) { noteWrite(range, nullptr); }
  void noteDeviceWrite(const Copy &copy, Range range, Cause cause);
  /// Makes the copy stale in `range`, except where it is newer than the host.
  void invalidate(const Copy &copy, Range range);
  /// Makes the copy stale in all of `range`, and so loses what is newer there.
  void forget(const Copy &copy, Range range);

  /// Adds a copy whose every byte is stale.
  const Copy &add(Copy copy);
  /// Widens a copy to `range`, and returns false if its block lacks the room.
  bool grow(const Copy &copy, Range range);
  /// Gives the copy to a native accessor, and keeps it from being evicted or outgrown.
  void pin(Claim &accessor, const Copy &copy);
  /// Notes all that native code may have queued or written until now.
  void unpin(const Claim &accessor);
  /// Brings back what is newer, and removes the copy.
  void evict(Reservation &reservation, const Copy &copy);
  /// Removes the copy, with whatever is newer in it. If it `isTemporary`, that takes no wait for
  /// the caller's own kernels.
  void drop(Reservation &reservation, const Copy &copy, bool isTemporary = false);

  /// Brings everything back, for good. It needs all memory reserved.
  void retire(Reservation &reservation);
  /// After a `fork`, drops the copies of the threads that have not come along.
  void resetInChild(std::span<const Owner> lost);

private:
  void noteWrite(Range range, const Copy *written);
  void waitForOthers(Reservation &reservation, Copy &copy, Range range, bool writes);
  void noteChange(Range range);

  Reservations reservations;
  Claims allClaims;
  Copies allCopies;
  RangeSet blank;
  std::atomic<bool> retired = false;
  std::uint64_t changes = 0;
  std::uint64_t uses = 0;
};

} // namespace gpuc::runtime
