// The table of host ranges that have copies on devices, and of which side is stale.
//
// A byte may have several copies: one on each card for resident data, and one for each thread that
// defers it. Data moves between them only through the host. At most one copy is newer than the
// host, and a write to any of them, or to the host, makes the others stale.
//
// A function that takes a reservation needs its range reserved, and may let go of the lock.
#pragma once

#include "runtime/memory/claims.h"
#include "runtime/memory/reservation.h"
#include "runtime/streams/card.h"

namespace gpuc::runtime {

/// Tells apart the sets of copies within which none overlap: a card's resident data, or a thread's
/// automatic copies. It is the address of that card, or of that thread's `Deferred`.
using Shelf = const void *;

struct Copy {
  /// What a stream may still be doing to the copy.
  struct Pending {
    Stream *stream = nullptr;
    RangeSet reads = {};
    RangeSet writes = {};
  };

  Range range;
  Shelf shelf = nullptr;
  Card *card = nullptr;
  Pool::Block block;
  /// Where `range` begins on the device.
  std::byte *device = nullptr;
  RangeSet staleOnHost = {};
  RangeSet staleOnDevice = {};
  std::vector<Pending> pending = {};
  /// The native loans that hold its address.
  unsigned pins = 0;
  std::uint64_t lastUse = 0;
  /// The last to write it.
  Cause writer = {};

  [[nodiscard]] std::byte *translate(std::uintptr_t host) const {
    return device + static_cast<std::ptrdiff_t>(host - range.begin);
  }
};

class Residency {
public:
  Reservations reservations;
  Claims claims;
  /// The bytes of buffers that have no value yet, and so never move.
  RangeSet blank;
  /// Whether the process is exiting, and GPUs take no more work.
  std::atomic<bool> isRetired = false;

  /// It grows whenever anything in the table changes.
  [[nodiscard]] std::uint64_t revision() const { return changes; }
  void noteChange() { ++changes; }

  /// The copy that holds all of `range`, if any.
  Copy *find(Shelf shelf, Range range);
  /// `visit` must keep the lock, and neither add nor remove a copy.
  template <class Visit> void forEachCopy(Range range, Visit visit) {
    for (auto &[shelf, copies] : shelves)
      forEachOverlapping(copies, range, visit);
  }
  std::vector<Copy *> copiesIn(Range range);
  std::vector<Copy *> copiesIn(Shelf shelf, Range range);
  [[nodiscard]] std::size_t copyCount(Shelf shelf) const;
  /// `range`, with the shelf's copies that overlap it.
  Range widened(Shelf shelf, Range range);
  bool isStaleOnHost(Range range);
  /// Whether `range` has the same bytes as the host's side of resident data that is out of date
  /// there.
  bool repeatsStaleData(Range range);

  void updateHost(Reservation &reservation, Range range);
  void updateHost(Reservation &reservation, Copy &copy, Range range);
  void noteHostWrite(Range range);
  void updateDevice(Reservation &reservation, Copy &copy, Range range, Cause cause);
  /// Before work on the copy is queued: waits for other threads' work that conflicts with it.
  void prepareUse(Reservation &reservation, Copy &copy, Range range, bool writes);
  void noteDeviceWrite(Copy &copy, Range range, Cause cause);

  // residency_memory.cpp

  /// Null if the card is full. With `evicts`, that is after all unused copies have gone.
  Pool::Block allocate(Reservation &reservation, Card &card, std::size_t bytes, bool evicts);
  /// Frees the pool, or else one unused copy. Returns whether there was anything to free.
  bool makeRoom(Reservation &reservation, Card &card);
  /// Adds a copy whose every byte is stale, where its shelf has none.
  Copy &add(Copy copy);
  /// Widens a copy to `range`, if its block has the room. Its shelf must have no other copy there.
  bool grow(Copy &copy, Range range);
  /// The copy of a region on a card, in place of any that it has outgrown. Null if the card is
  /// full, or if one of those is pinned. It needs `widened(&card, region)` reserved.
  Copy *placeRegion(Reservation &reservation, Card &card, Range region);
  /// Brings back what is newer, and removes the copy.
  void evict(Reservation &reservation, Copy &copy);
  /// Removes the copy, with whatever is newer in it.
  void drop(Reservation &reservation, Copy &copy);
  /// The same, without a wait for the caller's own kernels, so that a temporary costs none.
  void discard(Reservation &reservation, Copy &copy);
  /// In the child of a `fork`, for the automatic copies of a thread that it does not have.
  void abandon(Shelf shelf);

private:
  /// The memory of a discarded copy, which work in one stream may still use.
  struct BusyBlock {
    Pool::Block block;
    Stream *stream = nullptr;
  };

  /// Null if there is none of about that size.
  Pool::Block takeBusyBlock(const Stream &stream, std::size_t bytes);
  void recycleIdleBlocks();
  void noteWrite(Range range, const Copy *written);
  void waitForOthers(Reservation &reservation, Copy &copy, Range range, bool writes);

  std::uint64_t changes = 0;
  std::uint64_t uses = 0;
  std::vector<BusyBlock> busyBlocks;
  /// Each by the end of the range. A device that works in place has none.
  std::map<Shelf, std::map<std::uintptr_t, Copy>> shelves;
};

} // namespace gpuc::runtime
