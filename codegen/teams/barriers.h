// Decides where a GPU's threads must wait for each other.
//
// A team's code is a series of *steps*: its phases, and the single accesses between them. A barrier
// goes before a step only if, since the last one, another thread may have touched what the step
// touches, and one of the two writes.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

struct BarrierPlan {
  struct Barrier {
    llvm::Instruction *before = nullptr;
    /// Whether it is needed only if buffers overlap, as they never do in the fast variant.
    bool isForOverlap = false;
  };
  std::vector<Barrier> barriers;
  /// What one thread does for the team, between phases. If its result is used, a barrier follows.
  std::vector<llvm::Instruction *> singles;
};

BarrierPlan planBarriers(const KernelIr &kernel, const Footprint &footprint);

} // namespace gpuc::codegen
