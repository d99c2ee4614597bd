// Moves the bytes of one part between the host and a copy. The table's lock is free meanwhile.
#pragma once

#include "runtime/memory/copies.h"
#include "runtime/memory/reservation.h"

namespace gpuc::runtime {

/// How the host's side of a part can be read.
enum class Source : std::uint8_t {
  Plain,
  /// The copy's shadow is to keep it.
  Shadowed,
  /// Its pages are closed, for the sake of other bytes.
  Closed,
  /// It is all zeros, so the device needs nothing from the host.
  Untouched,
};

void upload(Reservation &reservation, Copy &copy, Range part, Source source, Cause cause);

/// The part is not guarded. This changes only what differs from the copy's shadow.
void download(Reservation &reservation, Copy &copy, Range part);

} // namespace gpuc::runtime
