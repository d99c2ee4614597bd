// The figures of a run, as lines of a table and as JSON.
#pragma once

#include "perf/timing.h"

#include <optional>
#include <string>
#include <vector>

namespace perf::raja {

struct Figures {
  /// `gpuc`, `plain_cuda`, `tuned_cuda` or `openmp`; or gpuc's `pointers` and `vectors`.
  std::string contender;
  Timing kernels{};
  std::optional<Timing> endToEnd;
  int registers = 0;
  std::string choices;
};

struct Result {
  std::string name, size;
  double bytes;
  /// gpuc's come first.
  std::vector<Figures> figures;
  /// The card's clock around the timing; 0 if it is not known.
  int megahertz = 0;
};

void printRow(const Result &result);

/// What the geometric mean of some ratios, and the least of them, should reach.
struct Target {
  double mean, least;
};

/// For each size and baseline: the geometric mean of gpuc's speed over the baseline's, and the
/// least. `target` may be null.
void printMeans(const std::vector<Result> &results, const Target *target);

void writeJson(const std::string &path, const std::string &device, const std::string &model,
               const std::vector<Result> &results);

} // namespace perf::raja
