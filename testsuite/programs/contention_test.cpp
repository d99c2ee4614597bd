// Atomics that many items make at few addresses. A GPU combines those in a warp, or in a block's
// own bins if the launch is long enough, so the sizes here lie on both sides of that.
#include "testsuite/support/checks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <random>

namespace {

using Ints = std::vector<int>;

constexpr int many = 70'001;

/// Random, a few busy places, runs of all lengths, alternating, and one place.
std::vector<Ints> patterns(int count, int places) {
  std::mt19937 random(count + places);
  std::vector<Ints> all(5, Ints(count));
  for (int i = 0, run = 0; i < count; ++i) {
    all[0][i] = static_cast<int>(random() % places);
    all[1][i] = random() % 4 != 0 ? static_cast<int>(random() % 3) % places : all[0][i];
    run += random() % (1 + i / 64 % 50) == 0;
    all[2][i] = run % places;
    all[3][i] = i % 2 % places;
    all[4][i] = places - 1;
  }
  return all;
}

template <class T> class Contention : public testing::Test {};
using Numbers = testing::Types<int, std::uint64_t, float, double>;
TYPED_TEST_SUITE(Contention, Numbers, );

TYPED_TEST(Contention, SumsUnderDivergence) {
  using T = TypeParam;
  for (const auto &[count, places] : {std::pair{1, 1},
                                      {33, 7},
                                      {5000, 40},
                                      {many, 1},
                                      {many, 257},
                                      {3 * many, 6000},
                                      {many, 100'000}}) {
    for (const Ints &place : patterns(count, places)) {
      std::vector<T> sums(places, 5), expected = sums;
      const auto item = [&](std::vector<T> &to, int i) {
        if (i % 7 == 3)
          gpuc::atomic_sub(to[place[i]], 1);
        else if (i % 5 != 0)
          gpuc::atomic_add(to[place[i]], static_cast<T>(i % 4));
      };
      gpuc::parallel_for(count, [&](int i) { item(sums, i); });
      for (int i = 0; i < count; ++i)
        item(expected, i);
      ASSERT_EQ(sums, expected) << count << " items, " << places << " places";
    }
  }
}

/// Each item's old value must start a stretch of its own length, and those must leave no gap.
TYPED_TEST(Contention, OldValuesAreThoseOfSomeOrder) {
  using T = TypeParam;
  constexpr int count = 9001, places = 50;
  for (const Ints &place : patterns(count, places)) {
    std::vector<T> ends(places), starts(count);
    gpuc::parallel_for(count, [&](int i) {
      if (i % 11 != 4)
        starts[i] = gpuc::atomic_add(ends[place[i]], static_cast<T>(1 + i % 3));
    });
    Ints order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int i) { return starts[i]; });
    std::vector<T> reached(places);
    for (const int i : order) {
      if (i % 11 == 4)
        continue;
      ASSERT_EQ(starts[i], reached[place[i]]) << "item " << i;
      reached[place[i]] += 1 + i % 3;
    }
    EXPECT_EQ(ends, reached);
  }
}

TEST(Combined, TheOldValueOfAnExtremeShowsWhoImprovedIt) {
  for (const Ints &place : patterns(5000, 9)) {
    std::vector<long> least(9, 1000), gained(9);
    gpuc::parallel_for(place.size(), [&](int i) {
      const long own = 900 - i * 7919 % 1500;
      gpuc::atomic_add(gained[place[i]],
                       std::max(0L, gpuc::atomic_min(least[place[i]], own) - own));
    });
    for (int k = 0; k < 9; ++k)
      EXPECT_EQ(least[k], 1000 - gained[k]);
  }
}

TEST(Combined, LanesLeaveALoopAtDifferentTimes) {
  constexpr int count = 3001;
  Ints next(3), seen(3 * 8 * count), expected(3);
  gpuc::parallel_for(count, [&](int i) {
    for (int k = 0; k < i % 9; ++k) {
      const int list = (i / 16 + k) % 3;
      gpuc::atomic_add(seen[list * 8 * count + gpuc::atomic_add(next[list], 1)], 1);
    }
  });
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < i % 9; ++k)
      ++expected[(i / 16 + k) % 3];
  EXPECT_EQ(next, expected);
  for (int k = 0; k < 3 * 8 * count; ++k)
    ASSERT_EQ(seen[k], k % (8 * count) < next[k / (8 * count)] ? 1 : 0) << k;
}

