// What sequences of launches cost, beside the same launches in plain CUDA.
#include "perf/command_line.h"
#include "perf/sequences/problems.h"
#include "perf/timing.h"

#include <gpuc/gpuc.hpp>

#include <cstdio>

namespace perf::sequences {
namespace {

struct Serial {
  template <class T> using Array = std::vector<T>;
  using Scratch = FreshScratch<Serial>;

  template <class T> static Array<T> make(int count) { return Array<T>(count); }
  static Array<int> copyOf(const std::vector<int> &values) { return values; }
  template <class Item> static void each(int count, const Item &item) {
    for (int i = 0; i < count; ++i)
      item(i);
  }
  template <class Item> static void each(int rows, int columns, const Item &item) {
    for (int j = 0; j < rows; ++j)
      each(columns, [&](int i) { item(j, i); });
  }
  template <class Item> static double sum(int count, const Item &item) {
    double total = 0;
    each(count, [&](int i) { total += item(i); });
    return total;
  }
  static void wait() {}
  static void endStep() {}
};

/// Launches are fused from their second time on.
double answerOf(const Instance &instance) {
  for (int step = 0; step < 4; ++step)
    instance.step();
  return instance.checksum();
}

void time(const Entry &entry, const std::vector<Instance> &instances) {
  std::vector<Batch> batches;
  batches.reserve(instances.size());
  for (const Instance &instance : instances)
    batches.push_back(batchOf(instance));
  const std::vector<Timing> timings = timeInTurns(batches, Effort{.rounds = 11});
  std::printf("%-36s", entry.name.c_str());
  for (const Timing &timing : timings)
    std::printf(" %9.1f %6.1f%%", 1e6 * timing.seconds, 100 * timing.spread);
  const double ratio = timings.back().seconds / timings.front().seconds;
  if (timings.size() > 1)
    std::printf("  %5.2f", ratio);
  if (timings.size() > 1 && entry.target != 0)
    std::printf(" >= %.1f %s", entry.target, ratio >= entry.target ? "met" : "MISSED");
  std::printf("\n");
}

void measure(bool times) {
  const std::string device = gpuc::device_name();
  std::printf("device: %s\n", device.c_str());
  const bool isSmall = !times || device.starts_with("cpu");
  const std::vector<Entry> own = gpucEntries(isSmall);
  std::vector<Entry> others = entriesOf<Serial>(isSmall);
  bool hasCuda = false;
  if constexpr (PERF_HAS_CUDA) {
    hasCuda = device.starts_with("cuda:");
    if (hasCuda)
      others = cudaEntries(isSmall, std::stoi(device.substr(5)));
  }
  if (times)
    std::printf("%-36s %9s %7s%s\n", "microseconds", "gpuc", "spread",
                hasCuda ? "      CUDA  spread  over CUDA" : "");
  for (std::size_t k = 0; k < own.size(); ++k) {
    std::vector<Instance> instances{own[k].make(), others[k].make()};
    const double found = answerOf(instances[0]), expected = answerOf(instances[1]);
    if (!(std::abs(found - expected) <= 1e-9 * std::abs(expected)))
      throw std::runtime_error(own[k].name + " gives " + std::to_string(found) + ", not " +
                               std::to_string(expected));
    instances.resize(hasCuda ? 2 : 1);
    times ? time(own[k], instances) : void(std::printf("%s: right\n", own[k].name.c_str()));
  }
}

} // namespace
} // namespace perf::sequences

int main(int argc, char **argv) { return perf::checkOrTime(argc, argv, perf::sequences::measure); }
