// Answers how an offset moves from one item to the next, or from one round of a loop to the next.
#pragma once

#include "codegen/analysis/terms.h"

namespace gpuc::codegen {

/// A step adds 1 to the item's index in one dimension, or else to any one of some loops' counters.
struct Step {
  std::optional<std::int64_t> dimension;
  std::vector<TermId> counters = {};
};

/// Only `isExact` is a proof. The rest are guesses, on which nothing but speed may depend.
struct Movement {
  enum class Kind : std::uint8_t {
    None,
    Constant, ///< The offset usually moves by `bytes`.
    Wide,     ///< The distance is fixed at launch, as the length of a row is.
    Unknown   ///< The distance depends on data.
  };

  Kind kind = Kind::None;
  std::int64_t bytes = 0;
  /// The offset holds a multiple of what steps, so it is unlikely to take a value twice.
  bool spreads = false;
  /// Unless an index wraps, the offset is `bytes` times the index that steps, plus terms that do
  /// not depend on the item.
  bool isExact = false;
};

Movement movementOf(const Terms &terms, TermId offset, const Step &step);

} // namespace gpuc::codegen
