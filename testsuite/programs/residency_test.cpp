// `resident` and `view`.
#include "testsuite/support/checks.h"

#include <random>
#include <span>

namespace {

void addTo(std::span<int> cells, int amount) {
  gpuc::parallel_for(cells.size(), [=](std::size_t i) { cells[i] += amount; });
}

long sumOf(std::span<const int> cells) {
  return gpuc::reduce(cells.size(), 0L, std::plus<>{}, [=](std::size_t i) { return cells[i]; });
}

int sumOfACopy(const std::vector<int> &cells) {
  return gpuc::reduce(cells.size(), 0, std::plus<>{}, [cells](int i) { return cells[i]; });
}

TEST(Resident, SwappedVectorsComeBackAtTheEnd) {
  std::vector<int> now(1000, 1);
  std::vector<int> next(1000);
  {
    const gpuc::resident keep{now, next};
    for (int step = 0; step < 5; ++step) {
      gpuc::parallel_for(now.size(), [&](int i) { next[i] = 2 * now[i]; });
      std::swap(now, next);
    }
  }
  EXPECT_EQ(now, std::vector(1000, 32));
  EXPECT_EQ(next, std::vector(1000, 16));
}

TEST(Resident, AValueWithinResidentDataIsCurrent) {
  std::vector<int> cells(10, 1);
  const int &first = cells[0];
  const gpuc::resident keep{cells};
  addTo(cells, 4);
  EXPECT_EQ(gpuc::reduce(2, 0, std::plus<>{}, [&](int) { return first; }), 10);
}

/// A launch that is like the last one skips its preparation, and must notice each difference.
TEST(Resident, ARepeatedLaunchSeesWhatHasChanged) {
  std::vector<int> cells(10);
  const gpuc::resident keep{cells};
  int expected = 0;
  for (int round = 0; round < 40; ++round) {
    const int amount = round / 4 % 2;
    if (round % 9 == 8)
      keep.write(cells)[0] = expected = round;
    addTo(std::span(cells).first(round % 14 == 13 ? 0 : 10), amount);
    expected += round % 14 == 13 ? 0 : amount;
    if (round % 11 != 10)
      continue;
    const auto lent = keep.read(cells);
    EXPECT_EQ(lent[0], expected) << round;
    EXPECT_TRUE(failsWith({"accessor"}, [&] { addTo(cells, amount); }));
  }
  EXPECT_EQ(keep.read(cells)[0], expected);
}

TEST(Resident, AnArrayWithinAnObject) {
  struct alignas(16) State {
    int steps = 0;
    std::array<int, 7> cells{};
  } state;
  {
    const gpuc::resident keep{state.cells};
    for (int step = 0; step < 2; ++step) {
      addTo(state.cells, 1);
      gpuc::parallel_for(7, [&](int i) {
        state.cells[i] *= 3;
        if (i == 0)
          ++state.steps;
      });
    }
  }
  EXPECT_EQ(state.steps, 2);
  EXPECT_TRUE(holds(state.cells, [](std::size_t) { return 12; }));
}

TEST(Resident, TheHostMayWriteTheGapsOfAView) {
  std::vector<int> cells(20);
  const auto column = gpuc::view(cells, 4, 5).subview(gpuc::all, 2);
  const gpuc::resident keep{column};
  for (int step = 0; step < 3; ++step) {
    gpuc::parallel_for(4, [=](int j) { column[j] += 2; });
    ++cells[5];
  }
  EXPECT_TRUE(holds(cells, [](int k) { return k % 5 == 2 ? 6 : k == 5 ? 3 : 0; }));
}

TEST(Resident, OnlyALivingAccessorStopsALaunch) {
  std::vector<int> cells(10);
  std::vector<int> table(10);
  const gpuc::resident keep{cells, std::as_const(table)};
  addTo(table, 1);
  EXPECT_EQ(table, std::vector(10, 1));
  const auto lent = keep.read(cells);
  EXPECT_TRUE(failsWith({"'cells'", "accessor"}, [&] { addTo(cells, 1); }));
  EXPECT_EQ(sumOf(cells), 0);
}

TEST(Resident, ACaptureByCopyNeverGivesOldValues) {
  for (const int size : {10, 10'000}) {
    std::vector<int> cells(size, 1);
    const gpuc::resident keep{cells};
    EXPECT_EQ(sumOfACopy(cells), size);
    addTo(cells, 1);
    EXPECT_EQ(sumOfACopy(cells), 2 * size);
  }
}

/// Claims, launches and accessors on random overlapping parts, against a plain vector.
TEST(Resident, RandomProgramsAgreeWithAModel) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> cells = counting(64, 0);
    std::vector<int> model = cells;
    std::array<std::optional<gpuc::resident>, 3> claims;
    const gpuc::resident access;
    for (int step = 0; step < 60; ++step) {
      const std::size_t first = random() % 64;
      const std::size_t count = random() % (65 - first);
      const std::span<int> part = std::span(cells).subspan(first, count);
      const std::span<int> expected = std::span(model).subspan(first, count);
      const unsigned action = random() % 8;
      if (action == 0) {
        claims[random() % 3].reset();
      } else if (action == 1) {
        claims[random() % 3].emplace(part);
      } else if (action == 2) {
        ASSERT_TRUE(std::ranges::equal(access.read(part), expected)) << seed;
      } else if (action == 3) {
        std::ranges::fill(access.overwrite(part), step);
        std::ranges::fill(expected, step);
      } else if (action == 4) {
        std::ranges::reverse(access.write(part));
        std::ranges::reverse(expected);
      } else if (action == 5) {
        gpuc::parallel_for(count, [=](int i) { part[i] = i - step; });
        std::iota(expected.begin(), expected.end(), -step);
      } else {
        addTo(part, step);
        std::ranges::for_each(expected, [&](int &cell) { cell += step; });
        ASSERT_EQ(sumOf(part), std::accumulate(expected.begin(), expected.end(), 0L)) << seed;
      }
    }
    for (std::optional<gpuc::resident> &claim : claims)
      claim.reset();
    ASSERT_EQ(cells, model) << seed;
  }
}

