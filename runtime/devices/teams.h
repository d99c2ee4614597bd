// The launch of teams: their scratch on every device, and their blocks on a GPU.
#pragma once

#include "runtime/devices/device.h"

#include <functional>

namespace gpuc::runtime {

inline bool hasTeams(const Launch &launch) { return launch.descriptor->footprint.teamItems != 0; }

/// Fills the slots that place the scratch, and returns the bytes that a team needs. Throws a
/// `gpuc::error` if that is more than `room`.
std::uint32_t layOutScratch(const Launch &launch, std::uint64_t room, const Device &device);

/// Calls `launch` with parts of `space` that each fit one grid; nearly always, with all of it. A
/// block has one dimension. In the grid, the space's last dimension goes along x, the one before it
/// along y, and the others along z.
void forEachGridOfTeams(
    std::span<const abi::Axis> space, Shape shape, const std::array<std::uint32_t, 3> &maxBlocks,
    const std::function<void(std::span<const abi::Axis>, const Shape &)> &launch);

} // namespace gpuc::runtime
