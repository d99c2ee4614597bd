// The lanes variant, in which several neighbouring threads run one item together.
//
// All lanes of an item run the code outside its innermost loops, and so have the same values and
// take the same branches. The first of them makes that code's stores. The rounds of each innermost
// loop are dealt out, every n-th to a lane, and the lanes then combine their totals. So they fail
// together too, since such a loop has no check in it.
//
// codegen/devicelib/nvptx/lanes.cpp gives each item as many lanes as its loop's length calls for.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

/// `item` comes from `copyForCounting`. The result takes the logarithm of the number of lanes as a
/// further parameter. It is null unless the rounds of every innermost loop may run in any order.
llvm::Function *spreadOverLanes(llvm::Function &item, Optimiser &optimiser);

} // namespace gpuc::codegen
