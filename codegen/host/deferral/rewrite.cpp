#include "codegen/host/deferral/rewrite.h"

#include "codegen/host/deferral/chains.h"
#include "codegen/host/deferral/host_loops.h"
#include "codegen/host/deferral/runtime_interface.h"
#include "codegen/ir/calls.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// Widens `earlier` by `touch` if the two are neighbours. No launch lies between them.
bool joins(Touch &earlier, const Touch &touch) {
  const auto *own = dyn_cast_or_null<ConstantInt>(earlier.access.bytes);
  const auto *other = dyn_cast_or_null<ConstantInt>(touch.access.bytes);
  if (!own || !other || earlier.access.pointer != touch.access.pointer ||
      earlier.access.kind != touch.access.kind)
    return false;
  const std::int64_t ownEnd = earlier.offset + own->getSExtValue();
  const std::int64_t otherEnd = touch.offset + other->getSExtValue();
  if (touch.offset > ownEnd || earlier.offset > otherEnd)
    return false;
  earlier.isOverwritten = false;
  earlier.offset = std::min(earlier.offset, touch.offset);
  earlier.access.bytes =
      ConstantInt::get(own->getType(), std::max(ownEnd, otherEnd) - earlier.offset);
  return true;
}

std::vector<Touch> touchesOf(const Zone &zone) {
  // The search for a neighbour stays linear in a long block.
  constexpr std::size_t mostCandidates = 32;
  std::vector<Touch> touches;
  std::size_t firstCandidate = 0;
  const BasicBlock *block = nullptr;
  for (const Zone::Member &member : zone.members) {
    Instruction *instruction = member.instruction;
    const bool isSimple = isa<LoadInst, StoreInst>(instruction);
    if (std::exchange(block, instruction->getParent()) != instruction->getParent())
      firstCandidate = touches.size();
    for (const Access &access :
         member.isEntered ? ArrayRef(member.effect.accesses) : ArrayRef<Access>()) {
      Touch touch{instruction, access, 0, isa<StoreInst>(instruction)};
      if (isSimple) {
        APInt offset(64, 0);
        Value *base = access.pointer->stripAndAccumulateConstantOffsets(
            instruction->getDataLayout(), offset, true);
        if (offset.isSignedIntN(32) && base->getType() == access.pointer->getType()) {
          touch.access.pointer = base;
          touch.offset = offset.getSExtValue();
        }
      }
      const auto candidates =
          MutableArrayRef(touches).drop_front(firstCandidate).take_back(mostCandidates);
      if (!isSimple || none_of(candidates, [&](Touch &each) { return joins(each, touch); }))
        touches.push_back(touch);
    }
    if (!isSimple)
      firstCandidate = touches.size();
  }
  return touches;
}

/// Inserts what `Lookahead` has made, and returns a point that is reached if its answer is true.
Instruction *branchOn(ArrayRef<Instruction *> foreseen, Instruction *before) {
  for (Instruction *instruction : foreseen)
    instruction->insertBefore(before->getIterator());
  return SplitBlockAndInsertIfThen(foreseen.back(), before, false);
}

class Rewriter {
public:
  Rewriter(Function &host, Role role, const Summaries &known)
      : function(host), summaries(known), loops(host), zone(host, role, known), runtime(host) {}

  /// `plain` does the same as the function when nothing is deferred.
  void receiveDeferredData(Function *plain) {
    BasicBlock &entry = function.getEntryBlock();
    Instruction *start = &*entry.getFirstNonPHIOrDbgOrAlloca()->getIterator();
    // The first instruction after the variables gives the window's variable its value.
    start = start->getNextNode();
    if (!zone.entered.contains(&entry))
      return runtime.settle(start);
    runtime.fetchWindow(start);
    if (plain)
      shortcut = {start, plain};
  }

  void rewrite(const Twins &twins) {
    std::vector<Touch> touches = touchesOf(zone);
    loops.hoist(touches, zone);
    if (!shortcut.plain)
      loops.addPlainCopies(touches, zone, runtime);

    const SmallVector<Chain> chains = findChains();

    // From here on blocks are split, so all that is known by its block comes first.
    SmallVector<Instruction *> exits;
    for (const auto &[exit, predecessors] : zone.exits)
      exits.push_back(SplitBlockPredecessors(exit, predecessors, "")->getTerminator());
    for (Instruction *exit : exits)
      runtime.settle(exit);
    if (shortcut.plain)
      addShortcut();
    for (const Zone::Member &member : zone.members)
      if (auto *call = dyn_cast<CallBase>(member.instruction))
        rewriteCall(*call, member, twins);
    for (const Chain &chain : chains) {
      runtime.beginChain(chain.first);
      if (!chain.breaks.empty())
        runtime.endChain(branchOn(chain.breaks, pointAfter(*chain.first)), *chain.first);
      runtime.endChain(pointAfter(*chain.last), *chain.last);
    }
    for (const Touch &touch : touches)
      runtime.touch(touch);
    runtime.finish();
  }

private:
  [[nodiscard]] SmallVector<Chain> findChains() const {
    SmallVector<Chain> chains;
    for (const Zone::Member &member : zone.members)
      if (auto *first = dyn_cast<CallBase>(member.instruction); first && member.isLeft)
        if (std::optional<Chain> chain = chainFrom(*first, summaries))
          chains.push_back(std::move(*chain));
    return chains;
  }

  void rewriteCall(CallBase &call, const Zone::Member &member, const Twins &twins) {
    const Effect &effect = member.effect;
    if (effect.kind == Effect::Kind::Launch)
      runtime.deferLaunch(call);
    else if (effect.callee)
      redirect(call, *twins.lookup(effect.callee));
    else if (effect.mayThrow)
      runtime.settleIfThrows(call);
    runtime.takePrecaution(call, effect);

    if (member.isLast)
      runtime.settle(pointAfter(call));
    else if (zone.launches.contains(&call) && member.isLeft)
      runtime.fetchWindow(pointAfter(call));
  }

  void addShortcut() {
    Instruction *end =
        SplitBlockAndInsertIfThen(runtime.isWindowEmpty(shortcut.before), shortcut.before, true);
    IRBuilder<> builder(end);
    if (DISubprogram *scope = function.getSubprogram())
      builder.SetCurrentDebugLocation(DILocation::get(function.getContext(), 0, 0, scope));
    CallInst *call = builder.CreateCall(shortcut.plain,
                                        SmallVector<Value *>(make_pointer_range(function.args())));
    call->setCallingConv(function.getCallingConv());
    call->setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
    builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
    end->eraseFromParent();
  }

  Function &function;
  const Summaries &summaries;
  HostLoops loops;
  Zone zone;
  RuntimeInterface runtime;
  struct {
    Instruction *before = nullptr;
    Function *plain = nullptr;
  } shortcut;
};

void prepare(Function &function) {
  EliminateUnreachableBlocks(function);
  gatherVariables(function);
}

} // namespace

void rewriteOriginal(Function &function, const Summaries &summaries, const Twins &twins) {
  prepare(function);
  Rewriter(function, Role::Original, summaries).rewrite(twins);
}

void rewriteTwin(Function &original, const Summaries &summaries, const Twins &twins) {
  Function &twin = *twins.lookup(&original);
  prepare(twin);
  Rewriter rewriter(twin, Role::Twin, summaries);
  rewriter.receiveDeferredData(summaries.of(original).launches ? nullptr : &original);
  rewriter.rewrite(twins);
}

} // namespace gpuc::codegen::deferral
