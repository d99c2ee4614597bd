// Gives a kernel of `parallel_teams` the form in which it is analysed.
//
// Every target analyses it in the form in which the CPU runs it: a team is one item of the space,
// and a phase is a loop over the team's items. That is also its meaning, so no clean-up can change
// what it does, and races between teams and all bounds need nothing new. Only after the verdict
// does a GPU turn each such loop into one round of the block's threads, which all run the code
// between the phases too.
//
// Starting from the GPU's form was rejected: there, `count += 1` in a phase folds to 1.
#pragma once

#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

/// Turns the markers of phases into loops, and fills in `kernel.team`. Other kernels have none.
void findTeam(KernelIr &kernel);

/// Adds the error that a phase writes a variable of the team's.
void refuseTeamVariable(KernelIr &kernel, const llvm::Instruction &write,
                        const llvm::Value &variable);

} // namespace gpuc::codegen
