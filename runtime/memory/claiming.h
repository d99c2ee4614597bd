// The beginnings and ends of a thread's claims.
#pragma once

#include "runtime/memory/thread_memory.h"

#include <gpuc/detail/entry_points.hpp>

namespace gpuc::runtime {

/// Starts a `resident` or a `buffer`. With a card, it takes that one's memory at once.
Claim *beginClaim(ThreadMemory &memory, const Claim &wanted, Card *card);
/// `range` is memory that native code has allocated on the card.
Claim *beginAdoption(ThreadMemory &memory, Card &card, Range range);
Claim *beginHostAccess(ThreadMemory &memory, Range range, detail::host_access access);
Claim *beginNativeAccess(ThreadMemory &memory, Card &card, Range range, detail::host_access access,
                         detail::native_place &place);
/// Lends `range` to a system call or to MPI, and keeps the guard from it.
Claim *beginHold(ThreadMemory &memory, Range range, bool writes);

/// Ends a `resident` or a native accessor, even if it throws. A copy on the card `staysOn` becomes
/// an automatic one where it can, and the rest comes back.
void endClaim(ThreadMemory &memory, const Claim *claim, const Card *staysOn);
/// Ends a `buffer`, and brings nothing back. A copy on that card stays for a spare block.
void discardClaim(ThreadMemory &memory, const Claim *claim, const Card *staysOn);
/// Ends a host accessor or a hold.
void endHostClaim(ThreadMemory &memory, const Claim *claim);

} // namespace gpuc::runtime
