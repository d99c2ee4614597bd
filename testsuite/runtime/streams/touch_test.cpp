// Walks that are said to keep step are compared with all pairs of their items.
#include "runtime/streams/touch.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuc::runtime {
namespace {

constexpr std::uintptr_t base = 1 << 20;

struct Sample {
  std::vector<abi::Axis> space;
  solver::Stepping stepping;

  [[nodiscard]] std::vector<Range> bytesByPosition() const {
    std::vector<std::int64_t> starts{0};
    for (std::size_t d = 0; d < space.size(); ++d) {
      std::vector<std::int64_t> finer;
      for (const std::int64_t start : starts)
        for (std::int64_t k = 0; k < space[d].count; ++k)
          finer.push_back(start + (space[d].lower + k) * stepping.strides[d]);
      starts = finer;
    }
    std::vector<Range> all(starts.size());
    std::ranges::transform(starts, all.begin(), [&](std::int64_t start) {
      return Range{base + start + stepping.bytes.begin, base + start + stepping.bytes.end};
    });
    return all;
  }
};

TEST(Walks, KeepStepOnlyIfNoOtherItemsMeet) {
  std::mt19937 random(1); // NOLINT(*-random-generator-seed,cert-*): the test must repeat.
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  const auto vary = [&](Sample &sample, int rarity) {
    const auto maybe = [&](std::int64_t &number, int value) {
      number = between(1, rarity) == 1 ? value : number;
    };
    for (std::size_t d = 0; d < sample.space.size(); ++d) {
      maybe(sample.space[d].lower, between(-1, 1));
      maybe(sample.space[d].count, between(1, 4));
      maybe(sample.stepping.strides[d], between(-2, 4) * (between(0, 1) == 0 ? 2 : 8));
    }
    maybe(sample.stepping.bytes.begin, between(-2, 2));
    sample.stepping.bytes.end = sample.stepping.bytes.begin + between(1, 3);
  };
  int accepted = 0;
  for (int round = 0; round < 200'000; ++round) {
    Sample a{std::vector<abi::Axis>(between(1, 3)), {}};
    vary(a, 1);
    Sample b = a;
    if (between(0, 3) == 0)
      b.space.resize(between(1, 3), {0, 2});
    vary(b, 6);
    if (!Walk(a.stepping, base, a.space).keepsStepWith(Walk(b.stepping, base, b.space)))
      continue;
    ++accepted;
    const std::vector<Range> first = a.bytesByPosition(), second = b.bytesByPosition();
    for (std::size_t i = 0; i < first.size(); ++i)
      for (std::size_t j = 0; j < second.size(); ++j)
        ASSERT_TRUE(i == j || !first[i].overlaps(second[j])) << "round " << round;
  }
  EXPECT_GT(accepted, 10'000);
}

TEST(Walks, TakeWholeRowsForAFlatSpace) {
  const std::array<abi::Axis, 2> grid{{{0, 5}, {0, 7}}};
  const std::array<abi::Axis, 1> flat{{{0, 35}}};
  const Walk line({{8}, {0, 8}}, base, flat);
  EXPECT_TRUE(line.keepsStepWith(Walk({{56, 8}, {0, 8}}, base, grid)));
  EXPECT_FALSE(line.keepsStepWith(Walk({{64, 8}, {0, 8}}, base, grid)));
  EXPECT_FALSE(line.keepsStepWith(Walk()));
  EXPECT_FALSE(Walk().keepsStepWith(Walk()));
}

} // namespace
} // namespace gpuc::runtime
