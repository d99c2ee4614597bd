#include "runtime/shapes.h"

#include <algorithm>
#include <bit>

namespace gpuc::runtime {
namespace {

/// A division costs as much as the rest of a launch's shape.
std::int64_t divideUpByPowerOfTwo(std::int64_t value, std::uint64_t divisor) {
  return (value + static_cast<std::int64_t>(divisor) - 1) >> std::countr_zero(divisor);
}

} // namespace

std::int64_t groupCount(bundler::Axis axis, std::int64_t size) {
  return divideUpByPowerOfTwo((axis.lower & (size - 1)) + axis.count, size);
}

ShapeOrSplit shapeFor(std::span<const bundler::Axis> space, std::uint32_t itemsPerThread,
                      const std::array<std::uint32_t, 3> &maxBlocks) {
  const std::size_t rank = space.size();
  const std::array<std::int64_t, 3> extents{groupCount(space.back(), itemsPerThread),
                                            rank > 1 ? space[rank - 2].count : 1,
                                            rank > 2 ? itemCount(space.first(rank - 2)) : 1};
  // Several rows to a block let a stencil find its neighbours in the cache. CUDA's z stops at 64.
  const bool isOneRow = extents[1] * extents[2] < 4;
  const std::array<std::int64_t, 3> widest{isOneRow ? bundler::blockThreads : 64,
                                           bundler::blockThreads, 64};
  ShapeOrSplit result;
  std::int64_t room = bundler::blockThreads;
  for (std::size_t d = 0; d < 3; ++d) {
    const auto enough = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(extents[d]));
    const std::int64_t threads = std::min({enough, widest[d], room});
    const std::int64_t blocks = divideUpByPowerOfTwo(extents[d], threads);
    // The fast variant numbers its threads in 31 bits, in each dimension.
    if (blocks > maxBlocks[d] || blocks * threads > std::int64_t{1} << 31)
      result.tooLong = d < 2 ? rank - 1 - d : rank == 4 && space[1].count > space[0].count ? 1 : 0;
    result.shape.threads[d] = threads;
    result.shape.blocks[d] = blocks;
    room = divideUpByPowerOfTwo(room, threads);
  }
  return result;
}

} // namespace gpuc::runtime
