// Lets several small teams share a GPU's block.
//
// A multiprocessor holds only so many blocks, and a block takes whole warps. So a team of at most
// one warp gets a row of the block instead: `Descriptor::teamLanes` threads along x, of which the
// first have items. The launch chooses the number of rows. Each row has an equal part of the
// block's scratch, and its barriers hold only its own lanes, so the teams need not keep in step.
#pragma once

#include "codegen/ir/kernel_ir.h"

#include "abi/descriptor.h"

namespace gpuc::codegen {

/// It must follow every pass that adds a barrier or a use of scratch.
void admitNeighbours(const KernelIr &kernel, abi::Descriptor &descriptor);

} // namespace gpuc::codegen
