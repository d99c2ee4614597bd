// Keeps many loads of an inner loop in flight.
//
// A warp stops at the first use of a value that has not arrived. Where there are too few warps to
// fill those waits, a loop runs at one round for each trip to memory. So it is unrolled, and the
// loads of all the rounds in a batch come before their arithmetic and their stores.
#pragma once

#include "codegen/tuning/addresses.h"

namespace gpuc::codegen {

struct BatchLimits {
  /// One batch's loads may fill so many registers of 32 bits.
  unsigned registers = 128;
  /// Twice as many gain a third for the shortest loops, but double the time that they take to
  /// compile.
  unsigned rounds = 16;
  /// Each call of the math library becomes a copy of a long function.
  unsigned roundsWithMath = 1;
  /// If this is true, the rounds that fill no batch make one too, in a loop that gathers and does
  /// not write. That repeats some work, but saves two trips to memory for each of those rounds.
  bool batchesRest = false;
};

/// For the innermost loops without branches. Returns whether it has found any such loop.
bool batchLoads(llvm::Function &function, BatchLimits limits = {});

/// Moves what loads it can to the top of a block. With `separations`, they also pass stores to
/// their own buffer, and the block is right only where those hold.
void hoistLoads(llvm::BasicBlock &block, Separations *separations);

bool hasLoops(const llvm::Function &function);

/// Takes loads of what the previous round has stored out of those loops.
void carryRecurrences(llvm::Function &function);

} // namespace gpuc::codegen
