#include "runtime/devices/gpu/shared_loops.h"

#include <algorithm>
#include <bit>

namespace gpuc::runtime {
namespace {

using abi::Variant;

/// The cache serves shorter rows well to a thread each.
constexpr std::int64_t shortestRowBytes = 96;
constexpr std::int64_t warpThreads = 32;

struct Sizes {
  std::int64_t items;
  /// This is a guess, which holds if the items divide the largest buffer among them.
  std::int64_t rowBytes;
  std::int64_t multiprocessors;
};

SharedLoop inBlocks(Variant variant, std::int64_t blocks, std::uint32_t threads) {
  return {variant, {{static_cast<std::uint32_t>(blocks), 1, 1}, {threads, 1, 1}}};
}

std::optional<SharedLoop> planMatrix(const Launch &launch, Sizes sizes) {
  const auto countOf = [&](std::uint32_t dimensions) {
    std::int64_t count = 1;
    for (std::size_t d = 0; d < launch.space.size(); ++d)
      count *= (dimensions >> d & 1) != 0 ? launch.space[d].count : 1;
    return count;
  };
  constexpr std::int64_t side = abi::matrixSide;
  const std::int64_t rows = countOf(launch.descriptor->matrixRows);
  const std::int64_t columns = countOf(launch.descriptor->matrixColumns);
  const std::int64_t tiles =
      sizes.items / (rows * columns) * 2 * divideUp(rows, 2 * side) * divideUp(columns, side);
  if (std::min(rows, columns) < side / 2 || tiles < sizes.multiprocessors)
    return std::nullopt;
  return inBlocks(Variant::Matrix, divideUp(tiles, abi::matrixWarps), abi::matrixWarps * side);
}

/// Returns true if a loop of the kernel writes along a row, and no index comes from data.
bool onlyStreamsRows(const abi::Footprint &footprint) {
  using Kind = abi::Term::Kind;
  const auto reaching = [&](Kind kind) {
    std::vector<bool> reaches;
    for (const abi::Term &term : footprint.terms) {
      bool found = term.kind == kind;
      for (unsigned k = 0; k < term.operandCount(); ++k)
        found = found || reaches[term.operand(k)];
      reaches.push_back(found);
    }
    return reaches;
  };
  const std::vector<bool> counts = reaching(Kind::Counter), gathers = reaching(Kind::Unknown);
  return std::ranges::any_of(
             footprint.accesses,
             [&](const abi::Access &access) { return access.writes && counts[access.offset]; }) &&
         std::ranges::none_of(footprint.accesses,
                              [&](const abi::Access &access) { return gathers[access.offset]; });
}

/// Many small blocks spread long items evenly, but a block should have work for all its lanes.
SharedLoop planLanes(const Launch &launch, Sizes sizes, const GpuDriver::Properties &card) {
  constexpr std::int64_t warps = abi::lanesThreads / warpThreads;
  constexpr std::int64_t bytesForWarp = 2048;
  constexpr std::int64_t residentBlocks = 8;
  constexpr std::int64_t waves = 16;
  constexpr std::int64_t bytesForBlock = 16 << 10;
  const std::int64_t busy =
      sizes.rowBytes > bytesForBlock
          ? 1
          : warps * std::clamp<std::int64_t>(
                        bytesForWarp / std::max<std::int64_t>(sizes.rowBytes, 1), 1, 8);
  const std::int64_t inBlock =
      sizes.items <= residentBlocks * sizes.multiprocessors
          ? 1
          : std::clamp<std::int64_t>(sizes.items / (waves * residentBlocks * sizes.multiprocessors),
                                     busy, abi::lanesThreads);
  SharedLoop plan =
      inBlocks(Variant::Lanes, divideUp(sizes.items, std::bit_floor<std::uint64_t>(inBlock)),
               abi::lanesThreads);
  // On this card, rows that are read and written through a large first-level cache reach two thirds
  // of the memory's speed. Scratch that nothing uses makes that cache small.
  constexpr std::uint64_t beyondCaches = std::uint64_t{32} << 20;
  if (card.arch == "sm_90" && launch.largestBytes >= beyondCaches &&
      onlyStreamsRows(launch.descriptor->footprint))
    plan.shape.scratchBytes = card.scratchBytes / (residentBlocks + 1);
  return plan;
}

/// Few warps must each have several chunks under way. Many do that between them.
std::optional<SharedLoop> planStaged(const abi::Descriptor &descriptor, Sizes sizes,
                                     std::int64_t mostScratch) {
  const std::int64_t warps = divideUp(sizes.items, abi::stagedThreads);
  // The rest is left to the cache.
  const std::int64_t room = mostScratch * 2 / 3;
  const std::int64_t fitting =
      room / (divideUp(warps, sizes.multiprocessors) * descriptor.stageBytes);
  if (descriptor.walksRows ? sizes.rowBytes < shortestRowBytes : fitting < 2)
    return std::nullopt;
  SharedLoop plan = inBlocks(Variant::Staged, warps, abi::stagedThreads);
  plan.shape.scratchBytes = descriptor.stageBytes *
                            std::bit_floor<std::uint32_t>(std::clamp<std::int64_t>(fitting, 1, 4));
  return plan;
}

} // namespace

std::optional<SharedLoop> planSharedLoop(const Launch &launch, const GpuDriver::Properties &card,
                                         bool usesMatrixUnits) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  if (!descriptor.hasLoops || launch.variant != Variant::Fast)
    return std::nullopt;
  const std::int64_t items = itemCount(launch.space);
  if (items >= std::int64_t{1} << 31)
    return std::nullopt;
  const Sizes sizes{items, static_cast<std::int64_t>(launch.largestBytes) / items,
                    card.multiprocessors};
  if (descriptor.matrixRows != 0)
    return usesMatrixUnits ? planMatrix(launch, sizes) : std::nullopt;
  // The order of a sum depends on this choice, so it looks at nothing that changes between runs.
  if (descriptor.hasLanesVariant && ((descriptor.walksRows && sizes.rowBytes >= shortestRowBytes) ||
                                     items <= warpThreads * sizes.multiprocessors))
    return planLanes(launch, sizes, card);
  return descriptor.stageBytes != 0 ? planStaged(descriptor, sizes, card.scratchBytes)
                                    : std::nullopt;
}

} // namespace gpuc::runtime
