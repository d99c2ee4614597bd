#include "testsuite/support/seeded.h"

#include <cmath>

namespace {

TEST(Operators, GiveSeveralResultsAtOnce) {
  const auto x =
      seeded(300'001, [](std::uint64_t bits) { return static_cast<int>(bits % 20'001) - 9000; });
  const auto [lowest, highest, sum] =
      gpuc::reduce(x.size(), std::tuple{gpuc::located<int>(), -99'999, std::int64_t{5}},
                   gpuc::elementwise{gpuc::minimum(), gpuc::maximum(), std::plus<>()},
                   [&](std::size_t i) { return std::tuple{gpuc::located(x[i], i), x[i], x[i]}; });
  EXPECT_EQ(lowest.index, std::ranges::min_element(x) - x.begin());
  EXPECT_EQ(lowest.value, std::ranges::min(x));
  EXPECT_EQ(highest, std::ranges::max(x));
  EXPECT_EQ(sum, std::accumulate(x.begin(), x.end(), std::int64_t{5}));
}

TEST(Operators, LocateTheFirstExtremeThatIsANumber) {
  const auto greatest = [](const std::vector<double> &x) {
    return gpuc::reduce(x.size(), gpuc::located<double>(), gpuc::maximum(),
                        [&](std::size_t i) { return gpuc::located(x[i], i); });
  };
  for (const std::size_t n : {40, 3000, 300'001}) {
    auto x = seeded(n, [](std::uint64_t bits) { return -1.0 - static_cast<double>(bits % 5); });
    x[0] = x[n / 2] = x[n - 1] = NAN;
    EXPECT_EQ(greatest(x).index, std::ranges::find(x, -1.0) - x.begin());
  }
  EXPECT_EQ(greatest({-INFINITY, -INFINITY}).index, 0);
  EXPECT_EQ(greatest({-1, -0.0, 0.0}).index, 1);
  EXPECT_EQ(greatest({NAN, NAN, NAN}).index, 0);
  EXPECT_FALSE(greatest({}).found());
}

TEST(Operators, Commute) {
  for (const auto &[a, b] : {std::pair(0.0, -0.0), std::pair(-0.0, 0.0)}) {
    EXPECT_TRUE(std::signbit(gpuc::minimum()(a, b)));
    EXPECT_FALSE(std::signbit(gpuc::maximum()(a, b)));
  }
  for (const auto &[a, b] : {std::pair(NAN, 2.0F), std::pair(2.0F, NAN)}) {
    EXPECT_EQ(gpuc::minimum()(a, b), 2);
    EXPECT_EQ(gpuc::maximum()(a, b), 2);
  }
}

template <int... Extent, class... Index> int numberIn(gpuc::shape<Extent...>, Index... index) {
  int number = 0;
  ((number = number * Extent + index), ...);
  return number;
}

template <int... Extent> void combineInTeams(gpuc::shape<Extent...> shape) {
  constexpr int size = (Extent * ...), teams = 5;
  const auto in = seeded<Affine>(teams * size);
  auto inclusive = in, exclusive = in, totals = seeded<Affine>(3 * teams);
  const Affine init(7, 11);
  gpuc::parallel_teams(teams, shape, [&](auto team, int t) {
    const auto place = [&](auto... index) { return t * size + numberIn(shape, index...); };
    gpuc::per_item<Affine> one(team), other(team);
    team.each([&](auto... index) { *one = *other = in[place(index...)]; });
    totals[3 * t] =
        gpuc::reduce(team, init, Compose(), [&](auto... index) { return in[place(index...)]; });
    totals[3 * t + 1] = gpuc::inclusive_scan(team, one, Compose());
    totals[3 * t + 2] = gpuc::exclusive_scan(team, other, init, Compose());
    team.each([&](auto... index) {
      inclusive[place(index...)] = *one;
      exclusive[place(index...)] = *other;
    });
  });

  auto wantedInclusive = in, wantedExclusive = in;
  std::vector<Affine> wantedTotals;
  for (int first = 0; first < teams * size; first += size) {
    const auto begin = in.begin() + first, end = begin + size;
    std::partial_sum(begin, end, wantedInclusive.begin() + first, Compose());
    std::exclusive_scan(begin, end, wantedExclusive.begin() + first, init, Compose());
    const Affine all = wantedInclusive[first + size - 1];
    wantedTotals.insert(wantedTotals.end(), {Compose()(init, all), all, Compose()(init, all)});
  }
  EXPECT_TRUE(same(inclusive, wantedInclusive));
  EXPECT_TRUE(same(exclusive, wantedExclusive));
  EXPECT_TRUE(same(totals, wantedTotals));
}

TEST(Collectives, KeepTheItemsOrderInTeamsOfAnyShape) {
  combineInTeams(gpuc::shape<1>());
  combineInTeams(gpuc::shape<3, 5, 7>());
  combineInTeams(gpuc::shape<1024>());
}

TEST(Collectives, RunInALoopThatTheirResultsSteer) {
  const auto starts = counting<std::int16_t>(4 * 96, 1);
  std::vector<int> rounds(4);
  gpuc::parallel_teams(4, gpuc::shape<96>(), [&](auto team, int t) {
    gpuc::per_item<std::int16_t> value(team);
    team.each([&](int x) { *value = starts[96 * t + x]; });
    int count = 0;
    for (; gpuc::reduce(team, std::int16_t{0}, gpuc::maximum(), [&] { return *value; }) > 0;
         ++count)
      team.each([&] { *value /= 2; });
    rounds[t] = count;
  });
  EXPECT_EQ(rounds, (std::vector{7, 8, 9, 9}));
}

} // namespace
