#include "codegen/teams/lowering.h"

#include "abi/kernel_abi.h"
#include "codegen/calls.h"
#include "codegen/markers.h"
#include "codegen/math.h"
#include "codegen/runtime_calls.h"
#include "codegen/teams/team.h"
#include "codegen/unrolling.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

/// On both vendors' cards.
constexpr unsigned sharedAddressSpace = 3;
constexpr std::uint64_t highestAlignment = 128;

Value *loadOffset(Function &root, Slots &slots, Slot::Kind kind, std::uint32_t number) {
  return slots.load(root, SlotKind::Int64, {.kind = kind, .source = number});
}

/// After the loads of slots, which go to the very top.
Instruction *topOf(Function &function, const Slots &slots) {
  Instruction *top = &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &instruction : function.getEntryBlock())
    if (slots.cellOf(&instruction) || isa<AllocaInst>(instruction))
      top = instruction.getNextNode();
  return top;
}

} // namespace

Value *loadScratchBytes(Function &root, Slots &slots, std::uint32_t number) {
  Value *end = loadOffset(root, slots, Slot::Kind::ScratchEnd, number);
  Value *start = loadOffset(root, slots, Slot::Kind::ScratchStart, number);
  return IRBuilder<>(cast<Instruction>(end)->getNextNode()).CreateNUWSub(end, start);
}

TeamLowering::TeamLowering(KernelIr &lowered, Slots &parameters, const Footprint &footprint)
    : kernel(lowered), slots(parameters), isGpu(lowered.target != TargetKind::Cpu) {
  for (const Team::Scratch &scratch : kernel.team->scratch) {
    offsets.push_back(scratch.bytes ? reserve(*scratch.bytes, scratch.alignment) : 0);
    if (scratch.alignment > static_cast<std::int64_t>(highestAlignment))
      kernel.refuse(*scratch.declaration, "the elements of '" + scratch.name +
                                              "' have an alignment of more than 128 bytes, which "
                                              "scratch cannot give them");
  }
  // The rest is for the compiler's own few words.
  constexpr std::uint64_t most = abi::mostScratchBytes - 4096;
  if (fixedBytes > most)
    kernel.refuse(*max_element(kernel.team->scratch,
                               [](const auto &a, const auto &b) { return a.bytes < b.bytes; })
                       ->declaration,
                  "a team needs " + std::to_string(fixedBytes) +
                      " bytes of scratch, and no device has more than " + std::to_string(most) +
                      "; use smaller tiles");
  if (isGpu)
    plan = planBarriers(kernel, footprint);
}

std::uint64_t TeamLowering::reserve(std::uint64_t bytes, std::uint64_t alignment) {
  const std::uint64_t offset = alignTo(fixedBytes, std::max(alignment, abi::scratchAlignment));
  fixedBytes = offset + bytes;
  return offset;
}

Value *blockScratch(IRBuilderBase &builder, Value *offset) {
  Module &module = *builder.GetInsertBlock()->getModule();
  constexpr StringLiteral name = "gpuc_scratch";
  Type *bytes = ArrayType::get(builder.getInt8Ty(), 0);
  GlobalVariable *block = module.getOrInsertGlobal(name, bytes, [&] {
    return new GlobalVariable(module, bytes, false, GlobalValue::ExternalLinkage, nullptr, name,
                              nullptr, GlobalValue::NotThreadLocal, sharedAddressSpace);
  });
  block->setAlignment(Align(highestAlignment));
  return builder.CreateAddrSpaceCast(builder.CreatePtrAdd(block, offset), builder.getPtrTy());
}

Value *TeamLowering::sharedAt(Value *offset, Instruction *before) {
  IRBuilder<> builder(before);
  return blockScratch(builder, offset);
}

void TeamLowering::addBarrier(Instruction *before, Value *isNeeded) {
  IRBuilder<> builder(before);
  barriers.push_back(
      callConvergent(builder, "__gpuc_team_barrier", builder.getVoidTy(),
                     {builder.CreateZExt(isNeeded, builder.getInt64Ty()), builder.getInt64(0),
                      ConstantPointerNull::get(builder.getPtrTy())}));
}

