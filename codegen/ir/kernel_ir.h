// One kernel's functions, as the passes hand them on, and how they blame a place in them.
#pragma once

#include "abi/signature.h"
#include "codegen/ir/abi_table.h"
#include "codegen/ir/team.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

struct SafetyOptions {
  /// `-fno-gpuc-bounds` clears this.
  bool checksBounds = true;
  /// `-fgpuc-check` sets this.
  bool watches = false;
};

struct KernelIr {
  const abi::Signatures &signatures;
  const abi::Kernel &kernel;
  /// This is the kernel's position among the signatures' kernels.
  std::size_t number;
  const Target &target;
  SafetyOptions safety;
  /// Each of these roots takes the closure first. Only a reduction has the last two.
  llvm::Function *item = nullptr;
  llvm::Function *combine = nullptr;
  llvm::Function *initial = nullptr;
  /// These are the roots, and then the recursive functions, which are all that inlining leaves.
  llvm::SetVector<llvm::Function *> functions = {};
  std::vector<abi::Diagnostic> errors = {};
  Team team = Team();
  bool isOffered = item && item->hasFnAttribute(abi::offeredAttribute);
  std::string qualifier =
      item ? item->getFnAttribute(abi::qualifierAttribute).getValueAsString().str() : "";

  [[nodiscard]] bool isRoot(const llvm::Function *function) const {
    return function == item || function == combine || function == initial;
  }
  [[nodiscard]] llvm::Module &module() const { return *item->getParent(); }

  /// Returns a copy of the list, so that a pass may change the functions as it goes.
  [[nodiscard]] std::vector<llvm::Instruction *> instructions() const;

  /// Returns the innermost place in the user's own code on the way to an instruction.
  [[nodiscard]] abi::Location locate(const llvm::Instruction &instruction) const;

  /// Adds an error, with the chain of calls from the kernel.
  void refuse(const llvm::Instruction &instruction, const std::string &message,
              std::vector<abi::Note> notes = {},
              abi::Diagnostic::Cause cause = abi::Diagnostic::Cause::Limit);
};

/// Returns each kernel's `item` and, for a reduction, its `combine` and `initial`.
llvm::SmallVector<llvm::Function *> rootsOf(llvm::Module &module,
                                            llvm::ArrayRef<abi::Kernel> kernels);

bool isOffered(const llvm::Module &module, const abi::Kernel &kernel);

/// Returns `roots`, and the defined functions that they call, directly or not.
llvm::SetVector<llvm::Function *> reachableFunctions(llvm::ArrayRef<llvm::Function *> roots);

/// Returns the name of the function that an instruction calls, or nothing if it calls none by name.
llvm::StringRef calleeName(const llvm::Instruction &instruction);

/// Returns whether the function is written in the user's own files.
bool isUsersOwn(const llvm::Function &function, const abi::Signatures &signatures);

/// Makes it an error if a kernel still has the builder's place once it has been cleaned up.
void createRefusal(llvm::IRBuilderBase &builder, llvm::StringRef message);

/// Gives a generated function the line of `model`, so that what is inlined into it keeps its own.
llvm::DebugLoc giveScope(llvm::Function &function, const llvm::Function &model);

/// Adds a stack slot at the top of `function`, and returns a generic pointer to it.
llvm::Value *createLocal(llvm::Function &function, std::uint64_t bytes, std::uint64_t alignment);

} // namespace gpuc::codegen
