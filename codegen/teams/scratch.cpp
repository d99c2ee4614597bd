#include "codegen/teams/scratch.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/markers.h"
#include "codegen/normalise/unrolling.h"
#include "codegen/teams/synchronisation.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace gpuc::codegen {

using namespace llvm;
using abi::Slot;

ScratchLayout layOutScratch(KernelIr &kernel, abi::Descriptor &descriptor) {
  ScratchLayout layout;
  std::uint64_t fixedBytes = 0;
  for (const Team::Scratch &scratch : kernel.team.scratch) {
    layout.offsets.push_back(
        alignTo(fixedBytes, std::max<std::uint64_t>(scratch.alignment, abi::scratchAlignment)));
    if (scratch.bytes)
      fixedBytes = layout.offsets.back() + *scratch.bytes;
    if (scratch.alignment > blockScratchAlignment)
      kernel.refuse(*scratch.declaration, "the elements of '" + scratch.name +
                                              "' have an alignment of more than 128 bytes, which "
                                              "scratch cannot give them");
  }
  // The rest is for the compiler's own few words.
  constexpr std::uint64_t most = abi::mostScratchBytes - 4096;
  if (fixedBytes > most)
    kernel.refuse(*max_element(kernel.team.scratch,
                               [](const auto &a, const auto &b) { return a.bytes < b.bytes; })
                       ->declaration,
                  "a team needs " + std::to_string(fixedBytes) +
                      " bytes of scratch, and no device has more than " + std::to_string(most) +
                      "; use smaller tiles");
  descriptor.fixedScratchBytes = fixedBytes;
  return layout;
}

Value *reserveScratch(Instruction *before, std::uint64_t bytes, abi::Descriptor &descriptor) {
  const std::uint64_t offset = alignTo(descriptor.fixedScratchBytes, abi::scratchAlignment);
  descriptor.fixedScratchBytes = offset + bytes;
  IRBuilder<> builder(before);
  return blockScratch(builder, builder.getInt64(offset));
}

void unrollTileLoops(const KernelIr &kernel) {
  constexpr unsigned mostIterations = 64;
  constexpr std::size_t mostInstructions = 8000;
  const Team &team = kernel.team;
  SmallPtrSet<const BasicBlock *, 8> phaseLoops;
  for (const BasicBlock &block : *kernel.item)
    if (!kernel.target.isGpu && team.isPhaseLoop(&block))
      phaseLoops.insert(&block);
  const auto usesTile = [&](const Instruction &instruction) {
    const Value *pointer = getLoadStorePointerOperand(&instruction);
    const Value *object = pointer ? getUnderlyingObject(pointer, 0) : nullptr;
    return object && (markerOf(*object) == Marker::Scratch || team.ownValues.contains(object));
  };
  // Beside a barrier or a math function, the loop's own cost is nothing.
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

void placeScratch(const KernelIr &kernel, Slots &slots, const ScratchLayout &layout) {
  const bool isGpu = kernel.target.isGpu;
  Function &root = *kernel.item;
  for (const auto &[number, scratch, offset] : enumerate(kernel.team.scratch, layout.offsets)) {
    const auto source = static_cast<std::uint32_t>(number);
    IRBuilder<> builder(scratch.start);
    Value *bytes =
        scratch.bytes ? builder.getInt64(*scratch.bytes) : slots.loadScratchBytes(root, number);
    Value *start = nullptr;
    if (isGpu && scratch.bytes) {
      start = blockScratch(builder, builder.getInt64(offset));
    } else if (isGpu) {
      // The mask changes nothing, and shows the alignment.
      Value *given =
          slots.load(root, SlotKind::Int64, {.kind = Slot::Kind::ScratchStart, .source = source});
      start = blockScratch(
          builder, builder.CreateAnd(given, (2 * abi::mostScratchBytes) - abi::scratchAlignment));
    } else if (scratch.bytes) {
      start = createLocal(root, *scratch.bytes, blockScratchAlignment);
    } else {
      AllocaInst *room = builder.CreateAlloca(builder.getInt8Ty(), bytes);
      room->setAlignment(Align(abi::scratchAlignment));
      start = room;
    }
    if (!scratch.bytes)
      slots.require(SlotKind::Int64, {.kind = Slot::Kind::ScratchEnd, .source = source});
    builder.SetInsertPoint(scratch.declaration);
    if (scratch.needsZeros && isGpu) {
      // The scratch may be declared in a loop, whose last round other threads are still in.
      addBarrier(scratch.declaration, builder.getTrue());
      callConvergent(builder, "__gpuc_team_clear", builder.getVoidTy(),
                     {start, bytes, builder.getInt32(kernel.team.items)});
      addBarrier(scratch.declaration, builder.getTrue());
    } else if (scratch.needsZeros) {
      builder.CreateMemSet(start, builder.getInt8(0), bytes, Align(abi::scratchAlignment));
    }
    scratch.start->replaceAllUsesWith(start);
    scratch.start->eraseFromParent();
    scratch.declaration->eraseFromParent();
  }
}

} // namespace gpuc::codegen
