// Starts the launches that a GPU's stream holds, once their thread has turned to other work. The
// card then runs them while the host computes.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace gpuc::runtime {

/// One thread serves all timers. A timer that has been set is never destroyed.
class HoldTimer {
public:
  explicit HoldTimer(std::function<void()> onExpiry) : expire(std::move(onExpiry)) {}

  /// Unless one of these two is called again soon, the timer expires, once. Their calls never
  /// overlap.
  void set();
  void cancel() { state.store(State::Off, std::memory_order_relaxed); }

private:
  enum class State : std::uint8_t { Off, Fresh, Seen };
  class Clock;

  std::function<void()> expire;
  std::atomic<State> state = State::Off;
  bool isListed = false;
  HoldTimer *next = nullptr;
};

} // namespace gpuc::runtime
