// The one timing method, for every contender.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

namespace perf {

/// Does its work the given number of times, and returns when all of it is done.
using Batch = std::function<void(int calls)>;

struct Timing {
  /// The median time of one call.
  double seconds;
  /// The distance between the quartiles, as a fraction of the median.
  double spread;
};

/// Times the contenders in turn, round after round, so that a drifting clock rate or a busy
/// neighbour affects them alike. `rest` passes before each turn.
std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders,
                                std::chrono::milliseconds rest);

/// Times single calls in turn, each after the calling thread has been busy for so long that all
/// others have gone to sleep.
std::vector<Timing> timeSingleCalls(const std::vector<Batch> &contenders);

} // namespace perf
