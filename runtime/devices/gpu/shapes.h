// Which variant of a kernel a GPU runs, and how its space is laid over blocks and threads. The
// device library and codegen/tuning/tile_thread.cpp do the reverse.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

namespace gpuc::runtime {

/// The number of aligned groups of `size` indices, a power of two, that an axis touches.
std::int64_t groupCount(abi::Axis axis, std::int64_t size);

struct Layout {
  abi::Variant variant = abi::Variant::General;
  /// The first goes along x, the second along y, and the others along z. Along x, neighbouring
  /// items of a thread start at a multiple of their number. All others count from the lower bound.
  std::array<abi::TileAxis, 4> axes = {};
  /// A block has at most this many threads.
  std::uint32_t threads = abi::blockThreads;
  /// It has at most this many along x, if the space has several rows. Narrower blocks use the
  /// memory less well.
  std::uint32_t width = 128;
};

/// `allowed` is the fast variant or the general one.
Layout chooseLayout(const abi::Descriptor &descriptor, abi::Variant allowed,
                    std::span<const abi::Axis> space, std::uint32_t multiprocessors);

struct ShapeOrSplit {
  Shape shape;
  /// A dimension of the space that is too long for one grid.
  std::optional<std::size_t> tooLong;
};

ShapeOrSplit shapeFor(std::span<const abi::Axis> space, const Layout &layout,
                      const std::array<std::uint32_t, 3> &maxBlocks);

/// Returns the threads and the scratch of a block. A team's threads lie along x, and small teams
/// that share a block lie along y, if there are enough for all multiprocessors.
Shape blockForTeams(const abi::Descriptor &descriptor, std::span<const abi::Axis> space,
                    std::uint32_t scratchBytes, std::uint32_t multiprocessors);

/// Adds the grid to such a shape. The space's last dimension goes along x, the one before it along
/// y, and the others along z.
ShapeOrSplit shapeForTeams(std::span<const abi::Axis> space, Shape shape,
                           const std::array<std::uint32_t, 3> &maxBlocks);

/// Halves `space` until `shapeOf` fits each part into one grid, and calls `launch` with the parts.
/// Nearly always, all of the space fits.
void forEachGrid(std::span<const abi::Axis> space, const auto &shapeOf, const auto &launch) {
  const auto [shape, tooLong] = shapeOf(space);
  if (!tooLong)
    return launch(space, shape);
  const abi::Axis whole = space[*tooLong];
  const std::int64_t half = whole.count / 2;
  std::vector<abi::Axis> part(space.begin(), space.end());
  for (const abi::Axis axis :
       {abi::Axis{whole.lower, half}, abi::Axis{whole.lower + half, whole.count - half}}) {
    part[*tooLong] = axis;
    forEachGrid(part, shapeOf, launch);
  }
}

} // namespace gpuc::runtime
