// Tells right after a launch whether it is the last of its zone.
//
// A flush may only throw where a landing pad is known to fit, and the end of a loop has none. A
// launch has one. So where the loop's condition can be worked out in advance, the flush is done as
// the tail of the last launch, and a failed copy is that launch's error.
#pragma once

#include "codegen/host/deferral/zones.h"

namespace gpuc::codegen::deferral {

/// As `Lookahead::finish`. The answer is true only if the zone ends before another launch.
llvm::SmallVector<llvm::Instruction *> foreseeEnd(llvm::CallBase &launch, const Zone &zone);

} // namespace gpuc::codegen::deferral
