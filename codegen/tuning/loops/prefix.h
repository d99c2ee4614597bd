// Cuts from an item the code that computes one value of a loop, so that a thread can ask for that
// value without running the item.
#pragma once

#include "codegen/tuning/loops/counted.h"

namespace gpuc::codegen {

/// Returns a function with the item's parameters, which returns how many rounds the loop has when
/// the item first comes to it. That is 0 if the item ends or fails before.
///
/// Like the next two, it writes nothing. It is null if the value may depend on what the item
/// writes.
llvm::Function *sliceRounds(llvm::BasicBlock &header, Optimiser &optimiser);

/// Does the same for the first value of a phi in that header. The item must come to the loop.
llvm::Function *sliceStart(llvm::PHINode &phi, Optimiser &optimiser);

/// Does the same for a value in a loop of one block. The number of the round is a further
/// parameter, and the value must not depend on what earlier rounds have computed.
llvm::Function *sliceRound(llvm::BasicBlock &header, llvm::Value &value, Optimiser &optimiser);

} // namespace gpuc::codegen
