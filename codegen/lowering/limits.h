// Emits what a bounds check compares: where each area starts and ends, and which area a pointer
// comes from.
#pragma once

#include "codegen/analysis/slots.h"
#include "codegen/lowering/rows.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// All are 64-bit integers. Only a tile has a pitch and a width: the bytes from one of its rows to
/// the next, and those of a row.
struct Limits {
  llvm::Value *start = nullptr;
  llvm::Value *bytes = nullptr;
  llvm::Value *pitch = nullptr;
  llvm::Value *width = nullptr;
  /// Only an allocation has bytes before `start`.
  llvm::Value *before = nullptr;
};

class LimitsBuilder {
public:
  /// As an origin: the pointer has been through memory or a call, and any of its areas will do.
  static constexpr AreaId anyArea = ~AreaId{0};

  LimitsBuilder(const KernelIr &checked, const PointsTo &analysis, Slots &parameters, Rows &looked);

  /// For a `gpuc::region`, those of the part that the item has taken last.
  Limits limitsOf(llvm::IRBuilderBase &builder, AreaId area, Slots::Need need);
  /// Returns those of the row that `pointer` leads into.
  Limits limitsOfRow(llvm::IRBuilderBase &builder, llvm::Value *pointer, AreaId row);
  /// The marker of the part that starts at `pointer`, if there is one in the same block.
  [[nodiscard]] const llvm::CallBase *partAt(const llvm::Value *pointer) const;
  static Limits limitsOf(llvm::IRBuilderBase &builder, const llvm::CallBase &part);
  /// Whether `pointer` is the very start of an area that is not divided into parts.
  [[nodiscard]] bool isStart(const llvm::Value *pointer) const {
    return starts.contains(pointer) || rows.isStart(pointer);
  }

  /// The number of the area, as a 32-bit integer.
  llvm::Value *originOf(llvm::Value *pointer, Slots::Need need);
  [[nodiscard]] static bool mayBeAny(const llvm::Value *origin);

private:
  llvm::Value *tableIn(llvm::Function &function);
  llvm::Value *loadedOrigin(llvm::LoadInst &load, Slots::Need need);
  Limits fromCells(llvm::IRBuilderBase &builder, AreaId area, Slots::Need need);

  const KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  Rows &rows;
  llvm::SmallPtrSet<const llvm::Value *, 8> starts;
  std::map<AreaId, std::vector<llvm::CallBase *>> parts;
  llvm::DenseMap<llvm::Function *, llvm::Value *> tables;
  llvm::DenseMap<std::pair<llvm::Value *, Slots::Need>, llvm::Value *> origins;
};

} // namespace gpuc::codegen
