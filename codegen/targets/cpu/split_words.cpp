#include "codegen/targets/cpu/split_words.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// The low and the high half, if `word` is made of them.
std::optional<std::array<Value *, 2>> halvesOf(Value *word) {
  Value *low = nullptr;
  Value *high = nullptr;
  if (match(word, m_c_Or(m_ZExt(m_Value(low)), m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)))) &&
      low->getType()->isIntegerTy(32) && high->getType()->isIntegerTy(32))
    return {{low, high}};
  return std::nullopt;
}

bool carriesHalves(const PHINode &phi) {
  return phi.getType()->isIntegerTy(64) &&
         any_of(phi.incoming_values(), [](Value *value) { return halvesOf(value).has_value(); }) &&
         none_of(phi.incoming_values(), IsaPred<InvokeInst, CallBrInst>);
}

void split(PHINode &phi) {
  IRBuilder<> builder(&phi);
  Type *half = builder.getInt32Ty();
  PHINode *low = builder.CreatePHI(half, phi.getNumIncomingValues());
  PHINode *high = builder.CreatePHI(half, phi.getNumIncomingValues());
  // A block that comes in by several edges must bring the same values on each.
  SmallDenseMap<BasicBlock *, std::array<Value *, 2>> brought;
  for (const auto &[word, from] : zip(phi.incoming_values(), phi.blocks())) {
    const auto [halves, isNew] = brought.try_emplace(from);
    builder.SetInsertPoint(from->getTerminator());
    if (const auto known = halvesOf(word))
      halves->second = *known;
    else if (isNew)
      halves->second = {builder.CreateTrunc(word, half),
                        builder.CreateTrunc(builder.CreateLShr(word, 32), half)};
    low->addIncoming(halves->second[0], from);
    high->addIncoming(halves->second[1], from);
  }
  builder.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  Value *lower = builder.CreateZExt(low, phi.getType());
  Value *upper = builder.CreateShl(builder.CreateZExt(high, phi.getType()), 32);
  phi.replaceAllUsesWith(builder.CreateOr(lower, upper));
  phi.eraseFromParent();
}

} // namespace

PreservedAnalyses SplitWords::run(Function &function, FunctionAnalysisManager &) {
  bool hasChanged = false;
  // A word that has been split may come into another.
  for (bool goesOn = true; std::exchange(goesOn, false);) {
    for (BasicBlock &block : function) {
      for (PHINode &phi : make_early_inc_range(block.phis())) {
        if (carriesHalves(phi)) {
          split(phi);
          hasChanged = goesOn = true;
        }
      }
    }
  }
  return hasChanged ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
}

} // namespace gpuc::codegen
