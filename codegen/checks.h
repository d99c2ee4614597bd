// Safety rule 4 within the kernel, and the reports that `-fgpuc-check` needs.
//
// An access that the launch is sure to settle gets no check. One that it is expected to prove gets
// a *deferred* check, which runs only in the general variant, and only if the proof has failed.
#pragma once

#include "codegen/footprint.h"
#include "codegen/safety_options.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/ValueHandle.h>

namespace gpuc::codegen {

struct Check {
  Access access;
  std::string name;
  std::int64_t unit = 1;
  bool isDeferred = false;
  bool isTile = false;
  /// The access starts `position * scale + rest` bytes into what has `bytes` bytes.
  llvm::WeakTrackingVH position = nullptr;
  std::int64_t scale = 1;
  std::int64_t rest = 0;
  llvm::WeakTrackingVH bytes = nullptr;
  llvm::WeakTrackingVH length = nullptr;
  llvm::WeakTrackingVH fails = nullptr;
  /// If it fails just when `position` is not below this, without a sign; otherwise null.
  llvm::WeakTrackingVH limit = nullptr;
  /// With `limit`, where position 0 lies, if that is known.
  llvm::WeakTrackingVH start = nullptr;
};

/// A failure that is still to be given a block.
struct Guard {
  llvm::Instruction *before = nullptr;
  llvm::Value *fails = nullptr;
  const Check *check = nullptr;
  /// Null if the buffer is empty, and that is all there is to say.
  llvm::Value *position = nullptr;
};

/// Emits what the checks compare, before the loads are replaced. What cannot be checked adds an
/// error.
std::vector<Check> prepareChecks(KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                                 const Footprint &footprint, SafetyOptions options);

/// Emits their branches, after the loads are replaced.
void insertChecks(const KernelIr &kernel, Slots &slots, llvm::ArrayRef<Check> checks);

} // namespace gpuc::codegen
