// How host threads share the residency table.
//
// One lock guards the table, and is never held during a call of a device. So that nothing changes
// under an operation while it copies or waits, it first *reserves* the host ranges that it needs,
// all at once, which rules out deadlock. Operations on different data overlap, and so do those that
// only read; the others run in the order of their arrival. Since the guard moves whole pages, a
// range stands for all the pages that it touches.
#pragma once

#include "runtime/support/ranges.h"

#include <condition_variable>
#include <mutex>
#include <span>

namespace gpuc::runtime {

class Reservation;
class Streams;

struct Hold {
  Range range;
  bool isExclusive = false;
};

class Reservations {
public:
  /// After a `fork`, the threads that were waiting are gone.
  void resetInChild();

private:
  friend class Reservation;

  std::mutex mutex;
  std::condition_variable change;
  unsigned sleepers = 0;
  /// The operations stand here in the order of their arrival.
  std::vector<const Reservation *> queue;
};

/// One operation's use of the table. It has the lock, except within `unlocked`.
class Reservation {
public:
  /// An operation that is `alone` waits until all others have ended, and keeps them out.
  Reservation(Reservations &shared, Streams &own, bool alone = false)
      : streams(own), all(shared), lock(shared.mutex), isAlone(alone) {
    ++living;
  }
  ~Reservation();
  Reservation(const Reservation &) = delete;
  Reservation &operator=(const Reservation &) = delete;

  /// Waits until what `plan` returns is free. It is asked again after each wait, since the table
  /// may have changed. Its holds must outlive this object.
  template <class Plan> void reserve(Plan plan) {
    all.queue.push_back(this);
    for (holds = plan(); isBlocked(); holds = plan())
      sleep();
    isAdmitted = true;
  }

  /// Reserves the one range that `plan` returns, exclusively.
  template <class Plan> Range reserveOne(Plan plan) {
    reserve([&] { return std::span(&(single = {plan(), true}), 1); });
    return single.range;
  }

  /// Returns true if no operation, not even this one, has reserved any of `range`.
  [[nodiscard]] bool isUnused(Range range) const;
  [[nodiscard]] bool isExclusiveOn(Range range) const { return conflictsWith({range, false}); }
  /// Reserves an unused range too, in place of the last that was borrowed.
  void borrow(Range range) { borrowed = range; }

  template <class Call> auto unlocked(Call call) {
    struct Relock {
      std::unique_lock<std::mutex> &lock;
      ~Relock() { lock.lock(); }
    } relock{lock};
    lock.unlock();
    return call();
  }

  /// Returns true if the calling thread has one, so that an operation which it waits for may hang.
  [[nodiscard]] static bool isHeldByCaller() { return living != 0; }

  Streams &streams;

private:
  static inline constinit thread_local unsigned living = 0;

  [[nodiscard]] bool conflictsWith(Hold hold) const;
  [[nodiscard]] bool isBlocked() const;
  void sleep();

  Reservations &all;
  std::unique_lock<std::mutex> lock;
  std::span<const Hold> holds;
  Hold single;
  Range borrowed;
  bool isAlone;
  bool isAdmitted = false;
};

} // namespace gpuc::runtime
