#include "codegen/host/rounds.h"

#include "abi/names.h"
#include "codegen/ir/calls.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral roundsFunction = "__gpuc_expect_rounds";

/// Returns the only block from which the loop ends without an exception or an abort, or null.
BasicBlock *onlyWayOut(const Loop &loop) {
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  erase_if(exits, [](const Loop::Edge &edge) {
    return edge.second->isEHPad() || isa<UnreachableInst>(edge.second->getTerminator());
  });
  return exits.size() == 1 ? exits.front().first : nullptr;
}

bool endsOffer(const CallBase &call) {
  return call.getCalledOperand()->getName() == abi::names::offer &&
         isa<ConstantPointerNull>(call.getArgOperand(0));
}

void announceIn(Function &function, ArrayRef<CallBase *> offers) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  const TargetLibraryInfoImpl knownFunctions(function.getParent()->getTargetTriple());
  TargetLibraryInfo library(knownFunctions, &function);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  for (CallBase *offer : offers) {
    if (Loop *around = loops.getLoopFor(offer->getParent()))
      simplifyLoop(around, &dominators, &loops, &evolution, &assumptions, nullptr, false);
    const Loop *loop = loops.getLoopFor(offer->getParent());
    const BasicBlock *wayOut = loop && loop->isLoopSimplifyForm() ? onlyWayOut(*loop) : nullptr;
    const SCEV *count = wayOut ? evolution.getExitCount(loop, wayOut) : nullptr;
    if (!count || isa<SCEVCouldNotCompute>(count))
      continue;
    IRBuilder<> builder(offer);
    Type *word = builder.getInt64Ty();
    const SCEV *left =
        evolution.getAddRecExpr(evolution.getTruncateOrZeroExtend(count, word),
                                evolution.getMinusOne(word), loop, SCEV::FlagAnyWrap);
    SCEVExpander expander(evolution, "rounds", false);
    expander.disableCanonicalMode();
    if (expander.isSafeToExpandAt(left, offer))
      callByName(builder, roundsFunction, builder.getVoidTy(),
                 expander.expandCodeFor(left, word, offer))
          ->setDoesNotThrow();
  }
}

} // namespace

void announceRounds(Module &host) {
  SetVector<Function *> offering;
  for (const char *name : {abi::names::offer, abi::names::beginLoop})
    if (Function *entry = host.getFunction(name))
      offering.insert(entry);
  MapVector<Function *, SmallVector<CallBase *>> offers;
  for (std::size_t k = 0; k < offering.size(); ++k) {
    for (User *user : offering[k]->users()) {
      auto *call = dyn_cast<CallBase>(user);
      if (!call || call->getCalledOperand() != offering[k] || endsOffer(*call))
        continue;
      offers[call->getFunction()].push_back(call);
      offering.insert(call->getFunction());
    }
  }
  for (const auto &[function, calls] : offers)
    if (!function->hasOptNone())
      announceIn(*function, calls);
}

} // namespace gpuc::codegen
