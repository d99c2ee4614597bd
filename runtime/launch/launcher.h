// One launch, from the closure to the copies back, in four stages: decode, judge, place, execute.
// Each stage is a class only so that it can keep the memory of its result for the next launch,
// which then allocates nothing. A result lasts until that launch.
#pragma once

#include "runtime/launch/repeats.h"

#include <gpuc/error.hpp>

namespace gpuc::runtime {

/// What one thread remembers of one kernel's launches on one device.
struct KernelCaches {
  Verdicts verdicts;
  SeriesFinder series;
  Repeats repeats;
  Reaches reaches;
  Verifier verifier;
  bool hasRun = false;
};

/// Each host thread has one.
class Launcher {
public:
  explicit Launcher(ThreadMemory &own) : memory(own), placer(own) {}

  /// If the launch `isAlone`, the operations of other threads end first.
  Execution run(const Request &request, KernelCaches &caches, bool isAlone);

  /// Runs a tiny launch on the CPU as the host would run a loop, without a reservation, if it
  /// repeats one whose data is on no device. Returns whether it has.
  bool repeatIfTiny(const Request &request, KernelCaches &caches);

  /// Returns the error with what the last launch's objects can add to it.
  [[nodiscard]] error explained(const Request &request, const error &failure) const {
    return error(failure.what() + explainObjects(request, decoder.lastObjects(), failure.what()),
                 failure.code());
  }

private:
  Execution runStages(const Request &request, KernelCaches &caches, bool isAlone);

  ThreadMemory &memory;
  Decoder decoder;
  Judge judge;
  Placer placer;
  Start start;
};

} // namespace gpuc::runtime
