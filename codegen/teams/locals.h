// What a kernel of teams may do with its locals. On a GPU, each thread has its own copy of those
// that the team declares, so they must stay equal.
#pragma once

#include "codegen/analysis/points_to.h"

namespace gpuc::codegen {

/// Adds an error for a phase that writes one, and for what else a GPU's threads cannot do alike.
void checkTeamLocals(KernelIr &kernel, const PointsTo &pointsTo);

} // namespace gpuc::codegen
