// What the compiler settles about rules 2 and 4 before it knows a launch.
//
// Every launch is checked with its own values, so nothing here is needed for safety. A race is a
// compile error only if no sensible launch escapes it: it shows between neighbouring items, or in a
// space that is a constant, and for each of several samples of the kernel's parameters. Samples
// speak for all values where these only enter sums and products; elsewhere, the launch decides.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// What no launch is likely to prove, so that the inspector must verify it.
struct Doubts {
  std::set<AreaId> areas;
  /// These are in doubt only in a launch where they share their memory with something written.
  std::set<AreaId> ifShared;
  /// Data decides the indices of these accesses through raw pointers. While it stays the same, one
  /// inspection saves a GPU their checks. On the CPU, seeing that would cost more than the checks
  /// do.
  std::set<const llvm::Use *> gathers;
  /// True if nearly every launch will need the inspector.
  bool areUsual = false;
  /// These are the kernel's errors if it cannot have an inspector.
  std::vector<abi::Diagnostic> errors;
};

/// Adds an error to `kernel` for each race that is certain.
Doubts refuseRaces(KernelIr &kernel, const PointsTo &pointsTo, const Footprint &footprint);

/// Sets each access's `check`: the launch alone if it is sure to get an answer, and the kernel
/// alone if the launch is unlikely to prove anything.
void chooseChecks(const KernelIr &kernel, Footprint &footprint);

} // namespace gpuc::codegen
