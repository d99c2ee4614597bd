#include "runtime/memory/reservation.h"

#include "runtime/support/pages.h"

namespace gpuc::runtime {

void Reservations::resetInChild() {
  queue.clear();
  sleepers = 0;
  std::construct_at(&change);
}

Reservation::~Reservation() {
  --living;
  std::erase(all.queue, this);
  if (all.sleepers != 0)
    all.change.notify_all();
}

bool Reservation::conflictsWith(Hold hold) const {
  const Range pages = pagesAround(hold.range);
  return borrowed.overlaps(pages) || std::ranges::any_of(holds, [&](const Hold &own) {
           return (own.isExclusive || hold.isExclusive) && own.range.overlaps(pages);
         });
}

bool Reservation::isBlocked() const {
  bool isEarlier = true;
  for (const Reservation *other : all.queue) {
    isEarlier &= other != this;
    if ((isEarlier || other->isAdmitted) &&
        (isAlone || other->isAlone ||
         std::ranges::any_of(holds, [&](Hold hold) { return other->conflictsWith(hold); })))
      return true;
  }
  return false;
}

void Reservation::sleep() {
  // The new plan may no longer be in the way of a later operation, which then waits needlessly
  // until the next change. That comes, since the first in the queue waits only for running ones.
  ++all.sleepers;
  all.change.wait(lock);
  --all.sleepers;
}

bool Reservation::isUnused(Range range) const {
  return std::ranges::none_of(all.queue, [&](const Reservation *each) {
    return each->isAdmitted && each->conflictsWith({range, true});
  });
}

} // namespace gpuc::runtime
