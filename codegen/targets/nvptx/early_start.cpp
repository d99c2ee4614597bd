#include "codegen/targets/nvptx/early_start.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned firstArchWithWait = 90;

bool hasWait(const Function *kernel) {
  StringRef processor = kernel->getFnAttribute("target-cpu").getValueAsString();
  unsigned version = 0;
  return processor.consume_front("sm_") && !processor.consumeInteger(10, version) &&
         version >= firstArchWithWait;
}

void addWait(Function &kernel) {
  BasicBlock &entry = kernel.getEntryBlock();
  const BasicBlock::iterator start = entry.getFirstNonPHIOrDbgOrAlloca();
  // A variable after the split would leave the fixed frame.
  for (Instruction &instruction : make_early_inc_range(make_range(start, entry.end())))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction); variable && variable->isStaticAlloca())
      variable->moveBefore(start);

  IRBuilder<> builder(&*start);
  builder.CreateIntrinsic(Intrinsic::nvvm_griddepcontrol_wait, {});
  // ptxas too may lift a read-only load above the wait, but not above a branch that it cannot
  // decide until after it. The clock never gets this far.
  Value *clock = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_clock64, {});
  Instruction *end =
      SplitBlockAndInsertIfThen(builder.CreateICmpEQ(clock, builder.getInt64(-1)), start, true);
  builder.SetInsertPoint(end);
  builder.CreateRetVoid();
  end->eraseFromParent();
}

} // namespace

bool awaitEarlierKernels(Module &module) {
  SmallVector<Function *> kernels;
  for (Function &function : module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel)
      kernels.push_back(&function);
  if (!all_of(kernels, hasWait))
    return false;
  for (Function *kernel : kernels)
    addWait(*kernel);
  return true;
}

} // namespace gpuc::codegen
