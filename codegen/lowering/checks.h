// Safety rule 4 within the kernel, and the reports that `-fgpuc-check` needs.
//
// An access that the launch is sure to settle gets no check. One that it is expected to prove gets
// a *fallback* check, which runs only in the general variant, and only if the proof has failed.
#pragma once

#include "codegen/analysis/footprint.h"
#include "codegen/lowering/guards.h"
#include "codegen/lowering/rows.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ValueHandle.h>

namespace gpuc::codegen {

/// Emits what the checks compare, before the loads are replaced. What cannot be checked adds an
/// error.
std::vector<Check> prepareChecks(KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                                 Rows &rows, const Footprint &footprint);

/// Emits their branches, after the loads are replaced.
void insertChecks(const KernelIr &kernel, Slots &slots, const std::vector<Check> &checks);

} // namespace gpuc::codegen
