#include "runtime/memory/remainder.h"

#include "runtime/memory/vetting.h"
#include "runtime/support/mappings.h"

#include <new>

namespace gpuc::runtime {

void Remainder::noteUse(const Copy &copy, Range range, bool writes) {
  if (copy.isForKernelsOnly)
    return;
  residency.protect(range);
  if (residency.guard().guarded().contains(range))
    return;
  for (const Range open : residency.guard().unwatched(range)) {
    if (!writes && copy.shadow.kept().contains(open))
      continue;
    if (!used.ranges.overlaps(open))
      unchecked.push_back(open);
    if (used.ranges.add(open))
      used.gaps = {};
    if (writes && written.ranges.add(open))
      written.gaps = {};
  }
}

void Remainder::noteLaunch() {
  if (std::exchange(misses, 0) != 0)
    fetched.clear();
}

/// The pass takes `new` for harmless, leaves out the stack, and sees an access only under its own
/// address.
bool Remainder::canStay() {
  if (isEmpty())
    return true;
  return !std::get_new_handler() &&
         std::ranges::all_of(std::exchange(unchecked, {}), [](Range range) {
           return isOffOwnStack(range) && !isSharedMapping(range);
         });
}

bool Remainder::Watched::isClear(Range range) {
  if (std::ranges::any_of(gaps, [&](Range gap) { return gap.contains(range); }))
    return true;
  if (ranges.overlaps(range))
    return false;
  gaps[oldest++ % gaps.size()] = ranges.gapAround(range);
  return true;
}

/// A probe fetches little. The chunks grow quickly along a sweep, and slowly with scattered
/// accesses, so that either takes a number of copies that is logarithmic in the array's size.
Range Remainder::chunkFor(Range range, const RangeSet &watched) const {
  constexpr std::size_t firstMargin = 32;
  const Range limits = watched.widened(range);
  std::size_t margin = misses == 0 ? 0 : firstMargin << std::min<std::size_t>(misses / 2, 40);
  if (const Range near{range.begin - firstMargin, range.end + firstMargin};
      fetched.overlaps(near) || fetched.overlaps(range))
    margin = std::max(margin, 3 * fetched.widened(near).size());
  return {range.begin - std::min(margin, range.begin - limits.begin),
          range.end + std::min(margin, limits.end - range.end)};
}

void Remainder::touch(Range range, bool writes) {
  Watched &watched = writes ? used : written;
  if (watched.isClear(range))
    return;
  // `range` may be far too wide, so it says nothing of data that is not listed.
  const Range chunk = chunkFor(range, watched.ranges);
  for (const Range part : watched.ranges.within(chunk)) {
    Reservation reservation = residency.lock(streams);
    reservation.reserveOne([&] { return part; });
    writes ? residency.openForHost(reservation, part) : residency.updateHost(reservation, part);
  }
  ++misses;
  fetched.add(chunk);
  written.ranges.remove(chunk);
  if (writes)
    used.ranges.remove(chunk);
}

void Remainder::settle(Range range) {
  for (const Range part : used.ranges.within(range)) {
    Reservation reservation = residency.lock(streams);
    reservation.reserveOne([&] { return part; });
    for (const Range open : residency.guard().unwatched(part))
      residency.updateHost(reservation, open);
    residency.distrust(part);
    forget(part);
  }
  if (isEmpty())
    unchecked.clear();
}

void Remainder::forget(Range range) {
  written.ranges.remove(range);
  used.ranges.remove(range);
}

} // namespace gpuc::runtime
