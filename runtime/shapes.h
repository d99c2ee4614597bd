// How a space is laid over a GPU's blocks and threads. The device library does the reverse.
#pragma once

#include "runtime/device.h"

namespace gpuc::runtime {

/// The number of aligned groups of `size` indices, a power of two, that an axis touches.
std::int64_t groupCount(bundler::Axis axis, std::int64_t size);

struct ShapeOrSplit {
  Shape shape;
  /// A dimension of the space that is too long for one grid.
  std::optional<std::size_t> tooLong;
};

/// The last dimension goes along x, the one before it along y, and the others along z. A thread of
/// a 1-D space takes the `itemsPerThread` indices from a multiple of that number.
ShapeOrSplit shapeFor(std::span<const bundler::Axis> space, std::uint32_t itemsPerThread,
                      const std::array<std::uint32_t, 3> &maxBlocks);

/// Calls `launch` with parts of `space` that each fit one grid; nearly always, with all of it.
template <class Visit>
void forEachGrid(std::span<const bundler::Axis> space, std::uint32_t itemsPerThread,
                 const std::array<std::uint32_t, 3> &maxBlocks, const Visit &launch) {
  const auto [shape, tooLong] = shapeFor(space, itemsPerThread, maxBlocks);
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
    forEachGrid(part, itemsPerThread, maxBlocks, launch);
  }
}

} // namespace gpuc::runtime
