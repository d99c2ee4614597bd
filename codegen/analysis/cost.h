// Estimates what code costs, for the choices that depend on its size.
#pragma once

#include "codegen/ir/kernel_ir.h"

namespace gpuc::codegen {

struct Cost {
  std::size_t instructions = 0;
  /// So many of the instructions call a math function or a recursive one.
  std::size_t longCalls = 0;
  /// So many are floating-point divisions and square roots.
  std::size_t divisions = 0;

  /// Returns about how many instructions the optimiser has once the calls are inlined.
  [[nodiscard]] std::size_t size() const { return instructions + (99 * longCalls); }
  /// Returns about how many instructions a GPU runs.
  [[nodiscard]] std::size_t work() const { return size() + (19 * divisions); }
};

Cost costOf(llvm::ArrayRef<llvm::Function *> functions);

/// This is what a kernel costs before lowering adds to it.
struct KernelCost {
  Cost item;
  /// Such a kernel is bound by its arithmetic, and a second variant would only double a long
  /// compile.
  bool isHuge = false;
};

KernelCost estimateCost(const KernelIr &kernel);

} // namespace gpuc::codegen
