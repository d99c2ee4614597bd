// The words for what the solver has found, which the compiler and the runtime share.
#pragma once

#include "solver/solver.h"

namespace gpuc::solver {

/// "3" or "(3, 0)".
std::string describeItem(std::span<const std::int64_t> indices);

/// A format that takes an index and a number of elements. `name` has its quotes.
std::string outOfBoundsFormat(const std::string &name);

struct Explanation {
  std::string summary;
  /// What each of the two accesses does in the example; empty if there is no such access.
  std::array<std::string, 2> accesses;
  std::string fix;
};

/// Returns the whole message for `Broken` or `MayBeBroken`.
std::string explainRequirement(const Finding &finding, const abi::Footprint &footprint);

/// Of any other kind but `WritesValue`.
Explanation explain(const Finding &finding, const abi::Footprint &footprint, const Facts &facts);

} // namespace gpuc::solver
