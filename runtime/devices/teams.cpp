#include "runtime/devices/teams.h"

#include "runtime/launch/verdicts.h"
#include "solver/solver.h"

#include <gpuc/error.hpp>

#include <cstring>

namespace gpuc::runtime {
namespace {

using abi::Slot;

/// Returns where the last ends.
std::uint64_t placeVariableScratch(const Launch &launch) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  const abi::Footprint &footprint = descriptor.footprint;
  std::vector<std::int64_t> inputs;
  inputs.reserve(footprint.inputs.size());
  for (const abi::Input &input : footprint.inputs)
    inputs.push_back(valueOf(input, launch.parameters));
  solver::Solver solver(footprint, {launch.space, inputs});

  std::uint64_t end = descriptor.fixedScratchBytes;
  for (const Slot &last : descriptor.slots) {
    if (last.kind != Slot::Kind::ScratchEnd)
      continue;
    const abi::Scratch &scratch = footprint.scratch[last.source];
    const solver::Wide length = solver.lengthOfScratch(last.source);
    if (length < 0)
      throw error("'" + footprint.texts[scratch.name] + "' has the negative length " +
                  std::to_string(static_cast<std::int64_t>(length)));
    const std::uint64_t start = (end + abi::scratchAlignment - 1) & -abi::scratchAlignment;
    end = static_cast<std::uint64_t>(std::min<solver::Wide>(
        start + std::min<solver::Wide>(length, INT64_MAX) * scratch.unit, INT64_MAX));
    for (const Slot &slot : descriptor.slots)
      if (slot.source == last.source &&
          (slot.kind == Slot::Kind::ScratchStart || slot.kind == Slot::Kind::ScratchEnd))
        std::memcpy(launch.parameters + slot.position,
                    slot.kind == Slot::Kind::ScratchStart ? &start : &end, slot.bytes);
  }
  return end;
}

} // namespace

std::uint32_t layOutScratch(const Launch &launch, std::uint64_t room, const Device &device) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  const bool isFixed = std::ranges::find(descriptor.slots, Slot::Kind::ScratchEnd, &Slot::kind) ==
                       descriptor.slots.end();
  const std::uint64_t bytes = isFixed ? descriptor.fixedScratchBytes : placeVariableScratch(launch);
  if (bytes > room)
    throw error("a team needs " + std::to_string(bytes) + " bytes of scratch, and " +
                device.name() + " (" + device.model() + ") has " + std::to_string(room) +
                " for each; use smaller tiles");
  return bytes;
}

void forEachGridOfTeams(
    std::span<const abi::Axis> space, Shape shape, const std::array<std::uint32_t, 3> &maxBlocks,
    const std::function<void(std::span<const abi::Axis>, const Shape &)> &launch) {
  const std::size_t rank = space.size();
  const std::array<std::int64_t, 3> blocks{space.back().count, rank > 1 ? space[rank - 2].count : 1,
                                           rank > 2 ? itemCount(space.first(rank - 2)) : 1};
  for (std::size_t d = 0; d < 3; ++d) {
    // The card's limit is for blocks of an ordinary size.
    if (blocks[d] <= maxBlocks[d] / (d == 0 ? divideUp(shape.threads[0], abi::blockThreads) : 1)) {
      shape.blocks[d] = blocks[d];
      continue;
    }
    const std::size_t longest = d < 2                                          ? rank - 1 - d
                                : rank == 4 && space[1].count > space[0].count ? 1
                                                                               : 0;
    const abi::Axis whole = space[longest];
    const std::int64_t half = whole.count / 2;
    std::vector<abi::Axis> part(space.begin(), space.end());
    for (const abi::Axis axis :
         {abi::Axis{whole.lower, half}, abi::Axis{whole.lower + half, whole.count - half}}) {
      part[longest] = axis;
      forEachGridOfTeams(part, shape, maxBlocks, launch);
    }
    return;
  }
  launch(space, shape);
}

} // namespace gpuc::runtime
