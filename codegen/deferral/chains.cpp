#include "codegen/deferral/chains.h"

#include "codegen/deferral/foresight.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

constexpr unsigned mostBlocks = 16;
constexpr unsigned longestPath = 8;

/// Variables that nothing can look at once an exception has been thrown.
using Temporaries = SmallPtrSet<const Value *, 16>;

/// What the failed kernel has written may reach the instruction, so it must be safe for any values.
bool isInvisible(const Instruction &instruction, Temporaries &temporaries) {
  const auto isTemporary = [&](const Value *pointer) {
    return temporaries.contains(pointer->stripInBoundsConstantOffsets());
  };
  if (const auto *marker = dyn_cast<LifetimeIntrinsic>(&instruction)) {
    if (marker->getIntrinsicID() == Intrinsic::lifetime_start)
      temporaries.insert(marker->getArgOperand(0));
    return true;
  }
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return store->isSimple() && isTemporary(store->getPointerOperand());
  if (const auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
    const auto *copy = dyn_cast<MemTransferInst>(fill);
    return !fill->isVolatile() && isa<Constant>(fill->getLength()) &&
           isTemporary(fill->getDest()) &&
           (!copy || isa<AllocaInst>(copy->getSource()->stripInBoundsConstantOffsets()));
  }
  if (const auto *variable = dyn_cast<AllocaInst>(&instruction))
    return variable->isStaticAlloca();
  if (const auto *load = dyn_cast<LoadInst>(&instruction); load && !load->isSimple())
    return false;
  return isa<PHINode, BranchInst, ReturnInst, NoAliasScopeDeclInst>(instruction) ||
         isSafeToSpeculativelyExecute(&instruction);
}

/// The header's refusal of a space, at which the runtime ends a chain.
bool refuses(const CallBase &call, unsigned depth = 3) {
  const Function *callee = call.getCalledFunction();
  if (!callee || !call.doesNotReturn() || depth == 0)
    return false;
  const StringRef name = callee->getName();
  if (!name.starts_with("_ZN4gpuc6detail") && !name.starts_with("_ZNK4gpuc6detail"))
    return name == "__gpuc_refuse";
  return any_of(instructions(*callee), [&](const Instruction &each) {
    return isa<CallBase>(each) && refuses(cast<CallBase>(each), depth - 1);
  });
}

CallBase *refusalIn(BasicBlock &block, Temporaries &temporaries) {
  const auto found =
      find_if_not(block, [&](Instruction &each) { return isInvisible(each, temporaries); });
  auto *call = found == block.end() ? nullptr : dyn_cast<CallBase>(&*found);
  return call && refuses(*call) ? call : nullptr;
}

bool isQuietLaunch(const Effect &effect, const Summaries &summaries) {
  return effect.kind == Effect::Kind::Launch || summaries.of(effect).onlyLaunches;
}

/// For a function, this is a guess. A wrong one costs only the calls that bracket the chain.
bool reduces(CallBase &launch) {
  const Effect effect = effectOf(launch);
  if (effect.kind == Effect::Kind::Launch)
    return !isa<ConstantPointerNull>(launch.getArgOperand(3));
  return effect.callee && !launch.getType()->isVoidTy();
}

/// Where an exception from a call first meets code that matters, and with what values.
struct Handler {
  explicit Handler(InvokeInst &call) : pad(call.getLandingPadInst()), block(call.getUnwindDest()) {
    const BasicBlock *from = call.getParent();
    for (unsigned k = 0; k < mostBlocks; ++k) {
      for (PHINode &phi : block->phis()) {
        Value *incoming = phi.getIncomingValueForBlock(from);
        values[&phi] = values.lookup_or(incoming, incoming);
      }
      if (!block->getSingleSuccessor() || !all_of(*block, [](const Instruction &each) {
            return isa<PHINode, LandingPadInst, ExtractValueInst, LifetimeIntrinsic, BranchInst>(
                each);
          }))
        break;
      from = std::exchange(block, block->getSingleSuccessor());
    }
  }

