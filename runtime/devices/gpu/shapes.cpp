#include "runtime/devices/gpu/shapes.h"

#include <algorithm>
#include <bit>

namespace gpuc::runtime {
namespace {

using abi::Axis;
using abi::Variant;

constexpr std::int64_t warpThreads = 32;

/// A division costs as much as the rest of a launch's shape.
std::int64_t divideUpByPowerOfTwo(std::int64_t value, std::uint64_t divisor) {
  return (value + static_cast<std::int64_t>(divisor) - 1) >> std::countr_zero(divisor);
}

/// The threads that have an item, along the layout's axis number `k`.
std::int64_t threadsAlong(std::span<const Axis> space, const Layout &layout, std::size_t k) {
  if (k >= space.size())
    return 1;
  const auto [dimension, items, spacing] = layout.axes[k];
  if (k == 0 && spacing == 1)
    return groupCount(space[dimension], items);
  const std::int64_t count = space[dimension].count;
  const std::int64_t rest = count & (items * spacing - 1);
  return ((count - rest) >> std::countr_zero(items)) + std::min<std::int64_t>(rest, spacing);
}

std::int64_t threadCount(std::span<const Axis> space, const Layout &layout) {
  std::int64_t threads = 1;
  for (std::size_t k = 0; k < space.size(); ++k)
    threads *= threadsAlong(space, layout, k);
  return threads;
}

/// Tiles must leave enough threads to keep the card busy, and be mostly inside the space.
bool suits(const Layout &tiled, const abi::Descriptor &descriptor, std::span<const Axis> space,
           std::int64_t multiprocessors) {
  std::int64_t items = 1;
  for (const abi::TileAxis &axis : descriptor.tile) {
    if (space[axis.dimension].count < std::int64_t{axis.items} * axis.spacing)
      return false;
    items *= axis.items;
  }
  // A tile that shares a loop's loads does less work, and so pays with fewer threads.
  const std::int64_t enough = descriptor.hasLoops && space.size() > 1 ? 128 : 512;
  return threadCount(space, tiled) >= enough * multiprocessors ||
         (items == 1 && !descriptor.hasDeepVariant);
}

/// A block stays on its multiprocessor, so long items need many blocks to spread evenly. With very
/// few items even warps are left part empty, which gives each lane more of the cache's cycles.
std::uint32_t blockForLoops(const Layout &layout, std::int64_t threads,
                            std::int64_t multiprocessors) {
  constexpr std::int64_t fewestLanes = 8;
  return std::bit_floor<std::uint32_t>(std::clamp<std::int64_t>(
      threads / (2 * multiprocessors), layout.variant == Variant::Deep ? fewestLanes : warpThreads,
      layout.threads));
}

} // namespace

std::int64_t groupCount(Axis axis, std::int64_t size) {
  return divideUpByPowerOfTwo((axis.lower & (size - 1)) + axis.count, size);
}

Layout chooseLayout(const abi::Descriptor &descriptor, Variant allowed, std::span<const Axis> space,
                    std::uint32_t multiprocessors) {
  Layout layout{allowed};
  // Warps above each other share more of a loop's loads than warps side by side.
  if (descriptor.hasLoops)
    layout.width = 2 * warpThreads;
  for (std::uint32_t k = 0; k < space.size(); ++k)
    layout.axes[k].dimension = space.size() - 1 - k;
  if (allowed == Variant::Fast) {
    layout.axes[0].items = descriptor.itemsPerThread;
    Layout tiled = descriptor.hasLoops
                       ? Layout{Variant::Tiled, {}, abi::blockThreads / 2, warpThreads}
                       : Layout{Variant::Tiled};
    std::ranges::copy(descriptor.tile, tiled.axes.begin());
    if (!descriptor.tile.empty() && suits(tiled, descriptor, space, multiprocessors))
      layout = tiled;
    // All of these threads fit on the card at once, however many registers each takes.
    else if (descriptor.hasDeepVariant &&
             itemCount(space) <= std::int64_t{abi::blockThreads} * multiprocessors)
      layout.variant = Variant::Deep;
  }
  if (descriptor.hasLoops)
    layout.threads = blockForLoops(layout, threadCount(space, layout), multiprocessors);
  return layout;
}

ShapeOrSplit shapeFor(std::span<const Axis> space, const Layout &layout,
                      const std::array<std::uint32_t, 3> &maxBlocks) {
  const std::array<std::int64_t, 3> extents{
      threadsAlong(space, layout, 0), threadsAlong(space, layout, 1),
      threadsAlong(space, layout, 2) * threadsAlong(space, layout, 3)};
  // Several rows to a block let a stencil find its neighbours in the cache. A block's z stops
  // at 64.
  const bool isOneRow = extents[1] * extents[2] < 4;
  const std::array<std::int64_t, 3> widest{isOneRow ? abi::blockThreads : layout.width,
                                           abi::blockThreads, 64};
  ShapeOrSplit result;
  std::int64_t room = layout.threads;
  for (std::size_t d = 0; d < 3; ++d) {
    const auto enough = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(extents[d]));
    const std::int64_t threads = std::min({enough, widest[d], room});
    const std::int64_t blocks = divideUpByPowerOfTwo(extents[d], threads);
    // The fast variant numbers its threads in 31 bits, in each dimension.
    if (blocks > maxBlocks[d] || blocks * threads > std::int64_t{1} << 31) {
      const bool isLast =
          d == 2 && threadsAlong(space, layout, 3) >= threadsAlong(space, layout, 2);
      result.tooLong = layout.axes[isLast ? 3 : d].dimension;
    }
    result.shape.threads[d] = threads;
    result.shape.blocks[d] = blocks;
    room = divideUpByPowerOfTwo(room, threads);
  }
  return result;
}

