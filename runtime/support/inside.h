// Whether a thread is running the runtime's own code, or a driver's on its behalf. Meanwhile the
// hooks and the gate let all pass, and the program's signal handlers wait.
#pragma once

#include <atomic>
#include <csignal>

namespace gpuc::runtime {

class Inside {
public:
  Inside() {
    ++depth;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~Inside() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool leaves = --depth == 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (leaves && waiting != 0)
      raiseWaiting();
  }
  Inside(const Inside &) = delete;
  Inside &operator=(const Inside &) = delete;

  [[nodiscard]] static bool isActive() { return depth != 0; }
  /// This is for the runtime's own threads, which take none of the program's signals.
  static void enterForGood();
  /// Raises the signal again when the thread leaves, unless it never will. Returns whether it does.
  static bool postpone(const siginfo_t &signal);

private:
  static void raiseWaiting();

  static inline constinit thread_local unsigned depth = 0;
  static inline constinit thread_local unsigned waiting = 0;
};

} // namespace gpuc::runtime
