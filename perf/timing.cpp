#include "perf/timing.h"

#include <algorithm>
#include <thread>

namespace perf {
namespace {

constexpr std::size_t rounds = 21;

/// Long enough that the final wait is lost in the batch.
constexpr double shortestBatchSeconds = 0.02;
constexpr int fewestCalls = 4;

double secondsFor(const Batch &batch, int calls) {
  const auto start = std::chrono::steady_clock::now();
  batch(calls);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int callsPerBatch(const Batch &batch) {
  batch(1);
  int calls = fewestCalls;
  while (secondsFor(batch, calls) < shortestBatchSeconds)
    calls *= 2;
  return calls;
}

Timing summarise(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto quartile = [&](std::size_t k) { return samples[k * (samples.size() - 1) / 4]; };
  return {quartile(2), (quartile(3) - quartile(1)) / quartile(2)};
}

/// `sample` gives the seconds of one call.
std::vector<Timing> takeTurns(const std::vector<Batch> &contenders,
                              const std::function<double(const Batch &)> &sample) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t who = (round + turn) % contenders.size();
      samples[who].push_back(sample(contenders[who]));
    }
  }
  std::vector<Timing> timings(samples.size());
  std::transform(samples.begin(), samples.end(), timings.begin(), summarise);
  return timings;
}

} // namespace

std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders,
                                std::chrono::milliseconds rest) {
  const int calls = callsPerBatch(contenders.front());
  return takeTurns(contenders, [&](const Batch &batch) {
    std::this_thread::sleep_for(rest);
    // Wakes the contender's threads, and clears the caches of the other's data.
    batch(1);
    return secondsFor(batch, calls) / calls;
  });
}

std::vector<Timing> timeSingleCalls(const std::vector<Batch> &contenders) {
  return takeTurns(contenders, [](const Batch &batch) {
    batch(1);
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    while (std::chrono::steady_clock::now() < end) {
    }
    return secondsFor(batch, 1);
  });
}

} // namespace perf
