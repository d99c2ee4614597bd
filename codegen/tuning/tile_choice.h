// Chooses which dimension goes along x, and how many items of each a thread takes.
#pragma once

#include "abi/descriptor.h"
#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// How each access of a kernel moves through memory from one item to the next. It only guides
/// choices: a wrong figure here can cost speed, but changes no result.
struct Traffic {
  std::array<Movement, 4> strides;
  std::int64_t bytes = 0;
  AreaId buffer = 0;
  /// This is a guess at how many addresses an item goes through.
  double repeats = 1;
  /// The next round of an inner loop goes where the next item does.
  bool slides = false;
  bool writes = false;

  [[nodiscard]] bool dependsOn(std::size_t dimension) const {
    return strides[dimension].kind != Movement::Kind::None;
  }
};

/// Returns one for each different access to a buffer.
std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint);

using Tile = std::vector<abi::TileAxis>;

/// `size` counts the item's instructions, and `hasLoops` is about those that will not be unrolled.
Tile chooseTile(llvm::ArrayRef<Traffic> traffic, std::uint32_t rank, std::size_t size,
                bool hasLoops);

/// Returns the rows of a tile in a flat space, which is one column wide.
std::uint32_t chooseRows(llvm::ArrayRef<Traffic> traffic, std::size_t size, bool hasLoops);

std::uint32_t itemsOf(const Tile &tile);

/// What an item accesses, apart from what is the same for all.
std::int64_t bytesOf(llvm::ArrayRef<Traffic> traffic);

/// As much of that as a thread can hold in the registers that leave the card fully occupied.
inline constexpr std::int64_t usualBytes = 256;

} // namespace gpuc::codegen
