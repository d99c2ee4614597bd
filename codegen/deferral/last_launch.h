// Tells right after a launch whether it is the last of its region.
//
// A flush may only throw where a landing pad is known to fit, and the end of a loop has none. A
// launch has one. So where the loop's condition can be worked out in advance, the flush is done as
// the tail of the last launch, and a failed copy is that launch's error.
#pragma once

#include "codegen/deferral/regions.h"

namespace gpuc::codegen::deferral {

/// As `Foresight::finish`. The answer is true only if the region ends before another launch.
llvm::SmallVector<llvm::Instruction *> foreseeEnd(llvm::CallBase &launch, const Region &region);

} // namespace gpuc::codegen::deferral
