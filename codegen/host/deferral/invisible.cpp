#include "codegen/host/deferral/invisible.h"

#include "abi/names.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::deferral {

using namespace llvm;

namespace {

/// Recognises the header's refusal of a space, at which the runtime ends a chain.
bool refuses(const CallBase &call, unsigned depth = 3) {
  const Function *callee = call.getCalledFunction();
  if (!callee || !call.doesNotReturn() || depth == 0)
    return false;
  const StringRef name = callee->getName();
  if (!name.starts_with(abi::names::mangledDetail) &&
      !name.starts_with(abi::names::mangledConstDetail))
    return name == abi::names::refuse;
  return any_of(instructions(*callee), [&](const Instruction &each) {
    return isa<CallBase>(each) && refuses(cast<CallBase>(each), depth - 1);
  });
}

} // namespace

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
  return isa<PHINode, BranchInst, ReturnInst, NoAliasScopeDeclInst, AssumeInst>(instruction) ||
         isSafeToSpeculativelyExecute(&instruction);
}

CallBase *refusalIn(BasicBlock &block, Temporaries &temporaries) {
  const auto found =
      find_if_not(block, [&](Instruction &each) { return isInvisible(each, temporaries); });
  auto *call = found == block.end() ? nullptr : dyn_cast<CallBase>(&*found);
  return call && refuses(*call) ? call : nullptr;
}

bool onlyLaunches(Function &function, function_ref<bool(Instruction &)> isQuietLaunch) {
  constexpr unsigned mostBlocks = 16;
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
      return isInvisible(each, temporaries) || (isa<CallInst>(each) && isQuietLaunch(each));
    });
  });
}

} // namespace gpuc::codegen::deferral
