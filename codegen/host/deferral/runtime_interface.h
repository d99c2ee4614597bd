// Emits the calls of abi/deferral.h into one function, and the inline tests that skip them.
#pragma once

#include "abi/names.h"
#include "codegen/host/deferral/effects.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen::deferral {

/// An access that is announced to the runtime before an instruction.
struct Touch {
  llvm::Instruction *before;
  Access access;
  /// From the access's pointer.
  std::int64_t offset = 0;
  /// Whether the very next access writes all of it.
  bool isOverwritten = false;
  /// Whether it is skipped inline, unless it lies among the launches' data.
  bool isTested = true;
};

class RuntimeInterface {
public:
  explicit RuntimeInterface(llvm::Function &host);

  /// Follows each launch. The window's address is not kept across a barrier, since a fiber may
  /// come back from one in another thread.
  void fetchWindow(llvm::Instruction *before);
  llvm::Value *isWindowEmpty(llvm::Instruction *before);

  void deferLaunch(llvm::CallBase &launch);
  void touch(const Touch &touch);
  void takePrecaution(llvm::CallBase &call, const Effect &effect);

  void settle(llvm::Instruction *before);

  void beginChain(llvm::Instruction *before);
  void endChain(llvm::Instruction *before, llvm::CallBase &last);

  /// Sends a library call through a function that settles if an exception passes.
  void settleIfThrows(llvm::CallBase &call);

  /// Comes last.
  void finish();

private:
  void moveTo(llvm::Instruction *before);
  llvm::CallInst *callRuntime(llvm::StringRef name, llvm::ArrayRef<llvm::Value *> arguments,
                              llvm::Type *result = nullptr);
  llvm::Value *windowField(unsigned field);
  void enterRareBranch(llvm::Value *condition);
  void touchRange(const Touch &touch, llvm::Value *begin, llvm::Value *bytes);
  llvm::Function *settlingWrapper(llvm::CallBase &call);

  llvm::Function &function;
  llvm::Module &module;
  llvm::IRBuilder<> builder;
  /// Holds the address of the thread's window inside the zone, and of `emptyWindow` outside.
  llvm::AllocaInst *window;
  llvm::Constant *emptyWindow;
  llvm::SmallVector<llvm::CallInst *> fetches;
};

/// The point that is reached when `call` returns, and only then.
llvm::Instruction *pointAfter(llvm::CallBase &call);

/// Makes `call` call `callee`, of the same type, and drops what was known of the old callee.
void redirect(llvm::CallBase &call, llvm::Function &callee);

/// Drops what the optimiser has inferred about a function's use of memory, which touches belie.
[[nodiscard]] llvm::AttributeList
withoutMemoryFacts(llvm::AttributeList attributes, llvm::LLVMContext &context, unsigned arguments);

} // namespace gpuc::codegen::deferral
