// The device's copy of an array has another address than the host's. So a kernel may only use of an
// address what the copy keeps: its distance from others, its low bits, and whether it is null.
#pragma once

#include "codegen/analysis/points_to.h"

namespace gpuc::codegen {

/// Takes a conversion of an address into a number, or a comparison of pointers. Returns an
/// instruction whose result would then differ from the host's, or null.
const llvm::Instruction *findUseOfNumber(const llvm::Instruction &start, const PointsTo &pointsTo);

} // namespace gpuc::codegen
