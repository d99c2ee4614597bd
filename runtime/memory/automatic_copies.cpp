#include "runtime/memory/automatic_copies.h"

#include "runtime/support/mappings.h"

#include <new>
#include <pthread.h>

namespace gpuc::runtime {
namespace {

/// Returns the calling thread's stack, or an empty range if that is unknown.
Range findStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return {};
  void *begin = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &begin, &bytes);
  pthread_attr_destroy(&attributes);
  return Range::of(begin, bytes);
}

template <class Call> void insist(Call call) {
  constexpr int mostTries = 3;
  for (int tries = 1;; ++tries) {
    try {
      return call();
    } catch (const error &) {
      if (tries == mostTries)
        throw;
    }
  }
}

} // namespace

bool AutomaticCopies::accepts(Range range) {
  if (!stack)
    stack = findStack();
  const Range frame = Range::of(__builtin_frame_address(0), 1);
  // Without a limit on its size, the main thread's stack is said to reach down to the heap.
  if (!stack->contains(frame) || range.overlaps({frame.begin, stack->end}))
    return false;
  // The host's pass takes `new` for harmless, and sees an access only under its own address.
  return !std::get_new_handler() && (used.ranges.overlaps(range) || !isSharedMapping(range));
}

void AutomaticCopies::noteCopy(Range range, std::size_t oldBytes) {
  const Range hull = isEmpty() ? range : range.hull(window());
  deferredWindow = {hull.begin, hull.end};
  copies += oldBytes == 0 ? 1 : 0;
  bytes += range.size() - oldBytes;
}

void AutomaticCopies::noteUse(Range range, bool writes) {
  if (used.ranges.add(range))
    used.gaps = {};
  if (writes && written.ranges.add(range))
    written.gaps = {};
}

void AutomaticCopies::noteLaunch() {
  if (misses != 0)
    fetched.clear();
  misses = touches = 0;
}

/// A loop over ever new slices would otherwise collect copies without end.
bool AutomaticCopies::isCrowded() const {
  constexpr std::size_t mostCopies = 4096;
  return copies > mostCopies;
}

bool AutomaticCopies::Watched::isClear(Range range) {
  if (std::ranges::any_of(gaps, [&](Range gap) { return gap.contains(range); }))
    return true;
  if (ranges.overlaps(range))
    return false;
  gaps[oldest++ % gaps.size()] = ranges.gapAround(range);
  return true;
}

/// A probe fetches little. The chunks grow quickly along a sweep, and slowly with scattered
/// accesses, so that either takes a number of copies that is logarithmic in the array's size.
Range AutomaticCopies::chunkFor(Range range, const RangeSet &watched) const {
  constexpr std::size_t firstMargin = 32;
  const Range limits = watched.widened(range);
  std::size_t margin = misses == 0 ? 0 : firstMargin << std::min<std::size_t>(misses / 2, 40);
  if (const Range near{range.begin - firstMargin, range.end + firstMargin};
      fetched.overlaps(near) || fetched.overlaps(range))
    margin = std::max(margin, 3 * fetched.widened(near).size());
  return {range.begin - std::min(margin, range.begin - limits.begin),
          range.end + std::min(margin, limits.end - range.end)};
}

void AutomaticCopies::announce(Range range, bool writes) {
  range = range.within(window());
  if (range.empty())
    return;
  // By now the calls have cost about as much as it does to send everything again.
  if (++touches > std::max<std::size_t>(1 << 13, bytes / 64))
    return bringAllBack();
  Watched &watched = writes ? used : written;
  if (watched.isClear(range))
    return;

  const Range chunk = chunkFor(range, watched.ranges);
  insist([&] { bringBack(chunk, writes); });
  ++misses;
  fetched.add(chunk);
  written.ranges.remove(chunk);
  if (writes)
    used.ranges.remove(chunk);
}

/// `range` may be far too wide, so it says nothing of data that this thread has not deferred.
void AutomaticCopies::bringBack(Range range, bool writes) {
  const std::vector<Range> parts = (writes ? used : written).ranges.within(range);
  for (const Range part : parts) {
    Reservation reservation = residency.lock(streams);
    reservation.reserveOne([&] { return part; });
    residency.updateHost(reservation, part, this);
    if (writes)
      for (const Copy *copy : residency.copies().in(part, this))
        residency.invalidate(*copy, part);
  }
}

void AutomaticCopies::removeAll(bool bringsBack) {
  std::vector<Hold> holds;
  Reservation reservation = residency.lock(streams);
  reservation.reserve([&] {
    holds.clear();
    for (const Copy *copy : residency.copies().in(allMemory, this))
      holds.push_back({copy->range, true});
    return std::span(holds);
  });
  for (const Copy *copy : residency.copies().in(allMemory, this)) {
    if (bringsBack)
      residency.updateHost(reservation, copy->range, this);
    residency.drop(reservation, *copy);
  }
}

void AutomaticCopies::bringAllBack() {
  insist([&] { removeAll(true); });
  reset();
}

template <class Call> void AutomaticCopies::orDropAll(Call call) {
  try {
    call();
  } catch (const error &failure) {
    removeAll(false);
    reset();
    throw error(std::string("cannot bring back what kernels have written: ") + failure.what());
  }
}

void AutomaticCopies::touch(Range range, bool writes) {
  orDropAll([&] { announce(range, writes); });
}

void AutomaticCopies::flush() {
  if (!isEmpty())
    orDropAll([&] { bringAllBack(); });
}

void AutomaticCopies::overwrite(Range range) {
  try {
    announce(range, true);
  } catch (const error &) {
    forget(range);
  }
}

void AutomaticCopies::forget(Range range) {
  if (!mayOverlap(range))
    return;
  Reservation reservation = residency.lock(streams);
  if (residency.copies().in(range, this).empty())
    return;
  reservation.reserveOne([&] { return range; });
  for (const Copy *copy : residency.copies().in(range, this)) {
    if (range.contains(copy->range)) {
      bytes -= copy->range.size();
      residency.drop(reservation, *copy);
    } else {
      residency.forget(*copy, range);
    }
  }
  written.ranges.remove(range);
  used.ranges.remove(range);
  copies = residency.copies().count(this);
  if (copies == 0)
    reset();
}

void AutomaticCopies::reset() {
  deferredWindow = {};
  written.ranges.clear();
  used.ranges.clear();
  copies = bytes = 0;
  noteLaunch();
}

} // namespace gpuc::runtime