  /// Its value, or its pointer or selector, which have different types.
  static bool isException(const Value *value) {
    const auto *part = dyn_cast<ExtractValueInst>(value);
    return isa<LandingPadInst>(part ? part->getAggregateOperand() : value);
  }

  [[nodiscard]] bool actsLike(const Handler &other) const {
    return block == other.block && pad->isCleanup() == other.pad->isCleanup() &&
           equal(pad->operand_values(), other.pad->operand_values()) &&
           all_of(values, [&](const auto &entry) {
             const Value *theirs = other.values.lookup(entry.first);
             return !theirs || theirs == entry.second ||
                    (isException(theirs) && isException(entry.second));
           });
  }

  LandingPadInst *pad;
  BasicBlock *block;
  DenseMap<const Value *, Value *> values;
};

bool unwindAlike(CallBase &first, CallBase &second) {
  auto *one = dyn_cast<InvokeInst>(&first), *other = dyn_cast<InvokeInst>(&second);
  if (first.doesNotThrow() || second.doesNotThrow())
    return false;
  return one && other ? Handler(*one).actsLike(Handler(*other)) : !one && !other;
}

/// Finds the next launch, and leaves in `path` the blocks that are entered on the way to it.
CallBase *findNextLaunch(BasicBlock &block, Instruction *next, Temporaries temporaries,
                         SmallVector<BasicBlock *> &path, const Summaries &summaries) {
  for (; next; next = next->getNextNode()) {
    if (isInvisible(*next, temporaries))
      continue;
    auto *call = dyn_cast<CallBase>(next);
    return call && isQuietLaunch(effectOf(*call), summaries) ? call : nullptr;
  }
  SmallVector<BasicBlock *, 2> onward(successors(&block));
  // The way round a launch with an empty space ends in a block with several predecessors.
  std::ranges::partition(onward, [](BasicBlock *each) { return each->hasNPredecessors(1); });
  for (BasicBlock *successor : onward) {
    if (successor->isEHPad() || path.size() == longestPath || is_contained(path, successor))
      continue;
    path.push_back(successor);
    if (CallBase *found =
            findNextLaunch(*successor, &successor->front(), temporaries, path, summaries))
      return found;
    path.pop_back();
  }
  return nullptr;
}

} // namespace

bool onlyLaunches(Function &function, const Summaries &summaries) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  if (!backEdges.empty() || function.size() > mostBlocks)
    return false;
  Temporaries temporaries;
  for (const Instruction &instruction : function.getEntryBlock())
    if (isa<AllocaInst>(instruction))
      temporaries.insert(&instruction);
  return all_of(function, [&](BasicBlock &block) {
    if (const CallBase *refusal = refusalIn(block, temporaries))
      return isa<CallInst>(refusal);
    return all_of(block, [&](Instruction &each) {
      return isInvisible(each, temporaries) ||
             (isa<CallInst>(each) && isQuietLaunch(effectOf(each), summaries));
    });
  });
}

std::optional<Chain> chainFrom(CallBase &first, const Summaries &summaries) {
  if (!isQuietLaunch(effectOf(first), summaries) || reduces(first))
    return std::nullopt;
  SmallVector<BasicBlock *> path;
  CallBase *last = findNextLaunch(*first.getParent(), first.getNextNode(), {}, path, summaries);
  if (!last || !reduces(*last) || !unwindAlike(first, *last))
    return std::nullopt;

  Foresight foresight;
  BasicBlock *block = first.getParent();
  Instruction *next = first.getNextNode();
  for (BasicBlock *successor : path) {
    for (; next; next = next->getNextNode())
      foresight.pass(*next);
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch && branch->isConditional() &&
        !foresight.addWayOut(branch->getCondition(), branch->getSuccessor(0) != successor)) {
      foresight.abandon();
      return std::nullopt;
    }
    foresight.enter(*successor, *block);
    block = successor;
    next = &*block->getFirstNonPHIIt();
  }
  return Chain{&first, last, foresight.finish()};
}

} // namespace gpuc::codegen::deferral
