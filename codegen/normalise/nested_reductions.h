// A reduction within a kernel is a plain loop to the analysis. But its operator is associative and
// commutative, so tuning may reorder it, and these marks say where.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {

/// Makes `gpuc::reduce` take its way for kernels.
void nestReductions(llvm::Module &module);

/// If the function is `std::reduce`, `std::transform_reduce` or that way of `gpuc::reduce`, this
/// marks what its own loops compute. Its calls must have been inlined.
void markIfReduction(llvm::Function &function);

bool isInNestedReduction(const llvm::Instruction &instruction);
/// The loop of a short reduction dissolves, and its operations then lie in a loop that is none.
bool isNestedReduction(const llvm::Loop &loop);

} // namespace gpuc::codegen
