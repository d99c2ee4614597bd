#include "runtime/profile/timeline.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuc::runtime {
namespace {

TEST(Timeline, KeepsAllTimeInFewColumnsHoweverLongTheRun) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (const double length : {1e-6, 1.0, 1e6}) {
    std::uniform_real_distribution<double> moment(length, 2 * length);
    Timeline timeline;
    std::array<double, 3> totals{};
    for (int k = 0; k < 3000; ++k) {
      double &total = totals[k % totals.size()];
      const double seconds = moment(random) / (k % 100 == 0 ? 3 : 5000);
      timeline.add(&total, moment(random), seconds);
      total += seconds;
    }
    EXPECT_LE(timeline.columnCount(), Timeline::mostColumns);
    for (const double &total : totals) {
      double kept = 0;
      for (const auto &[column, busy] : *timeline.find(&total)) {
        EXPECT_GE(column, timeline.firstColumn());
        EXPECT_LT(column, timeline.firstColumn() + timeline.columnCount());
        kept += busy;
      }
      EXPECT_NEAR(kept, total, 1e-9 * total);
    }
  }
}

TEST(Timeline, IgnoresWhatNoClockCouldGive) {
  Timeline timeline;
  for (const double seconds : {-1.0, 1e300, std::nan("")})
    timeline.add(&timeline, 1, seconds);
  EXPECT_TRUE(timeline.isEmpty());
}

} // namespace
} // namespace gpuc::runtime
