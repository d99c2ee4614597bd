// What an object holds for abi/boundary.h: the marks, the module, and the tests that call its gate.
#pragma once

#include "codegen/host/boundary/crossings.h"

#include <llvm/IR/IRBuilder.h>

#include <map>

namespace gpuc::codegen::boundary {

class HostModule {
public:
  /// Defines the module and its note. The link uses one of each.
  HostModule(llvm::Module &host, bool isBitcode);

  void mark(llvm::Function &function) const;
  void test(const Crossing &crossing, llvm::Instruction &before);

private:
  /// A pointer that a call is given, and the size of what it leads to.
  using Argument = std::pair<llvm::Value *, std::uint16_t>;

  llvm::Value *load(llvm::Value *base, std::size_t offset, llvm::Type *type);
  llvm::Value *needsGate(const Crossing &crossing);
  llvm::GlobalVariable *flagFor(const Crossing &crossing);
  llvm::Constant *siteFor(const Crossing &crossing, llvm::ArrayRef<Argument> pointers);

  llvm::Module &module;
  llvm::IRBuilder<> builder;
  llvm::GlobalVariable *record;
  llvm::MDNode *marks;
  /// Whether the gate clears a flag depends only on the callee and the kind.
  using Key = std::pair<llvm::GlobalValue *, abi::CallSite::Kind>;
  std::map<Key, llvm::GlobalVariable *> flags;
  std::map<std::pair<Key, llvm::SmallVector<std::uint16_t, 4>>, llvm::Constant *> sites;
};

} // namespace gpuc::codegen::boundary
