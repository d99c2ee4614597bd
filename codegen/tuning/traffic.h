// How each access of a kernel moves through memory from one item to the next. It only guides
// choices: nothing that is made from it would be wrong if it were.
#pragma once

#include "codegen/footprint.h"

namespace gpuc::codegen {

/// What a step of one index does to an address.
struct Stride {
  enum class Kind : std::uint8_t {
    None,
    Constant,
    Wide,   ///< It is fixed at launch, as the length of a row is.
    Unknown ///< It depends on data.
  };
  Kind kind = Kind::None;
  std::int64_t bytes = 0;
};

struct Traffic {
  std::array<Stride, 4> strides;
  std::int64_t bytes = 0;
  RegionId buffer = 0;
  /// A guess at how many addresses an item goes through.
  double repeats = 1;
  /// Whether the next round of an inner loop goes where the next item does.
  bool slides = false;

  [[nodiscard]] bool dependsOn(std::size_t dimension) const {
    return strides[dimension].kind != Stride::Kind::None;
  }
};

/// One for each different access to a buffer.
std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint);

} // namespace gpuc::codegen