TEST(UnsanitizableResident, AFullDeviceIsAnErrorWithSizes) {
  if (gpuc::device_name() == "cpu")
    GTEST_SKIP() << "nothing is allocated on a device that works in place";
  // It lies beyond all that the process has, and is never touched.
  const gpuc::view<int> huge(reinterpret_cast<int *>(1ULL << 48), std::int64_t{1} << 46);
  EXPECT_TRUE(
      failsWith({"residency_test.cpp:", "out of memory", "'huge' needs 281474976710656 bytes"},
                [&] { gpuc::parallel_for(huge.size(), [=](long i) { huge[i] = 1; }); }));
  std::vector<int> cells(3);
  addTo(cells, 2);
  EXPECT_EQ(sumOf(cells), 6);
}

TEST(UnsanitizableResident, AGlobalOutlivesTheGpusDriver) {
  static std::vector<int> cells(1000, 1);
  const auto exitWithResidentData = [] {
    // It is older than the first launch, so it runs after the driver has shut down.
    std::atexit([] {
      addTo(cells, 1);
      std::fprintf(stderr, "sum %ld", sumOf(cells));
    });
    const gpuc::resident keep{cells};
    addTo(cells, 1);
    std::exit(0);
  };
  EXPECT_EXIT(exitWithResidentData(), testing::ExitedWithCode(0), "^sum 3000$");
}

TEST(View, LayoutsAndLowerBounds) {
  std::vector<int> byRows(12);
  std::vector<int> byColumns(12);
  const gpuc::view rows(byRows, gpuc::range{-1, 2}, 4);
  const gpuc::view columns(byColumns, gpuc::column_major, 3, 4);
  gpuc::parallel_for(gpuc::grid{3, 4},
                     [=](int j, int i) { columns(j, i) = rows(j - 1, i) = 4 * j + i; });
  EXPECT_EQ(byRows, counting(12, 0));
  EXPECT_TRUE(holds(byColumns, [](std::size_t k) { return 4 * (k % 3) + k / 3; }));
}

TEST(View, EveryLowerBoundOfOneDimension) {
  for (int lo = -5; lo <= 5; ++lo) {
    std::vector<float> cells = counting(100, 0.0F);
    const gpuc::view line(cells, gpuc::range{lo, lo + 100});
    gpuc::parallel_for(line.bounds(0), [=](int i) { line(i) -= static_cast<float>(i); });
    EXPECT_EQ(cells, std::vector<float>(100, -lo)) << lo;
  }
}

TEST(View, SubviewsKeepTheirGaps) {
  std::vector<int> cells(20, -1);
  const gpuc::view all(cells, 4, 5);
  const auto column = all.subview(gpuc::all, 2);
  gpuc::parallel_for(4, [=](int j) { column[j] = j; });
  EXPECT_TRUE(holds(cells, [](int k) { return k % 5 == 2 ? k / 5 : -1; }));

  gpuc::parallel_for(4, [=](int j) {
    for (int &cell : all.subview(j, gpuc::range{0, 2}))
      cell = 9;
  });
  EXPECT_TRUE(holds(cells, [](int k) { return k % 5 < 2 ? 9 : k % 5 == 2 ? k / 5 : -1; }));
  EXPECT_TRUE(failsWith({"the subview [4, 5) lies outside"}, [&] {
    gpuc::parallel_for(5, [=](int j) { all.subview(j, gpuc::all)[0] = 0; });
  }));
}

TEST(View, ExtentsMustFitTheContainer) {
  std::vector<int> cells(10);
  EXPECT_TRUE(failsWith({"need 12 elements", "has 10"}, [&] { return gpuc::view(cells, 3, 4); }));
}

} // namespace
