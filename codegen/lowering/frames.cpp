#include "codegen/lowering/frames.h"

#include "codegen/ir/markers.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

std::uint64_t bytesOf(const AllocaInst &local) {
  return local.getAllocationSize(local.getDataLayout()).value_or(TypeSize::getZero());
}

/// Locals whose lives do not overlap share their place. The order of the blocks stands in for that
/// of time, so the back end may need a little more.
std::uint64_t peakBytes(Function &function) {
  SmallPtrSet<const Value *, 16> live;
  std::uint64_t always = 0;
  std::uint64_t now = 0;
  std::uint64_t peak = 0;
  for (const BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    for (const Instruction &instruction : *block) {
      if (const auto *local = dyn_cast<AllocaInst>(&instruction);
          local && none_of(local->users(), IsaPred<LifetimeIntrinsic>))
        always += bytesOf(*local);
      const auto *mark = dyn_cast<LifetimeIntrinsic>(&instruction);
      const auto *local = mark ? dyn_cast<AllocaInst>(mark->getArgOperand(0)) : nullptr;
      if (local && mark->getIntrinsicID() == Intrinsic::lifetime_start)
        now += live.insert(local).second ? bytesOf(*local) : 0;
      else if (local)
        now -= live.erase(local) ? bytesOf(*local) : 0;
      peak = std::max(peak, now);
    }
  }
  return always + peak;
}

} // namespace

void measureFrame(KernelIr &kernel, abi::Descriptor &descriptor) {
  for (Function *function : kernel.functions)
    descriptor.frameBytes = std::max(descriptor.frameBytes, peakBytes(*function));
  if (descriptor.frameBytes > kernel.target.mostFrameBytes) {
    const AllocaInst *largest = nullptr;
    for (const Instruction *instruction : kernel.instructions())
      if (const auto *local = dyn_cast<AllocaInst>(instruction))
        largest = largest && bytesOf(*largest) >= bytesOf(*local) ? largest : local;
    const auto start = find_if(largest->users(), [](const User *user) {
      return isa<LifetimeIntrinsic>(user) &&
             cast<IntrinsicInst>(user)->getIntrinsicID() == Intrinsic::lifetime_start;
    });
    const StringRef name = sourceName(*largest);
    kernel.refuse(start == largest->user_end() ? *largest : *cast<Instruction>(*start),
                  "an item's locals take " + std::to_string(descriptor.frameBytes) + " bytes" +
                      (name.empty() ? "" : ", of which '" + name.str() + "' is the largest") +
                      ", and " + kernel.target.title + " has room for " +
                      std::to_string(kernel.target.mostFrameBytes) +
                      "; keep the array in a buffer, with a part for each item");
  }
  // The loops of a reduction keep three values of their own.
  descriptor.frameBytes += 3 * descriptor.valueBytes;
}

} // namespace gpuc::codegen
