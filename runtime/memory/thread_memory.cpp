#include "runtime/memory/thread_memory.h"

#include "runtime/support/insist.h"

#include <new>

namespace gpuc::runtime {

void ThreadMemory::noteUse(const Copy &copy, Range range, bool writes) {
  remainder.noteUse(copy, range, writes);
  hull = hull.empty() ? range : hull.hull(range);
}

void ThreadMemory::noteLaunch(bool isInZone) {
  remainder.noteLaunch();
  touches = 0;
  if ((!isInZone || !remainder.canStay()) && !remainder.isEmpty()) {
    Trigger trigger{"small or unguarded data, after a launch"};
    const Charge charge(trigger);
    settle();
  }
  if (holder && std::get_new_handler())
    runHeld();
  if (holder)
    *window = {heldHull.begin, heldHull.end};
  else if (isInZone && (automatic.mayExist() || !remainder.isEmpty()))
    *window = {hull.begin, hull.end};
}

void ThreadMemory::noteHeld(Stream &stream, std::span<const Touch> used) {
  holder = &stream;
  for (const Touch &touch : used)
    heldHull = heldHull.empty() ? touch.range : heldHull.hull(touch.range);
}

void ThreadMemory::awaitHeld(Range range, bool writes) {
  if (heldHull.overlaps(range) && holder->holdsUseOf(range, writes))
    runHeld();
}

void ThreadMemory::runHeld() {
  if (!holder)
    return;
  heldHull = {};
  *window = {};
  std::exchange(holder, nullptr)->wait();
}

template <class Call> void ThreadMemory::fetchOrDrop(Call call) try {
  insist(call);
} catch (const error &failure) {
  automatic.dropAll();
  remainder.forget(allMemory);
  *window = {};
  throw error(std::string("cannot bring back what kernels have written: ") + failure.what());
}

void ThreadMemory::serve(Range access, bool writes) {
  automatic.dropFresh(access);
  Range piece;
  {
    const Reservation reservation = lock();
    piece = residency.pieceFor(access, writes);
  }
  if (!piece.empty())
    lend(piece, writes);
}

void ThreadMemory::serveFault(std::uintptr_t address, bool writes) {
  serve({address, address + 1}, writes);
}

void ThreadMemory::lend(Range range, bool writes) {
  automatic.dropFresh(range);
  fetchOrDrop([&] {
    Reservation reservation = lock();
    reservation.reserveOne([&] { return range; });
    writes ? residency.openForHost(reservation, range) : residency.updateHost(reservation, range);
  });
}

void ThreadMemory::dismiss(Range range) {
  automatic.dropFresh(range);
  fetchOrDrop([&] {
    Reservation reservation = lock();
    reservation.reserveOne([&] { return range; });
    for (const Range pages : residency.guard().vetted().within(pagesAround(range))) {
      residency.openForHost(reservation, pages);
      residency.dismiss(pages);
    }
  });
}

void ThreadMemory::touch(Range range, bool writes) {
  // By now the calls have cost more than it does to leave all to the guard.
  constexpr std::size_t mostTouches = 1 << 13;
  if (++touches > mostTouches)
    return isUnmarked ? flush() : settle();
  awaitHeld(range, writes);
  range = range.within({window->begin, window->end});
  if (range.empty())
    return;
  fetchOrDrop([&] { remainder.touch(range, writes); });
  if (!Guard::reaches(range, writes ? Protection::ReadOnly : Protection::Closed))
    return;
  // This spares the faults. Code without marks may go on to a system call, and so needs it all.
  std::vector<Range> parts;
  {
    const Reservation reservation = lock();
    for (const Copy *copy : isUnmarked ? residency.copies().in(range, &automatic)
                                       : residency.copies().in({range.begin, range.begin + 1}))
      parts.push_back(range.within(copy->range));
  }
  for (const Range part : parts)
    serve(part, writes);
}

void ThreadMemory::settle() {
  runHeld();
  *window = {};
  if (!remainder.isEmpty())
    fetchOrDrop([&] { remainder.settle(); });
}

void ThreadMemory::flush() {
  settle();
  fetchOrDrop([&] { automatic.flush(); });
  hull = {};
}

void ThreadMemory::forget(Range range) {
  if (range.empty())
    return;
  awaitHeld(range, true);
  if (!remainder.overlaps(range) && !Guard::reaches(range, Protection::Open))
    return;
  fetchOrDrop([&] {
    Reservation reservation = lock();
    reservation.reserveOne([&] { return range; });
    residency.release(reservation, range);
    residency.openForHost(reservation, range, true);
  });
  remainder.forget(range);
}

bool ThreadMemory::clearSpare(Range range) {
  Reservation reservation = lock();
  reservation.reserveOne([&] { return range; });
  return residency.clearClosed(range, &automatic);
}

void ThreadMemory::release(Range range) {
  Reservation reservation = lock();
  reservation.reserveOne([&] { return range; });
  residency.abandonClaims(range);
  residency.release(reservation, range);
  remainder.forget(range);
}

} // namespace gpuc::runtime
