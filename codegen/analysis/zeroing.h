// Finds the local arrays and the scratch that need not start as zero, because each byte that is
// read has been written before.
//
// For a byte that is read, the steps of a write's loops tell in which iteration that write would
// have reached it. If the solver finds no byte that all such iterations miss, the zeros are never
// seen. A wrong guess of the iteration only keeps them.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// Deletes the needless zeroing of locals, and notes which scratch needs it. A read of scratch or
/// of a `per_item` that no write can come before adds an error.
void dropNeedlessZeroing(KernelIr &kernel, const PointsTo &pointsTo, Footprint &footprint);

} // namespace gpuc::codegen
