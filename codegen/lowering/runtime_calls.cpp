#include "codegen/lowering/runtime_calls.h"

#include "abi/names.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/recursion.h"
#include "codegen/lowering/pieces.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A GPU reserves its stack for every thread that can run at once, a quarter of a million.
constexpr std::uint64_t gpuStackBudget = 8 << 10;
constexpr std::uint64_t cpuStackBudget = 1 << 20;
/// For a frame's spilled registers, and for the device library's own frames.
constexpr std::uint64_t stackSlack = 4 << 10;

/// LLVM searches a block's predecessors one by one.
constexpr std::size_t mostJoined = 64;

constexpr StringLiteral watchMarker = "gpuc.watch";

std::uint64_t frameBytes(Function &function) {
  std::uint64_t bytes = 0;
  for (const Instruction &instruction : function.getEntryBlock())
    if (const auto *local = dyn_cast<AllocaInst>(&instruction))
      bytes += *local->getAllocationSize(function.getDataLayout()) + local->getAlign().value();
  return bytes;
}

void joinFailures(Function &function, ArrayRef<CallInst *> failures) {
  if (failures.size() == 1)
    return;
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  builder.SetCurrentDebugLocation(failures.front()->getDebugLoc());
  SmallVector<Value *> arguments;
  for (const Value *argument : failures.front()->args())
    arguments.push_back(builder.CreatePHI(argument->getType(), failures.size()));
  builder.CreateCall(failures.front()->getCalledFunction(), arguments);
  builder.CreateUnreachable();
  for (CallInst *failure : failures) {
    BasicBlock *block = failure->getParent();
    for (const auto &[joined, own] : zip(arguments, failure->args()))
      cast<PHINode>(joined)->addIncoming(own, block);
    changeToUnreachable(failure);
    ReplaceInstWithInst(block->getTerminator(), BranchInst::Create(builder.GetInsertBlock()));
  }
}

/// A kernel can have thousands of checks, and one copy of what records a failure serves many.
void shareFailures(Function &function) {
  SmallVector<CallInst *> failures;
  for (Instruction &instruction : instructions(function))
    if (calleeName(instruction) == failFunction)
      failures.push_back(cast<CallInst>(&instruction));
  for (std::size_t k = 0; k < failures.size(); k += mostJoined)
    joinFailures(function, ArrayRef(failures).drop_front(k).take_front(mostJoined));
}

class Lowering {
public:
  Lowering(KernelIr &lowered, Slots &cells, abi::Descriptor &described)
      : kernel(lowered), slots(cells), descriptor(described) {}

  void run() {
    guardRecursion();
    SmallVector<CallInst *> questions;
    for (Instruction *instruction : kernel.instructions()) {
      auto *call = dyn_cast<CallInst>(instruction);
      if (!call)
        continue;
      if (calleeName(*call) == failureMarker)
        lowerFailure(*call);
      else if (calleeName(*call) == watchMarker)
        lowerWatch(*call);
      else if (const std::optional<Print> print = recognisePrint(*call))
        lowerPrint(*call, *print);
      else if (kernel.functions.contains(call->getCalledFunction()))
        passControl(*call);
      else if (calleeName(*call) == abi::names::laneSeesFailure)
        questions.push_back(call);
    }
    for (CallInst *question : questions)
      lowerQuestion(*question);
    for (Function *function : kernel.functions)
      if (!needsPieces(*function))
        shareFailures(*function);
  }

private:
  Value *controlIn(Function &function, Slots::Need need = Slots::Need::Always) {
    if (!kernel.isRoot(&function))
      return contextOf(function, Context::Control);
    return slots.load(function, SlotKind::Address, {.kind = abi::Slot::Kind::Control}, need);
  }

  static Value *frameAddress(IRBuilderBase &builder) {
    return builder.CreatePtrToInt(createLocal(*builder.GetInsertBlock()->getParent(), 1, 1),
                                  builder.getInt64Ty());
  }

