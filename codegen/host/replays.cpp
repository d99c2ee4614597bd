#include "codegen/host/replays.h"

#include "abi/names.h"
#include "abi/print_format.h"
#include "codegen/host/records.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/references.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

bool isAutomaticZeroing(const Instruction &instruction) {
  const MDNode *annotations = instruction.getMetadata(LLVMContext::MD_annotation);
  return annotations && instruction.use_empty() &&
         any_of(annotations->operands(),
                [](const MDOperand &each) { return each.equalsStr("auto-init"); });
}

bool asksIfInKernel(const Instruction &instruction) {
  return isa<CallInst>(instruction) &&
         nameInDetail(calleeName(instruction)) == abi::names::isInKernel;
}

/// An OpenMP loop's `fprintf` to `stderr` has become a `printf` whose format has a prefix.
void restoreErrorStream(CallBase &call) {
  const auto *const format = find_if(call.args(), [](const Value *argument) {
    StringRef text;
    return getConstantStringInfo(argument, text) && text.starts_with(abi::errorStreamPrefix);
  });
  if (format == call.arg_end())
    return;
  IRBuilder<> builder(&call);
  Module &host = *call.getModule();
  Type *pointer = builder.getPtrTy();
  SmallVector<Value *> arguments{
      builder.CreateLoad(pointer, host.getOrInsertGlobal("stderr", pointer)),
      builder.CreatePtrAdd(*format, builder.getInt64(abi::errorStreamPrefix.size()))};
  arguments.append(format + 1, std::as_const(call).arg_end());
  call.replaceAllUsesWith(builder.CreateCall(
      host.getOrInsertFunction("fprintf",
                               FunctionType::get(builder.getInt32Ty(), {pointer, pointer}, true)),
      arguments));
  auto *invoke = dyn_cast<InvokeInst>(&call);
  (invoke ? changeToCall(invoke) : &call)->eraseFromParent();
}

} // namespace

void Replays::announce(Module &host, std::size_t kernel, Constant &record) const {
  IRBuilder<> builder(host.getContext());
  constexpr std::size_t mostFunctions = 3;
  SmallVector<Constant *> fields{&record};
  for (const std::string &name : kernels[kernel])
    fields.push_back(host.getFunction(name));
  fields.resize(1 + mostFunctions, Constant::getNullValue(builder.getPtrTy()));
  fields.push_back(builder.getInt64(areInstrumented ? 1 : 0));
  Value *replay = defineRecordData(host, "gpuc.replay", ConstantStruct::getAnon(fields),
                                   GlobalValue::InternalLinkage);
  appendToGlobalCtors(host, callerOf(host, "__gpuc_add_replay", replay), registrationPriority);
}

void Replays::applyKernelRules(Module &host) const {
  Reached reached;
  for (const std::vector<std::string> &functions : kernels)
    for (const std::string &name : functions)
      reach(host.getFunction(name), reached);
  for (const std::string &name : callees)
    reach(host.getFunction(name), reached);

  for (Function &function : host) {
    const bool isReached = reached.contains(&function);
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (isReached && asksIfInKernel(instruction)) {
        IRBuilder<> builder(&instruction);
        CallInst *state = callByName(builder, abi::names::replay, builder.getPtrTy(), {});
        state->setDoesNotThrow();
        instruction.replaceAllUsesWith(builder.CreateIsNotNull(state));
        instruction.eraseFromParent();
      } else if (!isReached && zeroesLocals && isAutomaticZeroing(instruction)) {
        instruction.eraseFromParent();
      } else if (auto *call = dyn_cast<CallBase>(&instruction); call && isReached) {
        restoreErrorStream(*call);
      }
    }
  }
}

} // namespace gpuc::codegen
