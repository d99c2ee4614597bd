#include "codegen/host/deferral/undo_spans.h"

#include "abi/deferral.h"
#include "codegen/host/deferral/runtime_interface.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// These keep the added code, and the search, small.
constexpr std::size_t mostStores = 24;
constexpr std::size_t mostBlocks = 256;

bool mayEndProcess(const CallBase &call) {
  const StringRef name = call.getCalledFunction()->getName();
  const auto *writes =
      name == "__gpuc_touch" ? dyn_cast<ConstantInt>(call.getArgOperand(2)) : nullptr;
  return isa<CallInst>(call) && !call.hasMetadata(pointersOnly) &&
         (name == "__gpuc_flush" || (writes && !writes->equalsInt(abi::writesAll)));
}

class Explorer {
public:
  Explorer(Function &function, const DenseSet<const Instruction *> &harmlessCalls)
      : harmless(harmlessCalls), dominators(function), loops(dominators) {
    const ReversePostOrderTraversal<Function *> traversal(&function);
    isReducible = !containsIrreducibleCFG<const BasicBlock *>(traversal, loops);
    blocks.assign(traversal.begin(), traversal.end());
    for (const auto &[number, block] : enumerate(blocks))
      numbers[block] = number;
  }

  UndoSpan explore(CallBase &launch) {
    found = {&launch};
    if (!isReducible || !numbers.contains(launch.getParent()))
      return found;
    laps.clear();
    neededStores = 0;
    if (launch.isTerminator())
      reach(*cast<InvokeInst>(launch).getNormalDest(), 0);
    else
      follow(launch.getNextNode(), 0);
    while (!waiting.empty()) {
      const auto [lap, number] = waiting.extract(waiting.begin()).value();
      follow(&blocks[number]->front(), lap);
    }
    found.stores.truncate(neededStores);
    if (none_of(found.copies, [&](CallInst *copy) { return laps.lookup(copy->getParent()) == 1; }))
      found.renewedValues.clear();
    return found;
  }

private:
  [[nodiscard]] bool precedesLaunch(const BasicBlock &block) const {
    return dominators.dominates(&block, found.launch->getParent());
  }

  void reach(BasicBlock &block, unsigned lap) {
    lap = precedesLaunch(block) ? 1 : lap;
    if (!laps.try_emplace(&block, lap).second)
      return;
    if (block.isEHPad() || laps.size() > mostBlocks)
      found.limits.push_back(&*block.getFirstInsertionPt());
    else
      waiting.emplace(lap, numbers.lookup(&block));
  }

  void follow(Instruction *first, unsigned lap) {
    BasicBlock *block = first->getParent();
    const bool renews = lap == 1 && isa<InvokeInst>(found.launch) && precedesLaunch(*block);
    // Nothing may run twice.
    const auto repeats = [&](BasicBlock *next) {
      const auto known = laps.find(next);
      return (known != laps.end() && known->second == 0 && !next->isEHPad()) ||
             (dominators.dominates(next, block) && loops.getLoopFor(next)->contains(found.launch));
    };
    for (Instruction *each = first; each; each = each->getNextNode()) {
      if ((lap == 1 && each->isTerminator() && any_of(successors(block), repeats)) ||
          !crosses(*each))
        return found.limits.push_back(each);
      if (renews && (each->isUsedOutsideOfBlock(block) || any_of(each->users(), IsaPred<PHINode>)))
        found.renewedValues.push_back(each);
    }
    for (BasicBlock *next : successors(block))
      reach(*next, lap);
  }

  bool crosses(Instruction &instruction) {
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      const Loop *loop = loops.getLoopFor(store->getParent());
      const TypeSize bytes =
          store->getDataLayout().getTypeStoreSize(store->getValueOperand()->getType());
      if (!store->isSimple() || (loop && !loop->contains(found.launch)) ||
          store->getPointerAddressSpace() != 0 || bytes.getKnownMinValue() > widestStore ||
          found.stores.size() == mostStores)
        return false;
      found.stores.push_back(store);
      return true;
    }
    if (auto *marker = dyn_cast<LifetimeIntrinsic>(&instruction)) {
      auto *variable = dyn_cast<AllocaInst>(marker->getArgOperand(0));
      if (variable && marker->getIntrinsicID() == Intrinsic::lifetime_end)
        found.endedVariables.push_back(variable);
      return true;
    }
    if (auto *call = dyn_cast<CallBase>(&instruction); call && isBookkeeping(*call)) {
      if (mayEndProcess(*call)) {
        found.copies.push_back(cast<CallInst>(call));
        neededStores = found.stores.size();
      }
      return true;
    }
    return !instruction.mayWriteToMemory() || harmless.contains(&instruction) ||
           isa<AssumeInst, NoAliasScopeDeclInst>(instruction);
  }

  const DenseSet<const Instruction *> &harmless;
  DominatorTree dominators;
  LoopInfo loops;
  bool isReducible = false;
  /// In reverse post-order, in which they are explored.
  std::vector<BasicBlock *> blocks;
  DenseMap<const BasicBlock *, std::size_t> numbers;

  UndoSpan found;
  /// Lap 1 holds what is reached only after going round a loop that has the launch in it.
  DenseMap<const BasicBlock *, unsigned> laps;
  std::set<std::pair<unsigned, std::size_t>> waiting;
  /// How many stores can come before a copy.
  std::size_t neededStores = 0;
};

} // namespace

std::vector<UndoSpan> findUndoSpans(Function &function, ArrayRef<CallBase *> launches,
                                    const DenseSet<const Instruction *> &harmless) {
  Explorer explorer(function, harmless);
  std::vector<UndoSpan> all;
  for (CallBase *launch : launches)
    if (UndoSpan span = explorer.explore(*launch); !span.copies.empty())
      all.push_back(std::move(span));
  return all;
}

} // namespace gpuc::codegen::deferral
