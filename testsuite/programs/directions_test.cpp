// What moves, as `GPUC_REPORT` counts it, and that nothing which must move stays behind.
#include "testsuite/support/checks.h"

#include <atomic>
#include <random>
#include <span>

namespace {

constexpr int n = 1000;
constexpr int bytes = 4 * n;

std::string moved(int toDevice, int fromDevice) {
  const bool inPlace = gpuc::device_name() == "cpu";
  return "to the device +" + std::to_string(inPlace ? 0 : toDevice) + "\n.*from the device +" +
         std::to_string(inPlace ? 0 : fromDevice) + "\n";
}

/// Runs `action` in a process of its own, whose report must match `pattern`.
template <class Action> void expectReport(const std::string &pattern, Action action) {
  setenv("GPUC_REPORT", "1", 1);
  EXPECT_EXIT((action(), std::exit(0)), testing::ExitedWithCode(0), pattern);
  unsetenv("GPUC_REPORT");
}

/// Brings deferred data back, so that the next launch decides for itself what moves.
void barrier() { std::atomic_thread_fence(std::memory_order_seq_cst); }

struct UnsanitizableReport : testing::Test {
  std::vector<float> x = counting(n, 0.0F);
  std::vector<float> y = counting(n, 0.0F);
  std::vector<float> z = counting(n, 0.0F);
};

TEST_F(UnsanitizableReport, UnusedInAndOutOnly) {
  expectReport(moved(bytes, bytes), [&] {
    gpuc::parallel_for(n, [&](int i) { y[i] = x[i] * static_cast<float>(z.size()); });
  });
}

TEST_F(UnsanitizableReport, InAndOut) {
  expectReport(moved(2 * bytes, bytes),
               [&] { gpuc::parallel_for(n, [&](int i) { y[i] += x[i]; }); });
}

TEST_F(UnsanitizableReport, FormsThatOverwriteEverything) {
  expectReport(moved(0, 5 * bytes), [&] {
    gpuc::parallel_for(gpuc::grid{20, 50},
                       [&, nx = 50U](unsigned j, unsigned i) { x[j * nx + i] = 1; });
    barrier();
    gpuc::parallel_for(n, [&](std::size_t i) { x[x.size() - 1 - i] = 1; });
    barrier();
    gpuc::parallel_for(n / 2, [&](int i) { x[2 * i] = x[2 * i + 1] = 1; });
    barrier();
    gpuc::parallel_for(gpuc::grid{20, 50},
                       [v = gpuc::view(x, 50, 20)](int j, int i) { v(i, j) = 1; });
    barrier();
    gpuc::parallel_for(n, [&](int i) {
      if (i == 0 || i == n - 1)
        x[i] = 0;
      else
        x[i] = static_cast<float>(n % i);
    });
  });
}

TEST_F(UnsanitizableReport, OverlappingInputsShareOneCopy) {
  expectReport(moved(bytes, 0), [&] {
    const std::span<const float> all = x;
    const std::span<const float> rest = all.subspan(1);
    std::ignore = gpuc::reduce(n - 1, 0.0, std::plus<>{}, [=](int i) { return rest[i] - all[i]; });
  });
}

TEST_F(UnsanitizableReport, ResidentDataMovesOnce) {
  expectReport("launches +20\n.*general variant +0\n.*" + moved(2 * bytes, bytes), [&] {
    const gpuc::resident keep{x, y, z};
    for (int step = 0; step < 20; ++step)
      gpuc::parallel_for(n, [&](int i) { y[i] += x[i]; });
  });
}

TEST_F(UnsanitizableReport, OverlapTakesTheGeneralVariant) {
  expectReport("general variant +1\n.*" + moved(bytes, bytes),
               [&] { gpuc::parallel_for(n, [&a = x, &b = x](int i) { a[i] += b[i]; }); });
}

/// Whatever a kernel leaves unwritten keeps its value.
TEST(Directions, RandomAffineWritesLoseNothing) {
  std::mt19937 random(7); // NOLINT(bugprone-random-generator-seed)
  const auto between = [&](int lo, int hi) {
    return std::uniform_int_distribution(lo, hi)(random);
  };
  for (int round = 0; round < 600; ++round) {
    const int rows = between(1, 4);
    const int columns = between(1, 4);
    const int step = between(1, 2) * (round % 2 == 0 ? 1 : -1);
    const int pitch = std::abs(step) * columns + between(0, 1);
    const int start = between(0, 1) + (step < 0 ? -step * (columns - 1) : 0);
    std::vector<int> cells(
        (rows - 1) * pitch + start + std::max(0, step * (columns - 1)) + between(1, 2), 5);
    std::vector<int> expected = cells;
    const auto write = [=](std::vector<int> &to, int j, int i) {
      to[start + j * pitch + i * step] = j + i;
    };
    gpuc::parallel_for(gpuc::grid{rows, columns}, [&](int j, int i) { write(cells, j, i); });
    for (int k = 0; k < rows * columns; ++k)
      write(expected, k / columns, k % columns);
    ASSERT_EQ(cells, expected) << round;
  }
}

TEST(Directions, ConditionalAndPartialWritesLoseNothing) {
  std::vector<std::pair<int, int>> pairs(n, {1, 2});
  std::vector<int> some(n, 1);
  gpuc::parallel_for(n, [&](int i) {
    pairs[i].second = 3;
    if (i % 2 == 0)
      some[i] = 0;
  });
  EXPECT_EQ(pairs, std::vector(n, std::pair(1, 3)));
  EXPECT_TRUE(holds(some, [](std::size_t i) { return i % 2; }));
}

TEST(Directions, AnIndexThatWrapsIsNoCover) {
  std::vector<int> cells(300, 1);
  std::vector<int> table = counting(256, 0);
  std::vector<int> out(300);
  gpuc::parallel_for(gpuc::range{44, 300}, [&](int i) { cells[static_cast<std::uint8_t>(i)] = 0; });
  gpuc::parallel_for(300, [&](int i) { out[i] = table[static_cast<std::uint8_t>(i)]; });
  EXPECT_TRUE(holds(cells, [](std::size_t i) { return i < 256 ? 0 : 1; }));
  EXPECT_TRUE(holds(out, [](std::size_t i) { return i % 256; }));
}

} // namespace
