// Decides who checks each bound and each division: nobody, if the compiler can prove it or the
// buffer's own check says the same, and otherwise the launch or the kernel, as for an access.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// Fills in `footprint.requirements`. One that every item breaks adds an error.
void findRequirements(KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
                      Footprint &footprint);

} // namespace gpuc::codegen
