// Long runs of small launches, each of which depends on the last: what lets one start early, the
// waits that watch memory, and the verdicts that serve a whole series.
#include "testsuite/support/checks.h"

#include <random>
#include <thread>

namespace {

void stepInPlace(std::vector<int> &cells) {
  gpuc::parallel_for(cells.size(), [&](int i) { ++cells[i]; });
}

/// Each item reads what distant threads of the last kernel have written.
void countMisfits(const std::vector<int> &cells, int wanted, std::vector<int> &misfits) {
  const int n = static_cast<int>(cells.size());
  gpuc::parallel_for(n, [&](int i) { misfits[i] += cells[n - 1 - i] != wanted ? 1 : 0; });
}

void setRow(std::vector<int> &grid, int width, int row) {
  gpuc::parallel_for(width, [&](int i) { grid[row * width + i] += row + i; });
}

TEST(Sequence, EachKernelSeesAllThatTheLastHasWritten) {
  for (const int n : {100, onGpu() ? 1 << 20 : 5000}) {
    std::vector<int> cells(n), misfits(n);
    {
      const gpuc::resident keep{cells, misfits};
      for (int step = 1; step <= (onGpu() ? 5000 : 50); ++step) {
        stepInPlace(cells);
        countMisfits(cells, step, misfits);
      }
    }
    EXPECT_EQ(misfits, std::vector(n, 0));
  }
}

TEST(Sequence, CopiesKeepTheirPlacesBetweenKernels) {
  for (const int n : {4, 5000, 50000}) {
    std::vector<int> cells(n), misfits(n);
    const gpuc::resident keep{cells, misfits};
    for (int step = 1; step <= (onGpu() ? 1000 : 20); ++step) {
      std::ranges::fill(keep.overwrite(cells), 7 * step);
      countMisfits(cells, 7 * step, misfits);
      stepInPlace(cells);
      if (step % 4 == 0)
        ASSERT_EQ(std::ranges::count(keep.read(cells), 7 * step + 1), n);
    }
    EXPECT_EQ(std::ranges::count(keep.read(misfits), 0), n);
  }
}

TEST(Sequence, AReductionHasWrittenAllWhenItReturns) {
  const int n = onGpu() ? 300'000 : 3000;
  std::vector<int> cells(n);
  const gpuc::resident keep{cells};
  for (int step = 1; step <= (onGpu() ? 1000 : 20); ++step) {
    const int count = step % 2 == 0 ? n : 10;
    ASSERT_EQ(gpuc::reduce(count, 0L, std::plus<>{}, [&](int i) { return cells[i] = step; }),
              long{count} * step);
    if (step % 10 == 0)
      std::jthread([&] { EXPECT_EQ(std::ranges::count(keep.read(cells), step), n); }).join();
  }
}

TEST(Sequence, ATemporaryBufferPassesItsMemoryOn) {
  constexpr int n = 20000;
  gpuc::buffer<long> totals(n);
  for (int step = 1; step <= 200; ++step) {
    gpuc::buffer<int> temporary(n + step % 3 * 5000, gpuc::uninitialized);
    gpuc::parallel_for(n, [&](int i) { temporary[i] = step; });
    gpuc::parallel_for(n, [&](int i) { totals[i] += temporary[n - 1 - i]; });
  }
  EXPECT_EQ(std::ranges::count(totals.read(), 200 * 201 / 2), n);
}

TEST(Sequence, ManyDifferentLaunchesRepeat) {
  std::vector<std::vector<int>> all(300, std::vector<int>(5));
  std::vector<std::unique_ptr<gpuc::resident>> claims;
  claims.reserve(all.size());
  for (std::vector<int> &each : all)
    claims.push_back(std::make_unique<gpuc::resident>(each));
  for (const std::size_t count : {20, 20, 20, 300, 300, 300, 20})
    for (std::size_t k = 0; k < count; ++k)
      stepInPlace(all[k]);
  claims.clear();
  for (std::size_t k = 0; k < all.size(); ++k)
    EXPECT_EQ(all[k], std::vector(5, k < 20 ? 7 : 3)) << k;
}

TEST(Series, ShortestPathsAreThoseOfTheHost) {
  constexpr int n = 150;
  std::vector<int> paths(std::size_t{n} * n), next(paths.size());
  for (std::size_t at = 0; at < paths.size(); ++at)
    paths[at] = 1 + static_cast<int>(at * at % 1009);
  std::vector<int> wanted = paths;
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j)
        wanted[i * n + j] = std::min(wanted[i * n + j], wanted[i * n + k] + wanted[k * n + j]);
  for (int k = 0; k < n; ++k) {
    gpuc::parallel_for(gpuc::grid{n, n}, [&](int i, int j) {
      next[i * n + j] = std::min(paths[i * n + j], paths[i * n + k] + paths[k * n + j]);
    });
    std::swap(paths, next);
  }
  EXPECT_EQ(paths, wanted);
}

