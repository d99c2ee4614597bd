#include "runtime/streams/hold_timer.h"

#include "runtime/support/census.h"
#include "runtime/support/cores.h"
#include "runtime/support/fork.h"
#include "runtime/support/inside.h"

#include <mutex>
#include <thread>
#include <utility>

namespace gpuc::runtime {

class HoldTimer::Clock {
public:
  void add(HoldTimer &timer) {
    std::call_once(once, [this] {
      const census::ServiceStart start;
      std::thread([this] { run(); }).detach();
    });
    timer.next = first;
    while (!first.compare_exchange_weak(timer.next, &timer))
      continue;
  }

  void wake() {
    if (isAsleep && isAsleep.exchange(false))
      isAsleep.notify_one();
  }

private:
  /// Returns whether any timer was set.
  bool tick() {
    bool isAnySet = false;
    for (HoldTimer *timer = first; timer; timer = timer->next) {
      State seen = timer->state;
      if (seen == State::Off)
        continue;
      isAnySet = true;
      const State after = seen == State::Fresh ? State::Seen : State::Off;
      if (timer->state.compare_exchange_strong(seen, after) && after == State::Off)
        timer->expire();
    }
    return isAnySet;
  }

  [[noreturn]] void run() {
    constexpr std::chrono::microseconds period(100);
    // A wake-up costs a launch a system call, so a loop of launches should need none.
    constexpr unsigned ticksBeforeSleep = 200;
    Inside::enterForGood();
    census::introduce(census::Kind::Service);
    bindToProcessCores();
    for (;;) {
      for (unsigned idle = 0; idle < ticksBeforeSleep; idle = tick() ? 0 : idle + 1)
        std::this_thread::sleep_for(period);
      isAsleep = true;
      if (!tick())
        isAsleep.wait(true);
      isAsleep = false;
    }
  }

  std::once_flag once;
  std::atomic<HoldTimer *> first = nullptr;
  std::atomic<bool> isAsleep = false;
};

void HoldTimer::set() {
  // The clock is awake while a timer is set, so a loop of launches need not disturb it.
  if (state.load(std::memory_order_relaxed) == State::Fresh)
    return;
  static constinit PerProcess<Clock> shared;
  Clock &clock = shared.get();
  if (!isListed)
    clock.add(*this);
  isListed = true;
  state = State::Fresh;
  clock.wake();
}

} // namespace gpuc::runtime
