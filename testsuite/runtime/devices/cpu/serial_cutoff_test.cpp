#include "runtime/devices/cpu/serial_cutoff.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace gpuc::runtime {
namespace {

using namespace std::chrono_literals;

constexpr unsigned threads = 3;

ThreadPool &pool() {
  static ThreadPool &one = *new ThreadPool(threads);
  return one;
}

TEST(SerialCutoff, CoversEachPartOnceAsLaunchesTurnSlowAndQuickAgain) {
  for (const std::int64_t parts : {1, 2, 5, 23, 24, 25, 1000, 70'000}) {
    SerialCutoff cutoff;
    for (int launch = 0; launch < 80; ++launch) {
      std::vector<int> runs(parts);
      cutoff.run(pool(), threads, parts, parts, [&](std::int64_t begin, std::int64_t end) {
        ASSERT_LT(begin, end);
        for (std::int64_t k = begin; k < end; ++k)
          ++runs[k];
        if (launch % 40 == 5 && begin == 0)
          std::this_thread::sleep_for(100us);
      });
      ASSERT_EQ(std::ranges::count(runs, 1), parts);
    }
  }
}

/// Neither part ends before the other has begun.
TEST(SerialCutoff, NeverLeavesFewSlowItemsToOneThread) {
  SerialCutoff cutoff;
  for (int launch = 0; launch < 5; ++launch) {
    std::atomic<int> begun = 0;
    cutoff.run(pool(), threads, 2, 2, [&](std::int64_t, std::int64_t) {
      ++begun;
      const auto end = std::chrono::steady_clock::now() + 60s;
      do
        std::this_thread::sleep_for(100us);
      while (begun < 2 && std::chrono::steady_clock::now() < end);
      EXPECT_EQ(begun, 2);
    });
  }
}

TEST(ThreadPool, RunsMoreTasksThanOneJobHolds) {
  std::vector<int> runs(140'000);
  pool().run(std::ssize(runs), [&](std::int64_t task) { ++runs[task]; });
  EXPECT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
}

} // namespace
} // namespace gpuc::runtime
