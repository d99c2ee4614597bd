// The ways out of the race rule: `indices`, `region`, the atomics and `assume_disjoint`.
#include "testsuite/support/checks.h"

#include <cmath>
#include <random>
#include <span>

namespace {

using Ints = std::vector<int>;

class Mesh {
public:
  explicit Mesh(int count) : cells(2 * count) {}
  int &density(std::size_t cell) { return cells[2 * cell]; }
  int &energy(std::size_t cell) { return cells[2 * cell + 1]; }

  Ints cells;
};

TEST(Indices, WritesThroughAccessors) {
  Mesh mesh(5);
  const gpuc::indices hot(std::vector<short>{4, 0, 3});
  gpuc::parallel_for(hot, [&](int cell) { mesh.energy(cell) = mesh.density(cell) = cell + 1; });
  gpuc::parallel_for(gpuc::indices{3}, [&](auto cell) { mesh.energy(cell) *= 10; });
  EXPECT_EQ(mesh.cells, (Ints{1, 1, 0, 0, 0, 0, 4, 40, 5, 5}));
}

TEST(Indices, ThePositionAndTheValueAreBothTheItemsOwn) {
  Ints cells = counting(2000, 0);
  Ints packed(3);
  const gpuc::indices halo{1998, -1, 7};
  const gpuc::resident keep{halo};
  gpuc::parallel_for(
      halo, [&](std::size_t k, int cell) { packed[k] = std::exchange(cells[cell + 1], -1); });
  EXPECT_EQ(packed, (Ints{1999, 0, 8}));
  EXPECT_EQ(gpuc::reduce(halo, 0L, std::plus<>{}, [](long k, long cell) { return k * cell; }), 13);
  EXPECT_EQ(gpuc::reduce(gpuc::indices(), 5, std::plus<>{}, [](int cell) { return cell; }), 5);
}

TEST(Indices, NeighboursThatAreNotListed) {
  Ints cells = counting(40, 0);
  const auto reflect = [&](const gpuc::indices &list) {
    gpuc::parallel_for(list, [&](int cell) { cells[cell] = -cells[cell + 1]; });
  };
  reflect({30, 0, 10});
  EXPECT_EQ(cells[10], -11);
  EXPECT_TRUE(failsWith({"data race", "'cells'"}, [&] { reflect({4, 5}); }));
  EXPECT_TRUE(failsWith({"index 40 is out of bounds"}, [&] { reflect({1, 39}); }));
}

TEST(Indices, DuplicatesAndNarrowTypesAreRefused) {
  EXPECT_TRUE(failsWith({"the value 3 is at both positions 0 and 2"},
                        [] { return gpuc::indices{3, 1, 3}; }));
  EXPECT_TRUE(failsWith({"the value 1 is at both positions 1 and 3"},
                        [] { return gpuc::indices{0, 1, 1L << 40, 1}; }));
  EXPECT_TRUE(failsWith({"position 1", "wrapped around"},
                        [] { return gpuc::indices(std::vector<std::size_t>{0, ~0UL}); }));
  EXPECT_TRUE(failsWith({"cannot hold the range [-1, 3)"},
                        [] { gpuc::parallel_for(gpuc::indices{2, -1}, [](unsigned) {}); }));
}

TEST(Region, Chunks) {
  Ints cells = counting(10, 0);
  const gpuc::region parts(cells, gpuc::chunks(4));
  gpuc::parallel_for(parts.size(), [&](int i) { std::reverse(parts[i].begin(), parts[i].end()); });
  EXPECT_EQ(cells, (Ints{3, 2, 1, 0, 7, 6, 5, 4, 9, 8}));
  EXPECT_TRUE(failsWith({"index 2 is out of bounds of the item's part of 'parts', whose size is 2"},
                        [&] { gpuc::parallel_for(3, [&](int i) { parts[i][2] = 0; }); }));
  EXPECT_TRUE(failsWith({"part 3 is out of bounds"},
                        [&] { gpuc::parallel_for(4, [&](int i) { parts[i][0] = 0; }); }));
}

TEST(Region, SegmentsAreSortedEachByItsItem) {
  std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
  Ints cells = counting(300, 0);
  std::ranges::shuffle(cells, random);
  const Ints offsets{0, 5, 5, 130, 290};
  Ints expected = cells;
  for (std::size_t k = 0; k + 1 < offsets.size(); ++k)
    std::sort(expected.begin() + offsets[k], expected.begin() + offsets[k + 1]);
  {
    const gpuc::region rows(cells, gpuc::segments(offsets));
    const gpuc::resident keep{rows};
    gpuc::parallel_for(rows.size(), [&](std::size_t i) {
      const gpuc::view<int> row = rows[i];
      std::sort(row.begin(), row.end());
    });
  }
  EXPECT_EQ(cells, expected);
}

TEST(Region, AHistogramForEachItem) {
  Ints bins(8);
  Ints data{0, 3, 3, 1, 2, 2};
  const gpuc::region own(bins, gpuc::chunks(4));
  const auto count = [&] {
    gpuc::parallel_for(gpuc::indices{1, 0}, [&](int i) {
      for (int k = 0; k < 3; ++k)
        ++own[i][data[3 * i + k]];
    });
  };
  count();
  EXPECT_EQ(bins, (Ints{1, 0, 0, 2, 0, 1, 2, 0}));
  data[0] = 4;
  EXPECT_TRUE(failsWith({"index 4 is out of bounds of the item's part"}, count));
}

TEST(Region, Tiles) {
  Ints cells(5 * 7);
  const gpuc::region blocks(gpuc::view(cells, 5, 7), gpuc::tiles(2, 3));
  const auto fill = [&](std::size_t extra) {
    gpuc::parallel_for(blocks.space(), [&](int j, int i) {
      const auto tile = blocks(j, i);
      for (std::size_t y = 0; y < tile.extent(0); ++y)
        for (std::size_t x = 0; x < tile.extent(1) + (y + 1 < tile.extent(0) ? extra : 0); ++x)
          tile(y, x) = 10 * j + i;
    });
  };
  fill(0);
  EXPECT_TRUE(holds(cells, [](int k) { return 10 * (k / 7 / 2) + k % 7 / 3; }));
  EXPECT_TRUE(
      failsWith({"out of bounds of dimension 1 of the item's part of 'blocks'"}, [&] { fill(1); }));
}

TEST(Region, ATilesElementAsALoopsBound) {
  Ints cells{2, 0, 1, 0, 5, 6, 7, 8};
  const gpuc::region blocks(gpuc::view(cells, 2, 4), gpuc::tiles(2, 2));
  EXPECT_EQ(gpuc::reduce(blocks.space(), 0, std::plus<>{},
                         [&](int j, int i) {
                           const auto tile = blocks(j, i);
                           int sum = 0;
                           for (int k = 0; k < tile(0, 0); ++k)
                             sum += tile(1, k);
                           return sum;
                         }),
            18);
}

TEST(Region, AStrategyIsVerifiedByEnumeration) {
  Ints cells(10);
  const auto triangle = [](int extra) {
    return gpuc::parts(4, [extra](std::int64_t i) {
      const std::int64_t row = 3 - i;
      return gpuc::range{row * (row + 1) / 2, (row + 1) * (row + 2) / 2 + (row < 3 ? extra : 0)};
    });
  };
  const gpuc::region rows(cells, triangle(0));
  gpuc::parallel_for(rows.size(), [&](int i) {
    for (int &cell : rows[i])
      cell = i;
  });
  EXPECT_EQ(cells, (Ints{3, 2, 2, 1, 1, 1, 0, 0, 0, 0}));
  EXPECT_TRUE(failsWith({"part 3, [0, 2), and part 2, [1, 4), both hold element 1"},
                        [&] { return gpuc::region(cells, triangle(1)); }));
  EXPECT_TRUE(failsWith({"part 1, [4, 11), lies outside the 10 elements"},
                        [&] { return gpuc::region(cells, gpuc::segments(Ints{0, 4, 11})); }));
  EXPECT_TRUE(failsWith({"part 1, [4, 3), ends before it begins"},
                        [&] { return gpuc::region(cells, gpuc::segments(Ints{0, 4, 3})); }));
}

TEST(Region, OtherWaysToItsDataAreRaces) {
  Ints cells(600);
  const gpuc::region pairs(cells, gpuc::chunks(2));
  EXPECT_TRUE(failsWith({"data race on 'pairs', which overlaps 'cells'"},
                        [&] { gpuc::parallel_for(9, [&](int i) { pairs[i][0] = cells[i]; }); }));
  EXPECT_TRUE(failsWith({"data race", "all of the item's own indices"}, [&] {
    gpuc::parallel_for(gpuc::grid{9, 2}, [&](int j, int i) { pairs[j][i] = 1; });
  }));
  EXPECT_TRUE(failsWith({"data race", "takes part"}, [&] {
    gpuc::parallel_for(pairs.size(),
                       [&](std::size_t i) { pairs[static_cast<std::uint8_t>(i)][0] = 1; });
  }));
}

template <class T> struct Atomics : testing::Test {};
using Numbers = testing::Types<short, int, unsigned, std::int64_t, std::uint64_t, float, double>;
TYPED_TEST_SUITE(Atomics, Numbers, );

TYPED_TEST(Atomics, AHistogramWithItsExtremes) {
  using T = TypeParam;
  const Ints data = counting(10'000, 0);
  const int lowest = std::is_signed_v<T> ? -5000 : 0;
  std::vector<T> bins(7);
  std::array<T, 3> results{100, 100, 20'000};
  gpuc::parallel_for(data.size(), [&](int i) {
    gpuc::atomic_add(bins[data[i] % 7], 2);
    const int value = data[i] + lowest;
    gpuc::atomic_min(results[0], static_cast<T>(value));
    gpuc::atomic_max(results[1], static_cast<T>(value));
    gpuc::atomic_sub(results[2], 1);
  });
  EXPECT_TRUE(holds(bins, [](int k) { return k < 4 ? 2858 : 2856; }));
  EXPECT_EQ(results, (std::array<T, 3>{T(lowest), T(lowest + 9999), 10'000}));
}

TYPED_TEST(Atomics, OneItemWins) {
  TypeParam owner = 0;
  TypeParam latest = 0;
  const int winners = gpuc::reduce(1000, 0, std::plus<>{}, [&](int i) {
    const bool wins = gpuc::atomic_compare_exchange(owner, 0, i + 1) == 0;
    const bool isFirst = gpuc::atomic_exchange(latest, 1) == 0;
    gpuc::atomic_store(latest, 2);
    return (wins ? 1 : 0) + (isFirst ? 10 : 0) + (gpuc::atomic_load(owner) == 0 ? 100 : 0);
  });
  EXPECT_EQ(winners, 11);
  EXPECT_EQ(latest, 2);
}

TEST(AtomicBits, AndOrXor) {
  std::array<unsigned, 3> words{~0U, 0, 0};
  gpuc::parallel_for(9, [&](int i) {
    gpuc::atomic_and(words[0], ~(1U << i));
    gpuc::atomic_or(words[1], 1U << i);
    gpuc::atomic_xor(words[2], 5);
  });
  EXPECT_EQ(words, (std::array{~511U, 511U, 5U}));
}

TEST(AtomicExtremes, SignsZerosAndNaN) {
  const std::vector<double> data{-3, NAN, -0.0, -INFINITY, -NAN, 0.0};
  std::vector<double> most(data.size() + 1, -4);
  std::vector<double> least(data.size() + 1, 4);
  gpuc::parallel_for(data.size(), [&](std::size_t i) {
    for (std::size_t count = i + 1; count <= data.size(); ++count) {
      gpuc::atomic_max(most[count], data[i]);
      gpuc::atomic_min(least[count], data[i]);
    }
  });
  EXPECT_EQ(most, (std::vector<double>{-4, -3, -3, 0, 0, 0, 0}));
  EXPECT_TRUE(std::signbit(most[5]) && !std::signbit(most[6]));
  EXPECT_EQ(least, (std::vector<double>{4, -3, -3, -3, -INFINITY, -INFINITY, -INFINITY}));
}

TEST(AssumeDisjoint, ScattersAndKeepsItsBounds) {
  Ints cells(4);
  Ints order{2, 0, 3, 1};
  const auto out = gpuc::assume_disjoint(cells);
  gpuc::parallel_for(4, [&, part = out.subview(gpuc::all)](int i) { part[order[i]] = i; });
  EXPECT_EQ(cells, (Ints{1, 3, 0, 2}));
  const auto scatter = [&] {
    gpuc::parallel_for(4, [&](int i) { gpuc::assume_disjoint(cells)[order[i]] += 10; });
  };
  scatter();
  EXPECT_EQ(cells, (Ints{11, 13, 10, 12}));
  EXPECT_TRUE(failsWith({"cannot prove", "'out', which overlaps 'cells'"},
                        [&] { gpuc::parallel_for(4, [&](int i) { out[order[i]] = cells[i]; }); }));
  order[1] = 4;
  EXPECT_TRUE(failsWith({"index 4 is out of bounds of", "'cells'"}, scatter));
}

} // namespace
