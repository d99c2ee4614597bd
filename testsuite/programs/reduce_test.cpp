#include "testsuite/support/checks.h"

#include <complex>
#include <random>
#include <span>
#include <thread>

namespace {

std::vector<float> noise(std::size_t count) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::vector<float> values(count);
  for (float &value : values)
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

TEST(Reduce, CombinesInitOnceAndEveryItemOnce) {
  const std::vector<std::int64_t> values = counting<std::int64_t>(3'000'100);
  for (const std::int64_t lo : {0, 1, 3})
    for (const std::int64_t n : {0, 1, 2, 31, 32, 33, 65, 255, 256, 257, 70'000, 262'143, 262'144,
                                 262'145, 263'167, 3'000'001})
      EXPECT_EQ(gpuc::reduce(gpuc::range{lo, lo + n}, std::int64_t{1000}, std::plus<>{},
                             [&](std::size_t i) { return values[i]; }),
                1000 + n * lo + n * (n - 1) / 2)
          << lo << " " << n;
}

TEST(Reduce, NeedsNoIdentity) {
  for (const int n : {1, 7, 300, 300'001})
    EXPECT_EQ(gpuc::reduce(
                  gpuc::range{-n - 5, -5}, -1'000'000, [](int a, int b) { return std::max(a, b); },
                  [](int i) { return i; }),
              -6);
}

TEST(Reduce, Grids) {
  EXPECT_EQ(gpuc::reduce(gpuc::grid{gpuc::range{1, 301}, 1001}, 0L, std::plus<>{},
                         [](long j, long i) { return j * i; }),
            45'150L * 500'500);
  EXPECT_EQ(gpuc::reduce(gpuc::grid{3, 4, 5, gpuc::range{1, 7}}, 0, std::plus<>{},
                         [](int l, int k, int j, int i) { return l * k * j * i; }),
            3 * 6 * 10 * 21);
}

TEST(Reduce, SmallAndOddTypes) {
  EXPECT_TRUE(gpuc::reduce(5000, false, std::logical_or<>{}, [](int i) { return i == 4321; }));
  using Bytes = std::array<std::uint8_t, 3>;
  EXPECT_EQ(gpuc::reduce(
                1000, Bytes{1, 2, 3},
                [](Bytes a, Bytes b) {
                  return Bytes{static_cast<std::uint8_t>(a[0] + b[0]), std::max(a[1], b[1]),
                               static_cast<std::uint8_t>(a[2] | b[2])};
                },
                [](int i) { return Bytes{1, static_cast<std::uint8_t>(i % 200), 8}; }),
            (Bytes{1001 % 256, 199, 11}));
  EXPECT_EQ(gpuc::reduce(1000, std::complex<double>(1, 1), std::plus<>{},
                         [](int i) { return std::complex<double>(i, -1); }),
            std::complex<double>(499'501, -999));
}

TEST(Reduce, AnOperatorMayReadBuffers) {
  const std::vector<float> values = noise(400'000);
  const auto smaller = [&](int a, int b) {
    return std::pair(values[a], a) < std::pair(values[b], b) ? a : b;
  };
  EXPECT_EQ(gpuc::reduce(values.size(), 0, smaller, [](int i) { return i; }),
            std::ranges::min_element(values) - values.begin());
}

TEST(Reduce, ALargeValue) {
  using Histogram = std::array<int, 300>;
  const auto add = [](Histogram a, const Histogram &b) {
    for (std::size_t k = 0; k < a.size(); ++k)
      a[k] += b[k];
    return a;
  };
  Histogram start{};
  start[5] = 7;
  const Histogram counts = gpuc::reduce(3000, start, add, [](int i) {
    Histogram one{};
    one[i % 300] = 1;
    return one;
  });
  EXPECT_TRUE(holds(counts, [](std::size_t k) { return k == 5 ? 17 : 10; }));
}

TEST(Reduce, TheKernelMayWrite) {
  std::vector<double> cells = counting<double>(500'001);
  EXPECT_EQ(gpuc::reduce(cells.size(), 0.0, std::plus<>{}, [&](int i) { return cells[i] *= 2; }),
            500'000.0 * 500'001);
  EXPECT_TRUE(holds(cells, [](std::size_t i) { return 2 * i; }));
}

TEST(Reduce, HasTheSameBitsOnEveryRunAndInBothVariants) {
  const std::vector<float> values = noise(1'000'003);
  const auto sum = [](std::span<const float> part) {
    return gpuc::reduce(part.size(), 0.0F, std::plus<>{}, [=](int i) { return part[i] * part[i]; });
  };
  const float first = sum(values);
  EXPECT_NEAR(first, 1'000'003 / 3.0, 1000);
  for (int run = 0; run < 10; ++run)
    EXPECT_EQ(sum(values), first);

  // Within resident data, a part that starts one element in is misaligned.
  std::vector<float> shifted{0};
  shifted.insert(shifted.end(), values.begin(), values.end());
  const gpuc::resident keep{shifted};
  EXPECT_EQ(sum(std::span(shifted).subspan(1)), first);
}

TEST(Reduce, EachHostThreadGetsItsOwnSum) {
  std::array<int, 6> wrong{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(wrong.size());
    for (long thread = 0; thread < std::ssize(wrong); ++thread) {
      threads.emplace_back([&wrong, thread] {
        std::vector<long> values(10'000 + thread);
        const gpuc::resident keep{values};
        for (long round = 1; round <= 30; ++round) {
          gpuc::parallel_for(values.size(), [&](int i) { values[i] += thread; });
          const long sum =
              gpuc::reduce(values.size(), 0L, std::plus<>{}, [&](int i) { return values[i]; });
          wrong[thread] += sum != round * thread * std::ssize(values) ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(wrong, (std::array<int, 6>{}));
}

TEST(Reduce, RunsWithinAKernel) {
  const std::vector<std::int64_t> values = counting<std::int64_t>(40'000);
  std::vector<std::int64_t> sums(200);
  gpuc::parallel_for(200, [&](int i) {
    sums[i] = gpuc::reduce(gpuc::grid{2, i / 2}, std::int64_t{7}, std::plus<>{},
                           [&](int half, std::size_t k) { return values[100 * half + k]; });
  });
  for (std::int64_t i = 0; i < 200; ++i)
    EXPECT_EQ(sums[i], 7 + i / 2 * (i / 2 + 99)) << i;
}

TEST(Reduce, WithinAKernelChecksItsIndexType) {
  std::vector<int> sums(2);
  const std::vector<int> ends{100, 300};
  EXPECT_THROW(gpuc::parallel_for(2,
                                  [&](int i) {
                                    sums[i] = gpuc::reduce(ends[i], 0, std::plus<>{},
                                                           [](unsigned char k) { return int{k}; });
                                  }),
               gpuc::error);
}

TEST(Reduce, WithinAKernelDropsNans) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  for (const int length : {3, 100, 5000}) {
    constexpr int rows = 64;
    std::vector<double> values(std::size_t{rows} * length, nan), largest(rows), least(rows);
    for (int i = 0; i < rows; ++i) {
      values[i * length + i % length] = i + 1;
      values[i * length + (i + 1) % length] = -i;
    }
    gpuc::parallel_for(rows, [&](int i) {
      const auto value = [&](int k) { return values[i * length + k]; };
      largest[i] =
          gpuc::reduce(length, nan, [](double a, double b) { return std::max(a, b); }, value);
      least[i] = gpuc::reduce(length, 1e9, [](double a, double b) { return a < b ? a : b; }, value);
    });
    for (int i = 0; i < rows; ++i) {
      EXPECT_EQ(largest[i], i + 1) << length;
      EXPECT_EQ(least[i], -i) << length;
    }
  }
}

TEST(Reduce, WithinAKernelTestsItsOperator) {
  const std::vector<double> values = counting<double>(100);
  std::vector<double> rests(2);
  const auto subtract = [&](int i) {
    rests[i] = gpuc::reduce(100, 0.0, std::minus<>{}, [&](int k) { return values[k]; });
  };
  EXPECT_THROW(gpuc::parallel_for(2, subtract), gpuc::error);
}

/// With so many items, a thread of a GPU combines four at a time, which other lanes have run.
TEST(Reduce, OfLoopsKeepsTheOrderOfPlainValues) {
  const std::vector<float> values = noise(900'003);
  const int length = static_cast<int>(values.size()) / 300'000;
  const auto sumAt = [&](int i) {
    float sum = 0;
    for (int k = 0; k < length; ++k)
      sum += values[i * length + k];
    return sum;
  };
  std::vector<float> sums(300'001);
  gpuc::parallel_for(sums.size(), [&](int i) { sums[i] = sumAt(i); });
  const gpuc::range all{1, 300'001};
  EXPECT_EQ(gpuc::reduce(all, 0.0F, std::plus<>{}, sumAt),
            gpuc::reduce(all, 0.0F, std::plus<>{}, [&](int i) { return sums[i]; }));
}

TEST(Reduce, ANanLosesWithAllOfItsValue) {
  struct Best {
    double cost;
    std::array<int, 32> genes;
    std::array<char, 8> tag;
  };
  const Best best = gpuc::reduce(
      1000, Best{1e9, {}, {}}, [](const Best &a, const Best &b) { return b.cost < a.cost ? b : a; },
      [](int i) {
        Best own{i < 100 ? std::numeric_limits<double>::quiet_NaN() : i, {}, {}};
        own.genes.fill(i);
        own.tag.fill(static_cast<char>(i % 128));
        return own;
      });
  EXPECT_EQ(best.cost, 100);
  EXPECT_EQ(best.genes[20], 100);
  EXPECT_EQ(best.tag[0], 100);
}

TEST(Reduce, AFlagMayMakeANanWin) {
  struct Worst {
    int failed;
    double residual;
  };
  const Worst worst = gpuc::reduce(
      1000, Worst{-1, 0},
      [](Worst a, Worst b) {
        if ((a.failed >= 0) != (b.failed >= 0))
          return a.failed >= 0 ? a : b;
        return a.residual < b.residual ? b : a;
      },
      [](int i) {
        return i == 700 ? Worst{i, std::numeric_limits<double>::quiet_NaN()} : Worst{-1, 1};
      });
  EXPECT_EQ(worst.failed, 700);
}

} // namespace
