// The probes of an inspector, on every target. abi/kernel_abi.h describes the shadow.

#include "codegen/devicelib/kernel.h"

namespace gpuc::codegen {
namespace {

using abi::Inspection;

/// Returns true if the cell has a conflict now.
bool note(U32 *cell, U32 item, U32 deed) {
  for (U32 seen = 0;;) {
    const U32 owner = seen >> Inspection::deedBits;
    const U32 next = owner == 0 || owner == item + 1 ? item + 1 : Inspection::severalItems;
    const U32 wanted = next << Inspection::deedBits | (seen & Inspection::deeds) | deed;
    if (wanted == seen ||
        __atomic_compare_exchange_n(cell, &seen, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return next == Inspection::severalItems && Inspection::conflict(wanted);
  }
}

/// The first witness writes, and plainly if any does. The second is another item, which conflicts
/// with it if any does, and otherwise writes if any does.
void testify(Inspection &shared, U32 item, U32 access, U32 deed) {
  const U64 first = shared.witnesses[0];
  const bool writes = (deed & Inspection::writes) != 0;
  if (shared.round == Inspection::FindFirstWitness && writes)
    __atomic_fetch_min(&shared.witnesses[0],
                       Inspection::witness(deed == Inspection::Write ? 0 : 1, item, access, deed),
                       __ATOMIC_RELAXED);
  else if (shared.round == Inspection::FindSecondWitness && item != Inspection::itemOf(first))
    __atomic_fetch_min(&shared.witnesses[1],
                       Inspection::witness(Inspection::conflict(first | deed) ? 0
                                           : writes                           ? 1
                                                                              : 2,
                                           item, access, deed),
                       __ATOMIC_RELAXED);
}

} // namespace

/// Returns the item's number in the whole space, which a GPU may run in parts.
extern "C" U32 __gpuc_inspected_item(const Inspection &shared, U32 rank, I64 i0, I64 i1, I64 i2,
                                     I64 i3) {
  const I64 indices[] = {i0, i1, i2, i3};
  I64 number = 0;
  for (U32 d = 0; d < rank; ++d)
    number = number * shared.count[d] + (indices[d] - shared.lower[d]);
  return number;
}

extern "C" void __gpuc_inspect(Inspection &shared, U64 shadow, U64 address, U64 bytes, U64 granule,
                               U32 item, U32 access, U32 deed) {
  if (shadow == 0 || bytes == 0)
    return;
  const U64 first = shadow + address / granule * sizeof(U32);
  const U64 end = first + (bytes + granule - 1) / granule * sizeof(U32);
  if (shared.round != Inspection::FindConflict) {
    if (first <= shared.conflictingCell && shared.conflictingCell < end)
      testify(shared, item, access, deed);
    return;
  }
  for (U64 cell = first; cell != end; cell += sizeof(U32))
    if (note(reinterpret_cast<U32 *>(cell), item, deed) &&
        cell < __atomic_load_n(&shared.conflictingCell, __ATOMIC_RELAXED))
      __atomic_fetch_min(&shared.conflictingCell, cell, __ATOMIC_RELAXED);
}

} // namespace gpuc::codegen
