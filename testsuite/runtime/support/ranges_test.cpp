#include "runtime/support/ranges.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuc::runtime {
namespace {

TEST(RangeSet, AgreesWithASetOfBits) {
  std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
  const auto anyRange = [&] { return Range{random() % 41, random() % 41}; };
  RangeSet set;
  std::array<bool, 40> bits{};
  for (int step = 0; step < 20'000; ++step) {
    const Range changed = anyRange();
    const bool adds = random() % 2 == 0;
    if (adds)
      set.add(changed);
    else
      set.remove(changed);
    for (std::uintptr_t k = changed.begin; k < changed.end; ++k)
      bits[k] = adds;

    const Range asked = anyRange();
    std::vector<Range> expected;
    for (std::uintptr_t k = asked.begin; k < asked.end; ++k) {
      if (bits[k] && !expected.empty() && expected.back().end == k)
        ++expected.back().end;
      else if (bits[k])
        expected.push_back({k, k + 1});
    }
    ASSERT_EQ(set.within(asked), expected) << step;
  }
}

} // namespace
} // namespace gpuc::runtime
