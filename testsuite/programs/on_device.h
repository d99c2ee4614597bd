// What the tests of one memory share: data whose values are on the device alone.
#pragma once

#include "testsuite/support/checks.h"
#include "testsuite/support/guard.h"

#include <optional>
#include <span>

/// This is not a whole number of pages.
inline constexpr std::size_t cellCount = 100'003;

/// Sets element `i` to `first + i`, and fails the test unless the result has stayed on the device.
inline void paint(std::span<int> cells, int first) {
  gpuc::parallel_for(cells.size(), [=](int i) { cells[i] = first + i; });
  if (!worksInPlace() && !isStale(&cells[cells.size() / 2]))
    ADD_FAILURE() << "the data has come back before the host has used it";
}

inline void addTo(std::span<int> cells, int amount) {
  gpuc::parallel_for(cells.size(), [=](int i) { cells[i] += amount; });
}

/// These two count the elements that `paint` would change. GoogleTest is foreign code, so a test
/// counts before it asserts.
inline int wrongOnHost(std::span<const int> cells, int first) {
  return static_cast<int>(std::ranges::count_if(cells, [&](int cell) { return cell != first++; }));
}

inline int wrongOnDevice(std::span<const int> cells, int first) {
  return gpuc::reduce(cells.size(), 0, std::plus<>{},
                      [=](int i) { return cells[i] == first + i ? 0 : 1; });
}

/// The parameter says whether `cells` is resident.
class WithCells : public testing::TestWithParam<bool> {
protected:
  ~WithCells() noexcept override = default;
  WithCells() {
    if (GetParam())
      keep.emplace(cells);
  }

  std::vector<int> cells = std::vector<int>(cellCount);
  std::optional<gpuc::resident> keep;
};

#define AUTOMATIC_AND_RESIDENT(Suite)                                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Bool(),                                               \
                           [](const auto &run) { return run.param ? "resident" : "automatic"; })
