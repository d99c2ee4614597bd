// Finds the loads of a loop whose addresses are known before it starts, for staging.h.
#pragma once

#include "codegen/tuning/loops/counted.h"

namespace gpuc::codegen {

/// A loop walks along a row if each round is at most so many bytes from the one before.
inline constexpr std::int64_t longestRowStep = 64;

/// Loads that every round makes, of memory that the launch does not write.
struct Stream {
  enum class Kind : std::uint8_t {
    Row,    ///< Each item walks along memory of its own.
    Sweep,  ///< All items walk along the same memory.
    Column, ///< A round lies far from the next.
  };

  Kind kind = Kind::Column;
  /// The first round reads `width` bytes from `start` on. Both values are in the preheader.
  llvm::Value *start = nullptr;
  llvm::Value *step = nullptr;
  std::int64_t width = 0;
  /// A round takes so much shared memory. But for a column, that is the step.
  std::int64_t bytes = 0;
  /// Each comes with its offset from `start`.
  llvm::SmallVector<std::pair<llvm::LoadInst *, std::int64_t>> loads = {};
};

/// The parameters are as for `stageLoads`.
llvm::SmallVector<Stream> findStreams(CountedLoop &counted, unsigned rank,
                                      llvm::function_ref<bool(unsigned)> isBuffer);

/// Returns true if the loop reads or writes a row that is not the same for all items.
bool walksOwnRow(llvm::BasicBlock &header, unsigned rank);

} // namespace gpuc::codegen
