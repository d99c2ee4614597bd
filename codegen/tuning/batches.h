// Keeps many loads of an inner loop in flight.
//
// A warp stops at the first use of a value that has not arrived. Where there are too few warps to
// fill those waits, a loop runs at one round for each trip to memory. So it is unrolled, and the
// loads of all the rounds in a batch come before their arithmetic and their stores.
#pragma once

#include "codegen/tuning/addresses.h"

namespace gpuc::codegen {

/// The registers of 32 bits that one batch of a loop's loads may fill.
inline constexpr unsigned batchRegisters = 128;

/// For the innermost loops without branches. A batch's loads fill at most `registers` of 32 bits.
/// Returns whether it has found any such loop.
bool batchLoads(llvm::Function &function, unsigned registers);

/// Moves what loads it can to the top of a block. With `separations`, they also pass stores to
/// their own buffer, and the block is right only where those hold.
void hoistLoads(llvm::BasicBlock &block, Separations *separations);

bool hasLoops(const llvm::Function &function);

/// Takes loads of what the previous round has stored out of those loops.
void carryRecurrences(llvm::Function &function);

} // namespace gpuc::codegen
