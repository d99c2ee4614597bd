// The device's copy of an array has another address than the host's. So a kernel may only use of an
// address what the copy keeps: its distance from others, its low bits, and whether it is null.
#pragma once

#include "codegen/analysis/points_to.h"

namespace gpuc::codegen {

struct NumberUse {
  /// Unless it is null, this instruction's result would differ from the host's.
  const llvm::Instruction *refused = nullptr;
  /// The kernel depends on so many low bits.
  unsigned bits = 0;
};

/// Follows the arithmetic on an integer that holds an address, until memory or a call takes it.
NumberUse followNumber(const llvm::Value &number, const PointsTo &pointsTo);

/// Returns true for a comparison with a pointer that is made of a plain number.
bool comparesWithNumber(const llvm::Instruction &instruction, const PointsTo &pointsTo);

} // namespace gpuc::codegen
