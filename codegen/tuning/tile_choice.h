// Chooses which dimension goes along x, and how many items of each a thread takes.
#pragma once

#include "abi/descriptor.h"
#include "codegen/tuning/traffic.h"

namespace gpuc::codegen {

using Tile = std::vector<abi::TileAxis>;

/// `size` counts the item's instructions, and `hasLoops` is about those that will not be unrolled.
Tile chooseTile(llvm::ArrayRef<Traffic> traffic, std::uint32_t rank, std::size_t size,
                bool hasLoops);

std::uint32_t itemsOf(const Tile &tile);

/// What an item accesses, apart from what is the same for all.
std::int64_t bytesOf(llvm::ArrayRef<Traffic> traffic);

/// As much of that as a thread can hold in the registers that leave the card fully occupied.
inline constexpr std::int64_t usualBytes = 256;

} // namespace gpuc::codegen
