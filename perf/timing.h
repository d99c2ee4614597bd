// The one timing method, for every contender.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

namespace perf {

/// Does its work the given number of times, and returns when all of it is done.
using Batch = std::function<void(int calls)>;

/// Repeats `step`, and then calls `wait`.
template <class Step, class Wait> Batch batchOf(Step step, Wait wait) {
  return [step, wait](int calls) {
    for (int call = 0; call < calls; ++call)
      step();
    wait();
  };
}

/// Repeats the side's `step`, and then calls its `wait`. The side must outlive the result.
template <class Side> Batch batchOf(Side &side) {
  return batchOf([&side] { side.step(); }, [&side] { side.wait(); });
}

struct Timing {
  /// The median time of one call.
  double seconds;
  /// The distance between the quartiles, as a fraction of the median.
  double spread;
};

Timing summarise(std::vector<double> samples);

struct Effort {
  /// It passes before each turn.
  std::chrono::milliseconds rest{0};
  /// The least time of the calls that start a turn, and are not timed. There is always one.
  std::chrono::milliseconds warmUp{0};
  unsigned rounds = 21;
  /// The least time of a batch: so long that the final wait is lost in it.
  std::chrono::milliseconds batch{20};
  int fewestCalls = 4;
  /// No round but the first three starts after this.
  std::chrono::milliseconds budget = std::chrono::hours(1);
};

/// Times the contenders in turn, round after round, so that a drifting clock rate or a busy
/// neighbour affects them alike.
std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders, const Effort &effort);
std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders,
                                std::chrono::milliseconds rest);

/// Times single calls in turn, which are so long that they need no warming up.
std::vector<Timing> timeOnceEach(const std::vector<Batch> &contenders, unsigned rounds);

/// Times single calls in turn, each after the calling thread has been busy for so long that all
/// others have gone to sleep.
std::vector<Timing> timeSingleCalls(const std::vector<Batch> &contenders);

/// Ends a timed solve as a program's use of the results would. Another compiler builds this
/// function, so gpuc brings back all that is not resident before it.
void useResults();

} // namespace perf