  void guardRecursion() {
    std::uint64_t firstFrame = 0;
    std::uint64_t largestFrame = 0;
    for (Function *function : kernel.functions) {
      if (kernel.isRoot(function))
        firstFrame += frameBytes(*function);
      else
        largestFrame = std::max(largestFrame, frameBytes(*function));
    }
    const std::uint64_t budget =
        firstFrame + (!kernel.target.isGpu ? cpuStackBudget : gpuStackBudget);
    for (Function *function : kernel.functions) {
      if (kernel.isRoot(function))
        continue;
      descriptor.stackBytes = budget + 2 * largestFrame + stackSlack;
      BasicBlock &entry = function->getEntryBlock();
      // Stack slots must stay in the first block.
      for (Instruction &instruction : make_early_inc_range(entry))
        if (isa<AllocaInst>(instruction) && &instruction != &entry.front())
          instruction.moveBefore(entry.begin());
      IRBuilder<> builder(&entry, entry.getFirstNonPHIOrDbgOrAlloca());
      Value *used = builder.CreateBinaryIntrinsic(
          Intrinsic::abs,
          builder.CreateSub(frameAddress(builder), contextOf(*function, Context::Frame)),
          builder.getFalse());
      builder.SetInsertPoint(SplitBlockAndInsertIfThen(
          builder.CreateICmpUGT(used, builder.getInt64(budget)), builder.GetInsertPoint(), true));
      if (DISubprogram *scope = function->getSubprogram())
        builder.SetCurrentDebugLocation(
            DILocation::get(scope->getContext(), scope->getLine(), 0, scope));
      createFailure(builder, "recursion needs more than this device's " +
                                 std::to_string(budget >> 10) + " KiB of stack for each item");
    }
  }

  void passControl(CallInst &call) {
    Function &caller = *call.getFunction();
    IRBuilder<> builder(&call);
    passContext(call, Context::Control, controlIn(caller));
    passContext(call, Context::Frame,
                kernel.isRoot(&caller) ? frameAddress(builder) : contextOf(caller, Context::Frame));
  }

  Value *addSite(IRBuilderBase &builder, const CallInst &call, std::string format, bool hasCode) {
    descriptor.sites.push_back({kernel.locate(call).fileAndLine(), std::move(format), hasCode});
    return builder.getInt64(descriptor.sites.size() - 1);
  }

  static CallInst *replace(CallInst &call, StringRef name, ArrayRef<Value *> arguments) {
    IRBuilder<> builder(&call);
    CallInst *lowered = callByName(builder, name, builder.getVoidTy(), arguments);
    call.eraseFromParent();
    return lowered;
  }

  void lowerFailure(CallInst &call) {
    descriptor.canFail |= !isFallback(call);
    IRBuilder<> builder(&call);
    Function *function = call.getFunction();
    hasFailures = true;
    replace(call, failFunction,
            {controlIn(*function, isFallback(call) ? Slots::Need::Fallback : Slots::Need::Always),
             addSite(builder, call, constantText(call.getArgOperand(0)).value_or("a failure"),
                     call.getArgOperand(3) == builder.getTrue()),
             call.getArgOperand(1), call.getArgOperand(2)});
  }

  /// Whether any item has failed.
  void lowerQuestion(CallInst &call) {
    IRBuilder<> builder(&call);
    Function &function = *call.getFunction();
    Value *answer = builder.getInt32(0);
    if (hasFailures)
      answer = builder.CreateCall(
          kernel.module().getOrInsertFunction("__gpuc_launch_has_failed", builder.getInt32Ty(),
                                              builder.getInt64Ty(), builder.getPtrTy()),
          {loadMayFail(function, slots, descriptor),
           controlIn(function, descriptor.canFail ? Slots::Need::Always : Slots::Need::Fallback)});
    call.replaceAllUsesWith(answer);
    call.eraseFromParent();
  }

