// The pointers that a kernel loads from tables.
//
// A table crosses as it is, with the host's addresses in it. For each pointer among its members,
// the launch makes a *directory* (abi/kernel_abi.h) that gives every element's row on the device. A
// load of such a pointer becomes a look into the directory, whose entry also has the row's bounds.
#pragma once

#include "codegen/analysis/slots.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

class Rows {
public:
  /// Emits the look-ups. A row that the kernel accesses without a trace of its entry adds an error.
  Rows(KernelIr &lowered, const PointsTo &analysis, Slots &parameters, const Boundary &boundary);

  /// Loads the member at `offset` of the `abi::Row` that a pointer comes from. That is the empty
  /// one while the pointer leads into another area than `row`.
  llvm::Value *load(llvm::IRBuilderBase &builder, llvm::Value *pointer, AreaId row,
                    std::size_t offset);
  /// Returns true if the value is a row's own pointer, as it has been loaded.
  [[nodiscard]] bool isStart(const llvm::Value *pointer) const;

  /// Gives the users of the loads the device's addresses. The loads stay, for their bounds checks.
  void replaceLoads();

private:
  /// It loses track of a pointer that has been through memory or arithmetic.
  llvm::Value *entryOf(llvm::Value *pointer, AreaId row);
  llvm::Value *lookUp(const RowLoad &from);
  llvm::Value *entryAt(llvm::IRBuilderBase &builder, AreaId row, llvm::Value *number);
  llvm::Value *directoryOf(llvm::IRBuilderBase &builder, AreaId row);

  const PointsTo &pointsTo;
  Slots &slots;
  llvm::MapVector<const llvm::Value *, RowLoad> loads;
  llvm::DenseMap<std::pair<llvm::Value *, AreaId>, llvm::Value *> entries;
  bool hasLostTrack = false;
};

} // namespace gpuc::codegen
