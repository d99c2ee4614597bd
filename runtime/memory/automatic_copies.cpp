#include "runtime/memory/automatic_copies.h"

#include "runtime/support/mappings.h"

#include <new>
#include <pthread.h>

namespace gpuc::runtime {
namespace {

/// Empty if it is unknown.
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

bool Deferred::accepts(Range range) {
  if (!stack)
    stack = findStack();
  const Range frame = Range::of(__builtin_frame_address(0), 1);
  // Without a limit on its size, the main thread's stack is said to reach down to the heap.
  if (!stack->contains(frame) || range.overlaps({frame.begin, stack->end}))
    return false;
  // The host's pass takes `new` for harmless, and sees an access only under its own address.
  return !std::get_new_handler() && (used.ranges.overlaps(range) || !isSharedMapping(range));
}

void Deferred::noteCopy(Range range) {
  const Range hull = isEmpty() ? range : range.hull({deferredWindow.begin, deferredWindow.end});
  deferredWindow = {hull.begin, hull.end};
  ++copies;
  bytes += range.size();
}

void Deferred::noteGrowth(Range from, Range to) {
  const Range hull = to.hull({deferredWindow.begin, deferredWindow.end});
  deferredWindow = {hull.begin, hull.end};
  bytes += to.size() - from.size();
}

void Deferred::noteUse(Range range, bool writes) {
  if (used.ranges.add(range))
    used.gaps = {};
  if (writes && written.ranges.add(range))
    written.gaps = {};
}

void Deferred::noteLaunch() {
  if (misses != 0)
    fetched.clear();
  misses = touches = 0;
}

/// A loop over ever new slices would otherwise collect copies without end.
bool Deferred::isCrowded() const {
  constexpr std::size_t mostCopies = 4096;
  return copies > mostCopies;
}

bool Deferred::Watched::isClear(Range range) {
  if (std::ranges::any_of(gaps, [&](Range gap) { return gap.contains(range); }))
    return true;
  if (ranges.overlaps(range))
    return false;
  gaps[oldest++ % gaps.size()] = ranges.gapAround(range);
  return true;
}

/// A probe fetches little. The chunks grow quickly along a sweep, and slowly with scattered
/// accesses, so that either takes a number of copies that is logarithmic in the array's size.
Range Deferred::chunkFor(Range range, const RangeSet &watched) const {
  constexpr std::size_t firstMargin = 32;
  const Range limits = watched.widened(range);
  std::size_t margin = misses == 0 ? 0 : firstMargin << std::min<std::size_t>(misses / 2, 40);
  if (const Range near{range.begin - firstMargin, range.end + firstMargin};
      fetched.overlaps(near) || fetched.overlaps(range))
    margin = std::max(margin, 3 * fetched.widened(near).size());
  return {range.begin - std::min(margin, range.begin - limits.begin),
          range.end + std::min(margin, limits.end - range.end)};
}

void Deferred::announce(Range range, bool writes) {
  range = range.within({deferredWindow.begin, deferredWindow.end});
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
void Deferred::bringBack(Range range, bool writes) {
  const std::vector<Range> parts = (writes ? used : written).ranges.within(range);
  for (const Range part : parts) {
    Reservation reservation(residency.reservations, streams);
    reservation.reserveOne([&] { return part; });
    residency.noteChange();
    for (Copy *copy : residency.copiesIn(this, part)) {
      residency.updateHost(reservation, *copy, part);
      if (writes)
        copy->staleOnDevice.add(part.within(copy->range));
    }
  }
}

void Deferred::removeAll(bool bringsBack) {
  std::vector<Hold> holds;
  Reservation reservation(residency.reservations, streams);
  reservation.reserve([&] {
    holds.clear();
    for (const Copy *copy : residency.copiesIn(this, allMemory))
      holds.push_back({copy->range, true});
    return std::span(holds);
  });
  for (Copy *copy : residency.copiesIn(this, allMemory)) {
    if (bringsBack)
      residency.updateHost(reservation, *copy, copy->range);
    residency.drop(reservation, *copy);
  }
}

void Deferred::bringAllBack() {
  insist([&] { removeAll(true); });
  reset();
}

template <class Call> void Deferred::orDropAll(Call call) {
  try {
    call();
  } catch (const error &failure) {
    removeAll(false);
    reset();
    throw error(std::string("cannot bring back what kernels have written: ") + failure.what());
  }
}

void Deferred::touch(Range range, bool writes) {
  orDropAll([&] { announce(range, writes); });
}

void Deferred::flush() {
  if (!isEmpty())
    orDropAll([&] { bringAllBack(); });
}

void Deferred::overwrite(Range range) {
  try {
    announce(range, true);
  } catch (const error &) {
    forget(range);
  }
}

void Deferred::forget(Range range) {
  if (!range.overlaps({deferredWindow.begin, deferredWindow.end}))
    return;
  Reservation reservation(residency.reservations, streams);
  if (residency.copiesIn(this, range).empty())
    return;
  reservation.reserveOne([&] { return range; });
  residency.noteChange();
  for (Copy *copy : residency.copiesIn(this, range)) {
    if (range.contains(copy->range)) {
      bytes -= copy->range.size();
      residency.drop(reservation, *copy);
    } else {
      copy->staleOnHost.remove(range);
      copy->staleOnDevice.add(range.within(copy->range));
    }
  }
  written.ranges.remove(range);
  used.ranges.remove(range);
  copies = residency.copyCount(this);
  if (copies == 0)
    reset();
}

void Deferred::reset() {
  deferredWindow = {};
  written.ranges.clear();
  used.ranges.clear();
  copies = bytes = 0;
  noteLaunch();
}

} // namespace gpuc::runtime
