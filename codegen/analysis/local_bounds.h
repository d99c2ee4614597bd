// Keeps each access to a local, a constant table or a reduction's value within that object.
//
// Most have been bounded by their types already. What is left is pointer arithmetic on an element's
// address, and pointers that have been through memory or into a recursion. For those, the kernel
// keeps a list of its objects, in which it looks the pointer up when it gets it.
#pragma once

#include "codegen/analysis/points_to.h"

namespace gpuc::codegen {

void boundLocals(KernelIr &kernel, const PointsTo &pointsTo);

} // namespace gpuc::codegen
