#include "frontend/library/assertions.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::frontend {
namespace {

bool areOnByDefault(clang::Preprocessor &preprocessor) {
  const clang::MacroInfo *macro =
      preprocessor.getMacroInfo(preprocessor.getIdentifierInfo("_GLIBCXX_ASSERTIONS"));
  const clang::SourceManager &sources = preprocessor.getSourceManager();
  return macro && !preprocessor.isMacroDefined("_GLIBCXX_DEBUG") &&
         llvm::StringRef(sources.getPresumedLoc(macro->getDefinitionLoc()).getFilename())
             .ends_with("bits/c++config.h");
}

/// Makes the only branch to a block always go the other way.
void bypass(llvm::BasicBlock &failure) {
  llvm::BasicBlock *test = failure.getSinglePredecessor();
  auto *branch = test ? llvm::dyn_cast<llvm::BranchInst>(test->getTerminator()) : nullptr;
  if (branch && branch->isConditional())
    branch->setCondition(
        llvm::ConstantInt::getBool(failure.getContext(), branch->getSuccessor(0) != &failure));
}

} // namespace

void dropLibraryAssertions(llvm::Module &kernels, clang::Preprocessor &preprocessor) {
  if (llvm::Function *fail = kernels.getFunction("_ZSt21__glibcxx_assert_failPKciS0_S0_");
      fail && areOnByDefault(preprocessor))
    for (llvm::User *user : fail->users())
      bypass(*llvm::cast<llvm::Instruction>(user)->getParent());
  for (llvm::Function &function : kernels)
    if (function.getName().starts_with("_ZNKSt"))
      for (llvm::BasicBlock &block : function)
        if (llvm::isa<llvm::UnreachableInst>(block.front()))
          bypass(block);
}

} // namespace gpuc::frontend
