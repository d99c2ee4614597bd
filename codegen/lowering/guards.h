// Takes bounds checks out of inner loops, where a way out would stop unrolling and keep loads from
// overlapping.
//
// An index that moves by a constant is checked at both its ends, before the loop. In a loop that
// only reads, any other index is clamped, and the largest is checked after the loop.
#pragma once

#include "codegen/ir/accesses.h"
#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/ValueHandle.h>

namespace gpuc::codegen {

struct Check {
  Access access;
  std::string name;
  std::int64_t unit = 1;
  bool isFallback = false;
  bool isTile = false;
  /// The access starts `position * scale + rest` bytes into what has `bytes` bytes.
  llvm::WeakTrackingVH position = nullptr;
  std::int64_t scale = 1;
  std::int64_t rest = 0;
  llvm::WeakTrackingVH bytes = nullptr;
  llvm::WeakTrackingVH length = nullptr;
  llvm::WeakTrackingVH fails = nullptr;
  /// Unless this is null, the check fails just when `position`, without a sign, is not below it.
  llvm::WeakTrackingVH limit = nullptr;
  /// With a `limit`, this is the address of position 0, if that is known.
  llvm::WeakTrackingVH start = nullptr;
  /// Unless this is null, it is the position of the captured pointer, from which an error counts.
  llvm::WeakTrackingVH origin = nullptr;
  /// A requirement has no pointer. Unless it is a bound, it has its own message and arguments.
  std::string format = {};
  std::array<llvm::WeakTrackingVH, 2> shown = {};
};

/// A failure that is still to be given a block.
struct Guard {
  llvm::Instruction *before = nullptr;
  llvm::Value *fails = nullptr;
  const Check *check = nullptr;
  /// This is null if the buffer is empty, and that is all there is to say.
  llvm::Value *position = nullptr;
};

/// Decides where each check fails. It splits no block.
std::vector<Guard> placeGuards(const KernelIr &kernel, llvm::ArrayRef<Check> checks);

} // namespace gpuc::codegen
