// One host thread's side of the residency table: its streams, its automatic copies, and the
// beginnings and ends of its claims.
#pragma once

#include "runtime/memory/automatic_copies.h"

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime {

class ThreadMemory {
public:
  ThreadMemory(Residency &table, FailureQueue &ofEndedThreads)
      : residency(table), streams(ofEndedThreads) {}

  Reservation lock(bool isAlone = false) { return residency.lock(streams, isAlone); }

  /// Starts a `resident` or a `buffer`. With a card, it takes that one's memory at once.
  Claim *claim(const Claim &wanted, Card *card, bool isBlank);
  Claim *openForHost(Range range, detail::host_access access);
  Claim *openForNative(Card &card, Range range, detail::host_access access,
                       detail::native_place &place);

  /// Ends a `resident` or a native accessor, even if it throws, and brings back what was written.
  void release(const Claim *claim);
  /// Ends a `buffer`, and brings nothing back.
  void discard(const Claim *claim);
  void closeForHost(const Claim *accessor);

  Residency &residency;
  Streams streams;
  AutomaticCopies automatic{residency, streams};
  /// No two threads in the life of the process have the same number.
  std::uint64_t number = 0;

private:
  template <class Prepare> Claim *addClaim(Claim wanted, bool isBlank, Prepare prepare);
};

/// Other threads' launches may be what fills the device, so `call` gets a second try without them.
template <class Call> auto retryingAlone(Call call) {
  try {
    return call(false);
  } catch (const OutOfMemory &) {
    return call(true);
  }
}

} // namespace gpuc::runtime
