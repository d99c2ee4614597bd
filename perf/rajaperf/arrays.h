// A problem's arrays on the host, whatever their types.
#pragma once

#include "perf/rajaperf/problems/problem.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace perf::raja {

struct Array {
  Role role;
  std::size_t count, elementBytes;
  bool isInteger;
  std::shared_ptr<void> memory;

  [[nodiscard]] std::size_t bytes() const { return count * elementBytes; }
};

/// In the order in which the problem's `arrays` visits them.
using Arrays = std::vector<Array>;

/// Divides [0, count) among all cores. Large problems take seconds to set up on one.
void inParallel(std::size_t count, const std::function<void(std::size_t, std::size_t)> &work);

/// Each on a thread of its own.
void doAtOnce(const std::vector<std::function<void()>> &work);

/// Its pages are not touched.
std::shared_ptr<void> allocateOnHost(std::size_t bytes);

/// Shares the arrays that are only read, and copies the others.
Arrays privateCopy(const Arrays &arrays);

/// Where a contender has left its results.
struct Answer {
  /// Null for an array that is only read.
  std::vector<const void *> arrays;
  Totals totals;
};

Answer answerIn(const Arrays &arrays, const Totals &totals);

/// Describes the first element that is wrong beyond rounding. It is empty if there is none.
std::string firstDifference(const Arrays &shapes, const Answer &expected, const Answer &actual);

} // namespace perf::raja