TEST(Series, AShrinkingSpaceRunsItsOwnItems) {
  constexpr int n = 120;
  std::vector<unsigned> a = counting<unsigned>(std::size_t{n} * n), wanted = a;
  for (int k = 0; k < n - 1; ++k) {
    const gpuc::range rest{k + 1, n};
    gpuc::parallel_for(gpuc::grid{rest, rest},
                       [&](int i, int j) { a[i * n + j] -= a[i * n + k] * a[k * n + j] + 1; });
  }
  for (int k = 0; k < n - 1; ++k)
    for (int i = k + 1; i < n; ++i)
      for (int j = k + 1; j < n; ++j)
        wanted[i * n + j] -= wanted[i * n + k] * wanted[k * n + j] + 1;
  EXPECT_EQ(a, wanted);
}

TEST(Series, RowsKeepTheirValuesAtAnyAlignment) {
  for (const int width : {32, 33, 34}) {
    std::vector<int> grid(static_cast<std::size_t>(200) * width);
    {
      const gpuc::resident keep{grid};
      stepInPlace(grid);
      for (int row = 0; row < 200; ++row)
        setRow(grid, width, row);
      for (int row = 199; row >= 0; --row)
        setRow(grid, width, row);
    }
    EXPECT_TRUE(holds(grid, [&](std::size_t at) { return 1 + 2 * (at / width + at % width); }));
  }
}

TEST(Series, TheHostMayWriteWhatIsSentAhead) {
  std::vector<int> source(300), totals(8);
  for (int step = 0; step < 300; ++step) {
    source[step] = step;
    gpuc::parallel_for(totals.size(), [&](int i) { totals[i] += source[step]; });
  }
  EXPECT_EQ(totals, std::vector(8, 299 * 300 / 2));
}

TEST(Series, TheFirstLaunchOutOfBoundsIsRefused) {
  for (const int rows : {24, 25, 72, 73, 100, 329}) {
    std::vector<int> grid(static_cast<std::size_t>(rows) * 16);
    const gpuc::resident keep{grid};
    stepInPlace(grid);
    int row = 0;
    EXPECT_TRUE(failsWith({"out of bounds"}, [&] {
      for (;; ++row)
        setRow(grid, 16, row);
    }));
    EXPECT_EQ(row, rows);
  }
}

TEST(Series, TheFirstLaunchWithARaceIsRefused) {
  std::vector<int> cells(1000);
  const gpuc::resident keep{cells};
  stepInPlace(cells);
  for (const bool movesSpace : {false, true}) {
    int k = 0;
    EXPECT_TRUE(failsWith({"data race"}, [&] {
      for (; k < 900; ++k) {
        const int count = movesSpace ? 10 + k : 10;
        const int distance = movesSpace ? 210 : 210 - k;
        gpuc::parallel_for(count, [&](int i) { cells[i] = cells[i + distance]; });
      }
    }));
    EXPECT_EQ(k, 201);
  }
}

/// An integer that goes up in even steps.
struct Line {
  int first, step;
  [[nodiscard]] int at(int k) const { return first + k * step; }
};

void shift(std::vector<int> &cells, gpuc::range items, int stride, int to, int from) {
  gpuc::parallel_for(items, [&](int i) { cells[stride * i + to] = cells[i + from] + 1; });
}

/// Does the same on the host, unless an access is out of bounds or two items race.
bool shiftIfSafe(std::vector<int> &cells, int lo, int hi, int stride, int to, int from) {
  const int n = static_cast<int>(cells.size());
  for (int i = lo; i < hi; ++i) {
    const int written = stride * i + to, reader = written - from;
    if (std::min(written, i + from) < 0 || std::max(written, i + from) >= n ||
        (reader != i && reader >= lo && reader < hi))
      return false;
  }
  for (int i = lo; i < hi; ++i)
    cells[stride * i + to] = cells[i + from] + 1;
  return true;
}

TEST(Series, RandomOnesAreJudgedAsTheirSingleLaunchesAre) {
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
  const auto between = [&](int lo, int hi) {
    return std::uniform_int_distribution(lo, hi)(random);
  };
  int refusals = 0;
  for (int round = 0; round < 100; ++round) {
    std::vector<int> cells = counting<int>(between(1000, 3000)), wanted = cells;
    const Line lower{between(0, 20), between(0, 1)}, count{between(1, 40), between(0, 3) / 3};
    const Line to{between(0, 900), between(-4, 4)}, from{between(0, 900), between(-4, 4)};
    const int stride = between(1, 3);
    {
      const gpuc::resident keep{cells};
      shift(cells, {0, static_cast<int>(wanted.size())}, 1, 0, 0);
      std::ranges::transform(wanted, wanted.begin(), [](int cell) { return cell + 1; });
      for (int k = 0; k < 200; ++k) {
        const int lo = lower.at(k), hi = lo + count.at(k);
        const auto launch = [&] { shift(cells, {lo, hi}, stride, to.at(k), from.at(k)); };
        if (shiftIfSafe(wanted, lo, hi, stride, to.at(k), from.at(k))) {
          launch();
        } else {
          ASSERT_TRUE(failsWith({}, launch)) << round << ", " << k;
          refusals += k > 30 ? 1 : 0;
          break;
        }
      }
    }
    ASSERT_EQ(cells, wanted) << round;
  }
  EXPECT_GT(refusals, 10);
}

} // namespace
