// How each access of a kernel moves through memory from one item to the next. It only guides
// choices: nothing that is made from it would be wrong if it were.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

struct Traffic {
  std::array<Movement, 4> strides;
  std::int64_t bytes = 0;
  AreaId buffer = 0;
  /// This is a guess at how many addresses an item goes through.
  double repeats = 1;
  /// The next round of an inner loop goes where the next item does.
  bool slides = false;

  [[nodiscard]] bool dependsOn(std::size_t dimension) const {
    return strides[dimension].kind != Movement::Kind::None;
  }
};

/// Returns one for each different access to a buffer.
std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint);

} // namespace gpuc::codegen
