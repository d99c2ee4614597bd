// The sequences of launches, as each contender runs them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace perf::sequences {

struct Instance {
  std::function<void()> step;
  /// Waits, and returns a sum that depends on every result.
  std::function<double()> checksum;
  std::function<void()> wait;
};

struct Entry {
  std::string name;
  /// gpuc should be so many times as fast as CUDA. It is 0 where there is no target.
  double target;
  std::function<Instance()> make;
};

/// These list the same problems in the same order.
std::vector<Entry> gpucEntries(bool isSmall);
std::vector<Entry> cudaEntries(bool isSmall, int device);

} // namespace perf::sequences
