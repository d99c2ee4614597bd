#include "perf/timing.h"

#include <algorithm>
#include <cmath>
#include <thread>

namespace perf {
namespace {

using Seconds = std::chrono::duration<double>;

double secondsFor(const Batch &batch, int calls) {
  const auto start = std::chrono::steady_clock::now();
  batch(calls);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int callsPerBatch(const Batch &batch, const Effort &effort) {
  batch(1);
  int calls = effort.fewestCalls;
  while (Seconds(secondsFor(batch, calls)) < effort.batch)
    calls *= 2;
  return calls;
}

/// `sample` gives the seconds of one call.
std::vector<Timing> takeTurns(const std::vector<Batch> &contenders, const Effort &effort,
                              const std::function<double(const Batch &)> &sample) {
  std::vector<std::vector<double>> samples(contenders.size());
  const auto end = std::chrono::steady_clock::now() + effort.budget;
  for (std::size_t round = 0; round < effort.rounds; ++round) {
    if (round >= 3 && std::chrono::steady_clock::now() > end)
      break;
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

Timing summarise(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const auto quartile = [&](std::size_t k) {
    const std::size_t quarters = k * (samples.size() - 1);
    return std::lerp(samples[quarters / 4], samples[(quarters + 3) / 4], quarters % 4 / 4.0);
  };
  return {quartile(2), (quartile(3) - quartile(1)) / quartile(2)};
}

std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders, const Effort &effort) {
  const int calls = callsPerBatch(contenders.front(), effort);
  return takeTurns(contenders, effort, [&](const Batch &batch) {
    std::this_thread::sleep_for(effort.rest);
    // Wakes the contender's threads, and clears the caches of the other's data.
    const auto warm = std::chrono::steady_clock::now() + effort.warmUp;
    double first = secondsFor(batch, 1);
    while (std::chrono::steady_clock::now() < warm)
      first = secondsFor(batch, 1);
    // A far slower contender gets fewer calls, and a very long call needs no warming up.
    const int own = static_cast<int>(std::min<double>(calls, 8 * effort.batch / Seconds(first)));
    return own == 0 ? first : secondsFor(batch, own) / own;
  });
}

std::vector<Timing> timeInTurns(const std::vector<Batch> &contenders,
                                std::chrono::milliseconds rest) {
  return timeInTurns(contenders, Effort{.rest = rest});
}

std::vector<Timing> timeOnceEach(const std::vector<Batch> &contenders, unsigned rounds) {
  return takeTurns(contenders, {.rounds = rounds},
                   [](const Batch &batch) { return secondsFor(batch, 1); });
}

std::vector<Timing> timeSingleCalls(const std::vector<Batch> &contenders) {
  return takeTurns(contenders, {}, [](const Batch &batch) {
    batch(1);
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
    while (std::chrono::steady_clock::now() < end) {
    }
    return secondsFor(batch, 1);
  });
}

void useResults() {}

} // namespace perf
