// No GPU has `long double`, but libraries often use it only to work out a constant, as libstdc++
// does for the bits that a real variate takes from its engine. The compiler then does that work.
// It also rounds a constant table whose elements are rounded as they are read, like Boost's
// factorials.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

void foldLongDoubles(llvm::Function &function, Optimiser &optimiser);

/// Returns the error for an instruction that computes with `long double` because a library has
/// promoted its arguments, with the setting that stops that. For any other it returns nothing.
std::string explainPromotion(const llvm::Instruction &instruction);

} // namespace gpuc::codegen
