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

} // namespace

void dropDefaultAssertions(llvm::Module &kernels, clang::Preprocessor &preprocessor) {
  llvm::Function *fail = kernels.getFunction("_ZSt21__glibcxx_assert_failPKciS0_S0_");
  if (!fail || !areOnByDefault(preprocessor))
    return;
  // The test must go too. Before a block that is merely unreachable, it would be an assumption.
  for (llvm::User *user : fail->users()) {
    llvm::BasicBlock *failure = llvm::cast<llvm::Instruction>(user)->getParent();
    llvm::BasicBlock *test = failure->getSinglePredecessor();
    auto *branch = test ? llvm::dyn_cast<llvm::BranchInst>(test->getTerminator()) : nullptr;
    if (branch && branch->isConditional())
      branch->setCondition(
          llvm::ConstantInt::getBool(kernels.getContext(), branch->getSuccessor(0) != failure));
  }
}

} // namespace gpuc::frontend