Shape blockForTeams(const abi::Descriptor &descriptor, std::span<const Axis> space,
                    std::uint32_t scratchBytes, std::uint32_t multiprocessors) {
  // A multiprocessor has room for 16 or 32 blocks, so blocks of four warps can fill it.
  constexpr std::int64_t mostThreads = 4 * warpThreads, mostScratch = 32 << 10, fewestBlocks = 8;
  const std::uint32_t lanes = descriptor.teamLanes;
  if (lanes == 0)
    return {.threads = {descriptor.footprint.teamItems, 1, 1}, .scratchBytes = scratchBytes};
  constexpr std::int64_t word = abi::scratchAlignment, allBanks = 128;
  std::int64_t bytes = divideUp(scratchBytes, word) * word;
  // The teams of a warp use the same places in their parts, which should lie in different banks.
  if (lanes < warpThreads && bytes % allBanks == 0 && bytes != 0 && bytes < mostScratch / 2)
    bytes += std::max<std::int64_t>(word, lanes * allBanks / warpThreads);
  const auto rows = std::bit_floor<std::uint32_t>(std::max<std::int64_t>(
      1, std::min({mostThreads / lanes, mostScratch / std::max(bytes, word), space.back().count,
                   itemCount(space) / (fewestBlocks * multiprocessors)})));
  return {.threads = {lanes, rows, 1}, .scratchBytes = static_cast<std::uint32_t>(rows * bytes)};
}

ShapeOrSplit shapeForTeams(std::span<const Axis> space, Shape shape,
                           const std::array<std::uint32_t, 3> &maxBlocks) {
  const std::size_t rank = space.size();
  const std::array<std::int64_t, 3> blocks{divideUp(space.back().count, shape.threads[1]),
                                           rank > 1 ? space[rank - 2].count : 1,
                                           rank > 2 ? itemCount(space.first(rank - 2)) : 1};
  // A team's number along x must fit 31 bits too.
  const std::int64_t blockSize =
      std::max<std::int64_t>(divideUp(shape.threads[0], abi::blockThreads), shape.threads[1]);
  for (std::size_t d = 0; d < 3; ++d) {
    // The card's limit is for blocks of an ordinary size.
    if (blocks[d] > maxBlocks[d] / (d == 0 ? blockSize : 1))
      return {shape, d < 2 ? rank - 1 - d : rank == 4 && space[1].count > space[0].count ? 1 : 0};
    shape.blocks[d] = blocks[d];
  }
  return {shape, std::nullopt};
}

} // namespace gpuc::runtime