void TeamLowering::giveToOneThread(Instruction &single, Value *thread) {
  IRBuilder<> builder(&single);
  Instruction *end = SplitBlockAndInsertIfThen(builder.CreateIsNull(thread), &single, false);
  Instruction *after = single.getNextNode();
  single.moveBefore(end->getIterator());
  if (single.use_empty())
    return;
  Value *cell = sharedAt(
      builder.getInt64(reserve(single.getDataLayout().getTypeAllocSize(single.getType()), 1)),
      &single);
  addBarrier(after, builder.getTrue());
  builder.SetInsertPoint(after);
  single.replaceAllUsesWith(builder.CreateLoad(single.getType(), cell));
  builder.SetInsertPoint(end);
  builder.CreateStore(&single, cell);
}

void TeamLowering::spreadOverThreads() {
  if (!isGpu)
    return;
  const Team &team = *kernel.team;
  kernel.item->setConvergent();
  IRBuilder<> builder(topOf(*kernel.item, slots));
  CallInst *thread = callConvergent(builder, "__gpuc_team_thread", builder.getInt32Ty(),
                                    {builder.getInt32(team.items)});
  SmallVector<Value *, 3> indices(team.extents.size());
  Value *rest = thread;
  for (std::size_t d = indices.size(); d-- > 1;) {
    indices[d] = builder.CreateURem(rest, builder.getInt32(team.extents[d]));
    rest = builder.CreateUDiv(rest, builder.getInt32(team.extents[d]));
  }
  indices[0] = rest;

  for (const Team::Phase &phase : team.phases) {
    for (const auto &[member, repeat, index] : zip(phase.members, phase.repeats, indices)) {
      member->replaceAllUsesWith(index);
      member->eraseFromParent();
      ReplaceInstWithInst(repeat, BranchInst::Create(repeat->getSuccessor(1)));
    }
  }
  for (const auto &[before, isForOverlap] : plan.barriers) {
    Value *isNeeded = builder.getTrue();
    // A count is never 0, but the fast variant does without this second copy of it.
    if (isForOverlap)
      isNeeded = IRBuilder<>(before).CreateIsNotNull(
          slots.load(*kernel.item, SlotKind::Int64, {.kind = Slot::Kind::Count, .offset = 1},
                     Slots::Need::Deferred));
    addBarrier(before, isNeeded);
  }
  for (Instruction *single : plan.singles)
    giveToOneThread(*single, thread);
}

/// With constant offsets, a GPU reads several elements of scratch at once and keeps an item's array
/// in registers, and on the CPU the loop over the items becomes the innermost, which is vectorised.
void TeamLowering::unrollTileLoops() {
  constexpr unsigned mostIterations = 64;
  constexpr std::size_t mostInstructions = 8000;
  const Team &team = *kernel.team;
  SmallPtrSet<const BasicBlock *, 8> phaseLoops;
  for (const BasicBlock &block : *kernel.item)
    if (!isGpu && team.isPhaseLoop(&block))
      phaseLoops.insert(&block);
  const auto usesTile = [&](const Instruction &instruction) {
    const Value *pointer = getLoadStorePointerOperand(&instruction);
    const Value *object = pointer ? getUnderlyingObject(pointer, 0) : nullptr;
    return object && (markerOf(*object) == Marker::Scratch || team.ownValues.contains(object));
  };
  // A barrier or a math function, beside which the loop's own cost is nothing.
  const auto isSlow = [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && markerOf(*call) != Marker::Lane &&
           (!isa<IntrinsicInst>(call) || isMathIntrinsic(call->getIntrinsicID()));
  };
  unrollLoops(*kernel.item, [&](const Loop &loop, ScalarEvolution &evolution) {
    if (!loop.isInnermost() || !loop.isLoopSimplifyForm() ||
        phaseLoops.contains(loop.getHeader()) || (hasUnrollTransformation(&loop) & TM_Disable) != 0)
      return 0U;
    std::size_t size = 0;
    bool gains = false;
    for (const BasicBlock *block : loop.blocks()) {
      if (any_of(*block, isSlow))
        return 0U;
      size += block->size();
      gains = gains || any_of(*block, usesTile);
    }
    const unsigned copies = evolution.getSmallConstantMaxTripCount(&loop);
    return gains && copies <= mostIterations + 1 && copies * size <= mostInstructions ? copies : 0U;
  });
}

