// What a manifest must satisfy before anything uses it. A checksum shows only that the bytes are
// those that were written. The runtime, the solver and `--inspect` also rely on every number that
// refers to something, and check none themselves.
//
// Whatever a released compiler has made must pass, so a rule here may be loosened and never
// tightened.
#pragma once

#include "bundler/manifest.h"

#include <optional>

namespace gpuc::bundler {

/// The longest chain of terms, each an operand of the next. The solver recurses along it. The
/// compiler gives up on a formula at a quarter of this.
inline constexpr std::uint32_t tallestTerm = 8192;

/// Each returns the first flaw, such as "slot 3 lies beyond the parameters", or nothing.
std::optional<std::string> findFlaw(const abi::Descriptor &descriptor);
/// The images must have their bytes.
std::optional<std::string> findFlaw(const Manifest &manifest);

} // namespace gpuc::bundler
