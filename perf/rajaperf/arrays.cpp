#include "perf/rajaperf/arrays.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <sstream>
#include <thread>

namespace perf::raja {
namespace {

/// Contenders fuse and order their operations differently.
constexpr double tolerance = 1e-10;

/// Where terms cancel, the error is relative to them, and so to the array's `typical` magnitude.
bool isClose(double expected, double actual, double typical) {
  return std::fabs(actual - expected) <= tolerance * std::max(std::fabs(expected), typical);
}

double typicalMagnitude(const double *values, std::size_t count) {
  const std::size_t stride = count / 1000 + 1;
  double sum = 0, samples = 0;
  for (std::size_t i = 0; i < count; i += stride, ++samples)
    sum += std::fabs(values[i]);
  return sum / samples;
}

template <class T>
std::string describe(const std::string &what, std::size_t i, T expected, T actual) {
  std::ostringstream text;
  text.precision(17);
  text << actual << " at index " << i << " of " << what << ", not " << expected;
  return text.str();
}

template <class T>
std::string compare(std::size_t number, std::size_t count, const void *wanted, const void *got) {
  const T *expected = static_cast<const T *>(wanted), *actual = static_cast<const T *>(got);
  double typical = 0;
  if constexpr (std::is_floating_point_v<T>)
    typical = typicalMagnitude(expected, count);
  std::mutex mutex;
  std::size_t first = count;
  inParallel(count, [&](std::size_t lo, std::size_t hi) {
    for (std::size_t i = lo; i < hi; ++i) {
      if (std::is_integral_v<T> ? expected[i] == actual[i]
                                : isClose(expected[i], actual[i], typical))
        continue;
      const std::scoped_lock lock(mutex);
      first = std::min(first, i);
      return;
    }
  });
  if (first == count)
    return "";
  return describe("array " + std::to_string(number), first, expected[first], actual[first]);
}

} // namespace

void inParallel(std::size_t count, const std::function<void(std::size_t, std::size_t)> &work) {
  constexpr std::size_t leastShare = 1 << 17;
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  const std::size_t shares = std::clamp<std::size_t>(count / leastShare, 1, cores);
  std::vector<std::jthread> threads;
  for (std::size_t share = 1; share < shares; ++share)
    threads.emplace_back(work, count * share / shares, count * (share + 1) / shares);
  work(0, count / shares);
}

void doAtOnce(const std::vector<std::function<void()>> &work) {
  const std::vector<std::jthread> threads(work.begin(), work.end());
}

std::shared_ptr<void> allocateOnHost(std::size_t bytes) {
  return {::operator new(bytes), [](void *memory) { ::operator delete(memory); }};
}

Arrays privateCopy(const Arrays &arrays) {
  Arrays copies = arrays;
  for (Array &array : copies) {
    if (array.role == Role::In)
      continue;
    std::shared_ptr<void> copy = allocateOnHost(array.bytes());
    inParallel(array.count, [&](std::size_t lo, std::size_t hi) {
      std::memcpy(static_cast<char *>(copy.get()) + lo * array.elementBytes,
                  static_cast<const char *>(array.memory.get()) + lo * array.elementBytes,
                  (hi - lo) * array.elementBytes);
    });
    array.memory = std::move(copy);
  }
  return copies;
}

Answer answerIn(const Arrays &arrays, const Totals &totals) {
  Answer answer{{}, totals};
  for (const Array &array : arrays)
    answer.arrays.push_back(array.role == Role::In ? nullptr : array.memory.get());
  return answer;
}

std::string firstDifference(const Arrays &shapes, const Answer &expected, const Answer &actual) {
  for (std::size_t k = 0; k < expected.totals.size(); ++k)
    if (!isClose(expected.totals[k], actual.totals[k], 0))
      return describe("the totals", k, expected.totals[k], actual.totals[k]);
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    const Array &shape = shapes[k];
    if (shape.role == Role::In)
      continue;
    const auto typed = !shape.isInteger                    ? compare<double>
                       : shape.elementBytes == sizeof(int) ? compare<int>
                                                           : compare<Index>;
    if (std::string text = typed(k, shape.count, expected.arrays[k], actual.arrays[k]);
        !text.empty())
      return text;
  }
  return "";
}

} // namespace perf::raja