void TeamLowering::placeScratch(SafetyOptions safety) {
  Function &root = *kernel.item;
  for (const auto &[number, scratch, offset] : enumerate(kernel.team->scratch, offsets)) {
    IRBuilder<> builder(scratch.start);
    Value *bytes =
        scratch.bytes ? builder.getInt64(*scratch.bytes) : loadScratchBytes(root, slots, number);
    Value *start = nullptr;
    if (isGpu && scratch.bytes) {
      start = sharedAt(builder.getInt64(offset), scratch.start);
    } else if (isGpu) {
      // The mask changes nothing, and shows the alignment.
      start = sharedAt(builder.CreateAnd(loadOffset(root, slots, Slot::Kind::ScratchStart, number),
                                         (2 * abi::mostScratchBytes) - abi::scratchAlignment),
                       scratch.start);
    } else if (scratch.bytes) {
      start = createLocal(root, *scratch.bytes, highestAlignment);
    } else {
      AllocaInst *room = builder.CreateAlloca(builder.getInt8Ty(), bytes);
      room->setAlignment(Align(abi::scratchAlignment));
      start = room;
    }
    if (!scratch.bytes)
      slots.require(SlotKind::Int64,
                    {.kind = Slot::Kind::ScratchEnd, .source = static_cast<std::uint32_t>(number)});
    // What no phase has written then reads as NaN or as -1.
    if (!isGpu && safety.watches)
      IRBuilder<>(scratch.declaration).CreateMemSet(start, builder.getInt8(0xff), bytes, {});
    scratch.start->replaceAllUsesWith(start);
    scratch.start->eraseFromParent();
    scratch.declaration->eraseFromParent();
  }
}

/// A thread that fails ends itself. The others must not go on with what it has left unwritten, on
/// which a loop may depend, so they end at their next barrier.
void TeamLowering::endTogether(const abi::Descriptor &descriptor) {
  const auto failures = filter_to_vector(kernel.instructions(), [](const Instruction *instruction) {
    return calleeName(*instruction) == "__gpuc_fail";
  });
  if (failures.empty() || barriers.empty())
    return;
  Function &root = *kernel.item;
  Value *mayFail = loadMayFail(root, slots, descriptor);
  for (CallInst *barrier : barriers)
    barrier->setArgOperand(1, mayFail);
  if (kernel.target != TargetKind::Amdgpu)
    return;

  Instruction *top = topOf(root, slots);
  IRBuilder<> builder(top);
  Value *flag = sharedAt(builder.getInt64(reserve(sizeof(abi::U32), 1)), top);
  callConvergent(builder, "__gpuc_team_start", builder.getVoidTy(), {mayFail, flag});
  for (CallInst *barrier : barriers)
    barrier->setArgOperand(2, flag);
  for (Instruction *failure : failures) {
    builder.SetInsertPoint(failure);
    callConvergent(builder, "__gpuc_team_abandon", builder.getVoidTy(), {flag});
  }
}

void TeamLowering::finish(abi::Descriptor &descriptor, SafetyOptions safety) {
  unrollTileLoops();
  placeScratch(safety);
  if (isGpu)
    endTogether(descriptor);
  descriptor.fixedScratchBytes = fixedBytes;
}

void describeBlock(const KernelIr &kernel, Function &entry) {
  const std::string threads = std::to_string(kernel.team->items);
  if (kernel.target == TargetKind::Nvptx)
    entry.addFnAttr("nvvm.maxntid", threads);
  else if (kernel.target == TargetKind::Amdgpu)
    entry.addFnAttr("amdgpu-flat-work-group-size", threads + "," + threads);
}

} // namespace gpuc::codegen
