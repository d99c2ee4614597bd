// Every item of a space runs exactly once, with the right indices.
#include "testsuite/support/checks.h"

#include <random>

namespace {

TEST(Spaces, EverySizeAroundBlocksAndGroups) {
  for (const std::size_t n : {0, 1, 2, 3, 4, 5, 31, 33, 255, 256, 257, 1023, 1025, 100'003}) {
    std::vector<float> visits(n + 8, 1);
    gpuc::parallel_for(n, [&](std::size_t i) { visits[i] += 1; });
    EXPECT_TRUE(holds(visits, [&](std::size_t i) { return i < n ? 2 : 1; })) << n;
  }
}

template <class T, class Index> void checkRandomRanges() {
  std::mt19937 random(sizeof(T) + sizeof(Index)); // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 40; ++round) {
    const std::size_t lo = random() % 40;
    const std::size_t hi = lo + random() % (round % 2 == 0 ? 9 : 3000);
    const std::vector<T> in = counting<T>(hi + 20);
    std::vector<T> out(in.size(), 7);
    gpuc::parallel_for(gpuc::range{lo, hi}, [&](Index i) { out[i] = in[i] + in[i + 1]; });
    ASSERT_TRUE(
        holds(out, [&](std::size_t i) { return lo <= i && i < hi ? in[i] + in[i + 1] : 7; }))
        << lo << " " << hi;
  }
}

TEST(Spaces, RangesThatStartAnywhere) {
  checkRandomRanges<std::uint8_t, int>();
  checkRandomRanges<std::int16_t, short>();
  checkRandomRanges<float, unsigned>();
  checkRandomRanges<double, std::int64_t>();
}

TEST(Spaces, NegativeRange) {
  std::vector<int> out(1010);
  gpuc::parallel_for(gpuc::range{-1000, 10}, [&](int i) { out[i + 1000] = i; });
  EXPECT_TRUE(holds(out, [](std::size_t i) { return i - 1000; }));
}

TEST(Spaces, BoundsBeyond32Bits) {
  for (const std::int64_t lo : {INT64_MAX - 1000, INT64_MIN, std::int64_t{INT32_MAX} - 500}) {
    std::vector<std::int64_t> out(1000);
    gpuc::parallel_for(gpuc::range{lo, lo + 1000}, [&](std::int64_t i) { out[i - lo] = i; });
    EXPECT_TRUE(holds(out, [&](std::size_t i) { return lo + i; }));
  }
}

TEST(Spaces, EmptySpacesRunNothing) {
  int runs = 0;
  const auto mark = [&](auto...) { runs = 1; };
  gpuc::parallel_for(-3, mark);
  gpuc::parallel_for(gpuc::range{5, 5}, mark);
  gpuc::parallel_for(gpuc::grid{4, 0}, mark);
  EXPECT_EQ(runs, 0);
}

TEST(Spaces, GridsOfEveryRankAndShape) {
  // The long dimensions are beyond what one CUDA grid has along y or z.
  for (const std::array<int, 4> n : {std::array{1, 1, 1, 1},
                                     {3, 5, 7, 11},
                                     {2, 3, 67, 130},
                                     {70'001, 1, 5, 64},
                                     {300, 301, 4, 33},
                                     {1, 1, 300'007, 33}}) {
    const int total = n[0] * n[1] * n[2] * n[3];
    std::vector<int> out(total);
    gpuc::parallel_for(gpuc::grid{n[0] * n[1] * n[2], n[3]},
                       [&](int j, int i) { out[j * n[3] + i] += j * n[3] + i; });
    gpuc::parallel_for(gpuc::grid{n[0] * n[1], gpuc::range{-2, n[2] - 2}, n[3]},
                       [&](int k, int j, int i) { out[(k * n[2] + j + 2) * n[3] + i] += 1; });
    gpuc::parallel_for(gpuc::grid{gpuc::range{9, n[0] + 9}, n[1], n[2], n[3]},
                       [&](auto l, auto k, auto j, auto i) {
                         out[(((l - 9) * n[1] + k) * n[2] + j) * n[3] + i] += 2;
                       });
    EXPECT_TRUE(holds(out, [](std::size_t i) { return i + 3; })) << n[0] << " " << n[2];
  }
}

TEST(SlowSpaces, MoreThan32BitsOfItems) {
  constexpr std::int64_t items = (std::int64_t{1} << 32) + 12'345;
  std::vector<std::int64_t> seen((items >> 24) + 1);
  gpuc::parallel_for(items, [&](std::int64_t i) {
    if (i % (1 << 24) == 12'344)
      seen[i >> 24] += i;
  });
  EXPECT_TRUE(holds(seen, [](std::size_t k) { return (k << 24) + 12'344; }));
  EXPECT_EQ(gpuc::reduce(items, std::uint64_t{0}, std::plus<>{}, [](std::uint64_t i) { return i; }),
            (items - 1) / 2 * std::uint64_t{items});
}

TEST(Spaces, AnIndexTypeMustHoldTheSpace) {
  std::vector<int> out(300);
  EXPECT_TRUE(failsWith({"spaces_test.cpp:", "signed 8-bit", "[0, 300)"}, [&] {
    gpuc::parallel_for(out.size(), [&](std::int8_t i) { out[i] = 1; });
  }));
  EXPECT_TRUE(failsWith({"wrapped around"}, [&] {
    gpuc::parallel_for(out.size() - 301, [&](std::size_t i) { out[i] = 1; });
  }));
  EXPECT_TRUE(holds(out, [](std::size_t) { return 0; }));
}

} // namespace