TEST(Combined, AnItemSeesItsOwnUpdate) {
  const Ints place = patterns(5000, 4)[1];
  std::vector<std::uint64_t> bits(4);
  Ints sees(place.size());
  gpuc::parallel_for(place.size(), [&](int i) {
    gpuc::atomic_or(bits[place[i]], 1UL << i % 64);
    sees[i] = static_cast<int>(gpuc::atomic_load(bits[place[i]]) >> i % 64 & 1);
  });
  EXPECT_EQ(sees, Ints(place.size(), 1));
}

TEST(Combined, InATeamsScratch) {
  for (const Ints &place : patterns(70 * 100, 6)) {
    std::vector<double> sums(6), expected(6);
    gpuc::parallel_teams(100, gpuc::shape<70>{}, [&](auto &team, int part) {
      gpuc::scratch<double, 6> own(team);
      own.fill(team, 0);
      team.each([&](int k) { gpuc::atomic_add(own[place[70 * part + k]], k); });
      team.each([&](int k) { gpuc::atomic_add(sums[k % 6], k < 6 ? own[k] : 0); });
    });
    for (int i = 0; i < 7000; ++i)
      expected[place[i]] += i % 70;
    EXPECT_EQ(sums, expected);
  }
}

struct Cluster {
  int count = 2;
  unsigned all = ~8U, any = 0, parity = 1, lowest = 4000;
  int highest = -9000;
  double sum = 0.5;
  long least = 7;

  bool operator==(const Cluster &) const = default;

  void add(int i) {
    gpuc::atomic_add(count, 1);
    gpuc::atomic_and(all, i | 0x505);
    gpuc::atomic_or(any, i & 0xf0f0);
    gpuc::atomic_xor(parity, i * 2654435761U);
    gpuc::atomic_min(lowest, i + 3);
    gpuc::atomic_max(highest, -i - 1);
    gpuc::atomic_add(sum, 0.25 * i);
    gpuc::atomic_min(least, 500L - i);
  }
};

TEST(Bins, EachFieldHasItsOwnOperation) {
  for (const int places : {3, 100, 5000}) {
    const Ints place = patterns(many, places)[1];
    std::vector<Cluster> clusters(places + 1), expected = clusters;
    Cluster whole, expectedWhole;
    gpuc::parallel_for(many, [&](int i) {
      clusters[place[i]].add(i);
      whole.add(i);
    });
    for (int i = 0; i < many; ++i) {
      expected[place[i]].add(i);
      expectedWhole.add(i);
    }
    EXPECT_EQ(clusters, expected);
    EXPECT_EQ(whole, expectedWhole);
  }
}

