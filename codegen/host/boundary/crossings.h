// Finds the instructions at which control or data may leave the code that gpuc has compiled.
#pragma once

#include "abi/boundary.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen::boundary {

/// What the gate is told before an instruction. abi/boundary.h gives the words of each kind.
struct Crossing {
  abi::CallSite::Kind kind;
  /// This is null unless the gate must know whose code a direct call runs.
  llvm::GlobalValue *callee = nullptr;
  llvm::SmallVector<llvm::Value *, 3> words = {};
};

bool isOfRuntime(const llvm::CallBase &call);

class Crossings {
public:
  explicit Crossings(llvm::Module &module);

  [[nodiscard]] llvm::SmallVector<Crossing, 2> of(llvm::Instruction &instruction) const;
  /// Returns true if data may be on the device after the instruction that was not there before.
  [[nodiscard]] bool mayLaunch(const llvm::Instruction &instruction) const;

private:
  using Functions = llvm::DenseSet<const llvm::Function *>;

  /// These functions have a crossing or may launch, themselves or in what they call.
  Functions crossing;
  Functions launching;
};

} // namespace gpuc::codegen::boundary
