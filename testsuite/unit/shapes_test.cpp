#include "runtime/shapes.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuc::runtime {
namespace {

TEST(Shapes, GridsStayWithinTheLimitsAndHoldTheSpace) {
  std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
  const std::array<std::uint32_t, 3> limits{3, 2, 2};
  for (int round = 0; round < 500; ++round) {
    std::vector<bundler::Axis> space(1 + random() % 4);
    for (bundler::Axis &axis : space)
      axis = {static_cast<int>(random() % 20) - 10,
              1 + static_cast<int>(random() % (space.size() == 1 ? 9000 : 200 / space.size()))};
    const std::uint32_t perThread = space.size() == 1 ? 4 : 1;

    std::int64_t items = 0;
    forEachGrid(space, perThread, limits, [&](std::span<const bundler::Axis> part, Shape shape) {
      items += itemCount(part);
      const std::size_t rank = part.size();
      const std::array<std::int64_t, 3> needed{groupCount(part.back(), perThread),
                                               rank > 1 ? part[rank - 2].count : 1,
                                               rank > 2 ? itemCount(part.first(rank - 2)) : 1};
      EXPECT_LE(shape.threads[0] * shape.threads[1] * shape.threads[2], bundler::blockThreads);
      for (std::size_t d = 0; d < 3; ++d) {
        EXPECT_LE(shape.blocks[d], limits[d]);
        EXPECT_GE(shape.blocks[d] * shape.threads[d], needed[d]);
      }
    });
    ASSERT_EQ(items, itemCount(space)) << round;
  }
}

} // namespace
} // namespace gpuc::runtime
