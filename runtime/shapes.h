// Which variant of a kernel a GPU runs, and how its space is laid over blocks and threads. The
// device library and codegen/tuning/tile_thread.cpp do the reverse.
#pragma once

#include "runtime/device.h"

namespace gpuc::runtime {

/// The number of aligned groups of `size` indices, a power of two, that an axis touches.
std::int64_t groupCount(bundler::Axis axis, std::int64_t size);

struct Layout {
  bundler::Variant variant = bundler::Variant::General;
  /// The first goes along x, the second along y, and the others along z. Along x, neighbouring
  /// items of a thread start at a multiple of their number. All others count from the lower bound.
  std::array<bundler::TileAxis, 4> axes = {};
  /// The most in a block.
  std::uint32_t threads = bundler::blockThreads;
  /// The most along x, if the space has several rows.
  std::uint32_t width = 64;
};

/// `allowed` is the fast variant or the general one.
Layout chooseLayout(const bundler::Descriptor &descriptor, bundler::Variant allowed,
                    std::span<const bundler::Axis> space, std::uint32_t multiprocessors);

struct ShapeOrSplit {
  Shape shape;
  /// A dimension of the space that is too long for one grid.
  std::optional<std::size_t> tooLong;
};

ShapeOrSplit shapeFor(std::span<const bundler::Axis> space, const Layout &layout,
                      const std::array<std::uint32_t, 3> &maxBlocks);

/// Calls `launch` with parts of `space` that each fit one grid; nearly always, with all of it.
template <class Visit>
void forEachGrid(std::span<const bundler::Axis> space, const Layout &layout,
                 const std::array<std::uint32_t, 3> &maxBlocks, const Visit &launch) {
  const auto [shape, tooLong] = shapeFor(space, layout, maxBlocks);
  if (!tooLong) {
    launch(space, shape);
    return;
  }
  const bundler::Axis whole = space[*tooLong];
  const std::int64_t half = whole.count / 2;
  std::vector<bundler::Axis> part(space.begin(), space.end());
  for (const bundler::Axis axis :
       {bundler::Axis{whole.lower, half}, bundler::Axis{whole.lower + half, whole.count - half}}) {
    part[*tooLong] = axis;
    forEachGrid(part, layout, maxBlocks, launch);
  }
}

} // namespace gpuc::runtime
