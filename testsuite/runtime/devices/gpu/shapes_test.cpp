#include "runtime/devices/gpu/shapes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace gpuc::runtime {
namespace {

using abi::Axis;
using abi::Variant;

/// One more than the position of the thread that has the last index, as images compute it.
std::int64_t threadsNeeded(std::span<const Axis> space, const Layout &layout, std::size_t k) {
  if (k >= space.size())
    return 1;
  const auto [dimension, items, spacing] = layout.axes[k];
  const Axis axis = space[dimension];
  const std::int64_t before = k == 0 && spacing == 1 ? axis.lower & (items - 1) : 0;
  std::int64_t needed = 0;
  for (std::int64_t offset = before; offset < before + axis.count; ++offset)
    needed = std::max(needed, offset / spacing / items * spacing + offset % spacing + 1);
  return needed;
}

TEST(Shapes, GridsStayWithinTheLimitsAndHoldTheSpace) {
  std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
  const std::array<std::uint32_t, 3> limits{3, 2, 2};
  for (int round = 0; round < 500; ++round) {
    std::vector<Axis> space(1 + random() % 4);
    Layout layout{.threads = 32U << random() % 4};
    for (std::uint32_t d = 0; d < space.size(); ++d) {
      space[d] = {static_cast<int>(random() % 20) - 10,
                  1 + static_cast<int>(random() % (space.size() == 1 ? 9000 : 160 / space.size()))};
      layout.axes[d] = {d, 1U << random() % 3, d == 0 && random() % 2 == 0 ? 32U : 1U};
    }
    std::shuffle(layout.axes.begin(), layout.axes.begin() + std::ssize(space), random);

    std::int64_t items = 0;
    const auto shapeOf = [&](std::span<const Axis> part) { return shapeFor(part, layout, limits); };
    forEachGrid(space, shapeOf, [&](std::span<const Axis> part, Shape shape) {
      items += itemCount(part);
      const auto needed = [&](std::size_t k) { return threadsNeeded(part, layout, k); };
      const std::array<std::int64_t, 3> extents{needed(0), needed(1), needed(2) * needed(3)};
      EXPECT_LE(shape.threads[0] * shape.threads[1] * shape.threads[2], layout.threads);
      for (std::size_t d = 0; d < 3; ++d) {
        EXPECT_LE(shape.blocks[d], limits[d]);
        EXPECT_EQ(shape.blocks[d], divideUp(extents[d], shape.threads[d]));
      }
    });
    ASSERT_EQ(items, itemCount(space)) << round;
  }
}

TEST(Shapes, EachTeamGetsOneBlockOfOneGrid) {
  const std::array<std::uint32_t, 3> limits{8, 3, 5};
  const std::array<Axis, 4> whole{{{-2, 3}, {1, 7}, {0, 4}, {5, 9}}};
  for (std::size_t rank = 1; rank <= whole.size(); ++rank) {
    const std::span<const Axis> space = std::span(whole).last(rank);
    std::int64_t blocks = 0;
    forEachGrid(
        space,
        [&](std::span<const Axis> part) {
          return shapeForTeams(part, {.threads = {512, 1, 1}}, limits);
        },
        [&](std::span<const Axis> part, Shape shape) {
          EXPECT_EQ(shape.threads, (std::array<std::uint32_t, 3>{512, 1, 1}));
          EXPECT_LE(shape.blocks[0], limits[0] / 2) << "a block of twice the ordinary size";
          EXPECT_LE(shape.blocks[1], limits[1]);
          EXPECT_LE(shape.blocks[2], limits[2]);
          EXPECT_EQ(shape.blocks[0] * shape.blocks[1] * shape.blocks[2], itemCount(part));
          blocks += itemCount(part);
        });
    EXPECT_EQ(blocks, itemCount(space)) << rank;
  }
}

TEST(Shapes, SmallTeamsShareABlockAsFarAsTheirNumberAndScratchAllow) {
  abi::Descriptor descriptor;
  descriptor.footprint.teamItems = 6;
  const auto blockFor = [&](std::int64_t teams, std::uint32_t bytes) {
    const Shape shape = blockForTeams(descriptor, std::array{Axis{0, teams}}, bytes, 132);
    return std::array{shape.threads[0], shape.threads[1], shape.scratchBytes};
  };
  using Block = std::array<std::uint32_t, 3>;
  EXPECT_EQ(blockFor(1'000'000, 24), (Block{6, 1, 24})) << "an earlier version's kernel";
  descriptor.teamLanes = 8;
  EXPECT_EQ(blockFor(1'000'000, 24), (Block{8, 16, 16 * 32}));
  EXPECT_EQ(blockFor(1'000'000, 256), (Block{8, 16, 16 * 288})) << "in different banks";
  EXPECT_EQ(blockFor(1'000'000, 10'000), (Block{8, 2, 20'000}));
  EXPECT_EQ(blockFor(1'000'000, 200'000), (Block{8, 1, 200'000}));
  EXPECT_EQ(blockFor(5000, 0), (Block{8, 4, 0}));
  EXPECT_EQ(blockFor(100, 0), (Block{8, 1, 0}));
}

TEST(Shapes, ADescriptorOfVersionOneKeepsItsLayout) {
  abi::Descriptor descriptor;
  descriptor.itemsPerThread = 4;
  for (const std::int64_t count : {5, 5000, 5'000'000}) {
    const std::array<Axis, 1> line{{{0, count}}};
    const Layout fast = chooseLayout(descriptor, Variant::Fast, line, 132);
    EXPECT_EQ(fast.variant, Variant::Fast);
    EXPECT_EQ(fast.axes[0].items, 4U);
    EXPECT_EQ(fast.threads, abi::blockThreads);
    EXPECT_EQ(chooseLayout(descriptor, Variant::General, line, 132).axes[0].items, 1U);
  }
}

TEST(Shapes, TheSizeOfTheSpaceChoosesTheVariant) {
  abi::Descriptor product;
  product.tile = {{1, 4, 32}, {0, 4}};
  product.hasDeepVariant = product.hasLoops = true;
  const auto layoutFor = [&](std::int64_t rows, std::int64_t columns, Variant allowed) {
    return chooseLayout(product, allowed, std::array<Axis, 2>{{{0, rows}, {0, columns}}}, 132);
  };
  EXPECT_EQ(layoutFor(1000, 1000, Variant::Fast).variant, Variant::Tiled);
  EXPECT_EQ(layoutFor(1000, 1000, Variant::General).variant, Variant::General);
  EXPECT_EQ(layoutFor(100'000, 100, Variant::Fast).variant, Variant::Fast);
  EXPECT_EQ(layoutFor(300, 300, Variant::Fast).variant, Variant::Fast);
  EXPECT_EQ(layoutFor(30, 30, Variant::Fast).variant, Variant::Deep);
  EXPECT_EQ(layoutFor(30, 30, Variant::Fast).threads, 8U);
}

} // namespace
} // namespace gpuc::runtime
