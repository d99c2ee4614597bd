// The beginnings and ends of `resident`, `buffer` and the accessors.
#pragma once

#include "runtime/host_thread.h"

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime {

/// With a card, it takes that one's memory at once.
Lease *keep(HostThread &thread, Card *card, Lease wanted, bool isBlank);
/// Brings back what kernels have written. The claim has ended even if this throws.
void release(HostThread &thread, Lease *claim);
void discard(HostThread &thread, Lease *claim);

Lease *openForHost(HostThread &thread, Range range, detail::host_access access);
void closeForHost(HostThread &thread, Lease *loan);

/// `release` ends the loan.
Lease *openForNative(HostThread &thread, Card &card, Range range, detail::host_access access,
                     detail::native_place &place);

} // namespace gpuc::runtime
