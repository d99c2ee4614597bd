#include "codegen/host/rounds.h"

#include "abi/names.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/loops.h"
#include "codegen/ir/references.h"

#include <llvm/ADT/MapVector.h>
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

/// An offer without a kernel only ends the last one.
bool makesOffer(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use) &&
         !(use->getName() == abi::names::offer && isa<ConstantPointerNull>(call->getArgOperand(0)));
}

void announceIn(Function &function, ArrayRef<CallBase *> offers) {
  Loops loops(function);
  ScalarEvolution &evolution = loops.evolution;
  for (CallBase *offer : offers) {
    const Loop *loop = loops.info.getLoopFor(offer->getParent());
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
  addUsers(offering, makesOffer);
  MapVector<Function *, SmallVector<CallBase *>> offers;
  for (Function *callee : offering)
    for (const Use &use : make_filter_range(callee->uses(), makesOffer))
      offers[cast<CallBase>(use.getUser())->getFunction()].push_back(cast<CallBase>(use.getUser()));
  for (const auto &[function, calls] : offers)
    if (!function->hasOptNone())
      announceIn(*function, calls);
}

} // namespace gpuc::codegen
