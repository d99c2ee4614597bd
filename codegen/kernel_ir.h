// One kernel's functions, as the passes hand them on, and how they blame a place in them.
#pragma once

#include "abi/signature.h"
#include "codegen/abi_table.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {

struct Team;

struct KernelIr {
  const abi::Signatures &signatures;
  const abi::Kernel &kernel;
  TargetKind target;
  /// Each takes the closure first. Only a reduction has the last two.
  llvm::Function *item = nullptr;
  llvm::Function *combine = nullptr;
  llvm::Function *initial = nullptr;
  /// Those three, and then the recursive functions, which are all that inlining leaves.
  llvm::SetVector<llvm::Function *> functions = {};
  std::vector<abi::Diagnostic> errors = {};
  /// Null unless the kernel is one of teams.
  Team *team = nullptr;

  [[nodiscard]] bool isRoot(const llvm::Function *function) const {
    return function == item || function == combine || function == initial;
  }
  [[nodiscard]] llvm::Module &module() const { return *item->getParent(); }

  /// A copy, so that a pass may change the functions as it goes.
  [[nodiscard]] std::vector<llvm::Instruction *> instructions() const;

  /// The innermost place in the user's own code on the way to an instruction.
  [[nodiscard]] abi::Location locate(const llvm::Instruction &instruction) const;

  /// Adds an error, with the chain of calls from the kernel.
  void refuse(const llvm::Instruction &instruction, const std::string &message,
              std::vector<abi::Note> notes = {});
};

/// `roots`, and the defined functions that they call, directly or not.
llvm::SetVector<llvm::Function *> reachableFunctions(llvm::ArrayRef<llvm::Function *> roots);

/// The name of the function that an instruction calls; empty if it calls none by name.
llvm::StringRef calleeName(const llvm::Instruction &instruction);

/// Gives a generated function the line of `model`, so that what is inlined into it keeps its own.
llvm::DebugLoc giveScope(llvm::Function &function, const llvm::Function &model);

/// A stack slot at the top of `function`, as a pointer of the default address space.
llvm::Value *createLocal(llvm::Function &function, std::uint64_t bytes, std::uint64_t alignment);

} // namespace gpuc::codegen