TEST(Bins, BytesOverRangesThatNoGroupDivides) {
  std::vector<std::uint8_t> bytes(many), halves(many);
  std::ranges::copy(patterns(many, 256)[0], bytes.begin());
  for (const gpuc::range space : {gpuc::range{0, many}, {5, 20'000}, {16, 16'400}, {31, 50'001}}) {
    std::array<unsigned, 256> bins{}, expected{};
    gpuc::parallel_for(space, [&](int i) {
      gpuc::atomic_add(bins[bytes[i]], 1);
      halves[i] = bytes[i] / 2;
    });
    for (std::int64_t i = space.lo; i < space.hi; ++i) {
      ++expected[bytes[i]];
      ASSERT_EQ(halves[i], bytes[i] / 2);
    }
    EXPECT_EQ(bins, expected);
  }
}

TEST(Bins, EveryItemOfAGridRunsOnce) {
  std::vector<long> sums(61), expected(61);
  const auto item = [](std::vector<long> &to, long a, long b, long c, long d) {
    gpuc::atomic_add(to[(a + b + c + d + 61) % to.size()], a + 3 * b * c + 7 * d);
  };
  const gpuc::range along{-3, 200};
  gpuc::parallel_for(gpuc::grid{3001, along}, [&](int a, int d) { item(sums, a, 0, 0, d); });
  gpuc::parallel_for(gpuc::grid{77, 41, along},
                     [&](int a, int b, int d) { item(sums, a, b, 1, d); });
  gpuc::parallel_for(gpuc::grid{11, 7, 41, along},
                     [&](int a, int b, int c, int d) { item(sums, a, b, c, d); });
  for (int d = -3; d < 200; ++d) {
    for (int k = 0; k < 3001; ++k)
      item(expected, k, 0, 0, d);
    for (int k = 0; k < 77 * 41; ++k) {
      item(expected, k / 41, k % 41, 1, d);
      item(expected, k / 41 / 7, k / 41 % 7, k % 41, d);
    }
  }
  EXPECT_EQ(sums, expected);
}

TEST(Bins, ZerosKeepTheirSigns) {
  std::vector<double> sums{-0.0, -0.0, -0.0, 0.0, 1};
  const std::vector<double> terms{-0.0, 0.0, -0.0, -0.0, NAN};
  gpuc::parallel_for(many, [&](int i) {
    if (i % 5 != 2)
      gpuc::atomic_add(sums[i % 5], terms[i % 5]);
  });
  EXPECT_TRUE(std::signbit(sums[0]) && !std::signbit(sums[1]) && std::signbit(sums[2]));
  EXPECT_TRUE(!std::signbit(sums[3]) && std::isnan(sums[4]));
}

TEST(Bins, TwoNamesForOneBufferAndAPartOfOne) {
  Ints bins(1000, 1);
  const auto count = [](gpuc::view<int> even, gpuc::view<int> odd) {
    gpuc::parallel_for(2 * many, [=](int i) { gpuc::atomic_add((i % 2 ? odd : even)[i % 4], 1); });
  };
  const gpuc::view all(bins);
  count(all, all);
  count(all.subview(gpuc::range{400, 404}), all.subview(gpuc::range{800, 804}));
  EXPECT_EQ(bins[1] + bins[3], many + 2);
  EXPECT_EQ(bins[400] + bins[402] + bins[801] + bins[803], 2 * many + 4);
  EXPECT_EQ(std::accumulate(bins.begin(), bins.end(), 0), 4 * many + 1000);
}

[[gnu::noinline]] void countWithin(int *first, const int *last) {
  gpuc::parallel_for(90'000, [=](int i) {
    if (i % 9 < last - first)
      gpuc::atomic_add(first[i % 9], 1);
  });
}

[[gnu::noinline]] void countIfAsked(int *counts, std::vector<int> &seen) {
  gpuc::parallel_for(seen.size(), [&seen, counts](int i) {
    if (counts)
      gpuc::atomic_add(counts[i % 4], 1);
    seen[i] = counts ? 1 : 2;
  });
}

TEST(Bins, APointerKeepsItsValue) {
  std::vector<int> counts(4), seen(100'000);
  countWithin(counts.data(), counts.data() + 3);
  EXPECT_EQ(counts, (std::vector{10'000, 10'000, 10'000, 0}));
  countIfAsked(nullptr, seen);
  EXPECT_EQ(seen, std::vector(seen.size(), 2));
  countIfAsked(counts.data(), seen);
  EXPECT_EQ(counts[3], 25'000);

  int *second = counts.data() + 1;
  gpuc::parallel_for(seen.size(), [&](int i) {
    gpuc::atomic_add(*second, 1);
    seen[i] = static_cast<int>(std::bit_cast<std::uintptr_t>(second) % 16);
  });
  EXPECT_EQ(seen, std::vector(seen.size(), 4));
}

TEST(Bins, AnAbsentObjectHasNone) {
  struct Statistics {
    double sum = 0;
    long count = 0;
  };
  std::unique_ptr<Statistics> statistics;
  std::vector<int> cells(100'000);
  for (const int round : {1, 2}) {
    gpuc::parallel_for(cells.size(), [&](int i) {
      cells[i] = round;
      if (statistics)
        gpuc::atomic_add(statistics->count, 1);
    });
    EXPECT_EQ(cells, std::vector(cells.size(), round));
    if (!statistics)
      statistics = std::make_unique<Statistics>();
  }
  EXPECT_EQ(statistics->count, 100'000);
}

TEST(Bins, AnIndexOutOfBoundsIsStillAnError) {
  Ints place = patterns(many, 256)[0], bins(256);
  const auto count = [&] {
    gpuc::parallel_for(many, [&](int i) { gpuc::atomic_add(bins[place[i]], 1); });
  };
  place[4321] = 256;
  EXPECT_THROW(count(), gpuc::error);
  place[4321] = 255;
  bins.assign(256, 0);
  count();
  EXPECT_EQ(std::accumulate(bins.begin(), bins.end(), 0), many);
}

} // namespace
