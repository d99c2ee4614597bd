// What the host has done that makes data come back, for the report.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <utility>

namespace gpuc::runtime {

struct Trigger {
  /// These are the innermost marked frames, the first of them first, up to a null.
  using Frames = std::array<const void *, 8>;

  /// Takes the calling thread's frames, at the first call and if there is a report.
  void takeFrames();

  const char *what;
  /// This is the function that is called, if `what` speaks of one.
  const void *callee = nullptr;
  Frames frames = {};
  bool hasFrames = false;
  /// True once the report has counted it.
  bool isCounted = false;

  static inline constinit std::atomic<bool> isReported = false;
  static inline constinit thread_local Trigger *current = nullptr;
};

/// While this lives, the calling thread's copies back are charged to one trigger.
class Charge {
public:
  explicit Charge(Trigger &trigger) : outer(std::exchange(Trigger::current, &trigger)) {}
  ~Charge() { Trigger::current = outer; }
  Charge(const Charge &) = delete;
  Charge &operator=(const Charge &) = delete;

private:
  Trigger *outer;
};

/// Returns the innermost line of the program's own, or else a function. It runs `addr2line`.
std::string describeFrames(const Trigger::Frames &frames);
std::string describeFunction(const void *function);

} // namespace gpuc::runtime
