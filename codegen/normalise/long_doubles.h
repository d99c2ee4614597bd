// No GPU has `long double`, but libraries often use it only to work out a constant, as libstdc++
// does for the bits that a real variate takes from its engine. The compiler then does that work.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

void foldLongDoubles(llvm::Function &function, Optimiser &optimiser);

} // namespace gpuc::codegen
