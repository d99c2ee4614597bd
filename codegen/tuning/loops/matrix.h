// The matrix variant, which runs a contraction in `double` on the card's matrix units.
//
// The item's one loop must be `sum += left * right`, where some of its indices matter only to
// `left`, and others only to `right`. A matrix unit makes the same fused multiplications and
// additions as the item would, in the same order, so the bits stay.
//
// The item is taken apart into the functions below, and codegen/devicelib/nvptx/matrix.cpp puts
// them together again for 32 by 32 items.
#pragma once

#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

struct Contraction {
  /// These four come from prefix.h. `rounds` is the same for all items.
  llvm::Function *rounds;
  llvm::Function *start;
  llvm::Function *left;
  llvm::Function *right;
  /// This is the item without its loop. It takes the sum as a further parameter.
  llvm::Function *finish;
  /// These have a bit for each dimension that only `left` depends on, and only `right`.
  std::uint32_t rows;
  std::uint32_t columns;
};

/// `item` comes from `copyForCounting`, and takes its `rank` indices last.
std::optional<Contraction> findContraction(llvm::Function &item, unsigned rank,
                                           Optimiser &optimiser);

} // namespace gpuc::codegen