  void lowerWatch(CallInst &call) {
    descriptor.watches = true;
    if (kernel.target.isGpu) {
      call.eraseFromParent();
      return;
    }
    IRBuilder<> builder(&call);
    SmallVector<Value *> arguments{
        controlIn(*call.getFunction()),
        addSite(builder, call, constantText(call.getArgOperand(0)).value_or(""), false)};
    append_range(arguments, drop_begin(call.args()));
    replace(call, "__gpuc_watch", arguments);
  }

  void lowerPrint(CallInst &call, const Print &print) {
    descriptor.prints = true;
    IRBuilder<> builder(&call);
    const auto asWord = [&](Value *value) {
      return value->getType()->isIntegerTy()
                 ? builder.CreateSExt(value, builder.getInt64Ty())
                 : builder.CreateBitOrPointerCast(value, builder.getInt64Ty());
    };
    SmallVector<Value *> words{addSite(builder, call, print.format, false)};
    std::uint64_t strings = 0;
    for (const Print::Argument &argument : print.arguments) {
      strings |= std::uint64_t{argument.isString} << words.size();
      words.push_back(asWord(argument.value));
      if (argument.isString)
        words.push_back(argument.precision ? asWord(argument.precision) : builder.getInt64(-1));
    }
    Value *array = createLocal(*call.getFunction(), 8 * words.size(), 8);
    for (const auto &[k, word] : enumerate(words))
      builder.CreateStore(word, builder.CreateConstGEP1_64(builder.getInt64Ty(), array, k));
    replace(call, "__gpuc_print",
            {controlIn(*call.getFunction()), array, builder.getInt32(words.size()),
             builder.getInt64(strings)});
  }

  KernelIr &kernel;
  Slots &slots;
  abi::Descriptor &descriptor;
  bool hasFailures = false;
};

} // namespace

Value *loadMayFail(Function &function, Slots &slots, const abi::Descriptor &descriptor) {
  if (descriptor.canFail)
    return ConstantInt::get(Type::getInt64Ty(function.getContext()), 1);
  return slots.load(function, SlotKind::Int64, {.kind = abi::Slot::Kind::Checks},
                    Slots::Need::Fallback);
}

void createWatch(IRBuilderBase &builder, const std::string &name, std::uint64_t how,
                 ArrayRef<Value *> access) {
  Function &function = *builder.GetInsertBlock()->getParent();
  if (DISubprogram *scope = function.getSubprogram(); scope && !builder.getCurrentDebugLocation())
    builder.SetCurrentDebugLocation(
        DILocation::get(scope->getContext(), scope->getLine(), 0, scope));
  Type *word = builder.getInt64Ty();
  Value *zero = builder.getInt64(0);
  builder.CreateCall(function.getParent()->getOrInsertFunction(watchMarker, builder.getVoidTy(),
                                                               builder.getPtrTy(), word, word, word,
                                                               word),
                     {builder.CreateGlobalString(name), builder.getInt64(how),
                      access.empty() ? zero : builder.CreatePtrToInt(access[0], word),
                      access.empty() ? zero : access[1], access.empty() ? zero : access[2]});
}

void cutLargeItems(Module &module, Optimiser &optimiser) {
  for (Function *function : to_vector(make_pointer_range(module))) {
    if (!needsPieces(*function))
      continue;
    // Each use of a cell has loaded it anew, and a piece would get a parameter for each.
    optimiser.run(function, "early-cse");
    // A team's threads must meet at their barriers in one function.
    if (none_of(instructions(*function), [](const Instruction &each) {
          return calleeName(each).starts_with("__gpuc_team");
        }))
      for (Function *piece : cutIntoPieces(*function))
        shareFailures(*piece);
    shareFailures(*function);
  }
}

void lowerRuntimeCalls(KernelIr &kernel, Slots &slots, abi::Descriptor &descriptor) {
  Lowering(kernel, slots, descriptor).run();
}

} // namespace gpuc::codegen
