#include "codegen/normalise/host_symbols.h"

#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/requirements.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::int64_t pointerBytes = 8;

ArrayRef<MDOperand> listOf(Module &module, const abi::Kernel &kernel, StringRef name) {
  const MDNode *list = module.getFunction(kernel.item)->getMetadata(name);
  return list ? list->operands() : ArrayRef<MDOperand>();
}

/// A field's own type keeps the analysis from taking the offset for an index.
LoadInst *loadField(IRBuilderBase &builder, Value *record, std::int64_t offset) {
  StructType *type =
      StructType::get(ArrayType::get(builder.getInt8Ty(), offset), builder.getPtrTy());
  return builder.CreateLoad(builder.getPtrTy(), builder.CreateStructGEP(type, record, 1));
}

void capture(Function &root, GlobalVariable &global, std::int64_t offset) {
  convertUsersOfConstantsToInstructions(&global, &root);
  Value *address = nullptr;
  for (Use &use : make_early_inc_range(global.uses())) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    if (!user || user->getFunction() != &root)
      continue;
    IRBuilder<> builder(&root.getEntryBlock(), root.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder.SetCurrentDebugLocation({});
    if (!address)
      address = loadField(builder, root.getArg(0), offset);
    builder.SetInsertPoint(cast<Instruction>(address)->getNextNode());
    if (isa<AddrSpaceCastInst>(user) && user->getType() == address->getType()) {
      user->replaceAllUsesWith(address);
      user->eraseFromParent();
    } else {
      use.set(builder.CreateAddrSpaceCast(address, global.getType()));
    }
  }
}

/// Returns true if constant offsets and loads alone lead from the closure to the pointer.
bool isOnFixedPath(const Value *pointer, const Function &root) {
  for (std::int64_t offset = 0;;) {
    pointer = GetPointerBaseWithConstantOffset(pointer, offset, root.getDataLayout());
    const auto *load = dyn_cast<LoadInst>(pointer);
    if (!load)
      return pointer == root.getArg(0);
    pointer = load->getPointerOperand();
  }
}

/// A function that no kernel could call must not cost the kernel its other targets.
bool canRun(Function &callee, const DeviceLibrary &library, bool mayNest) {
  if (callee.isDeclaration())
    return library.hasMathFunction(callee.getName());
  for (Function *function : reachableFunctions(&callee)) {
    for (const Instruction &instruction : instructions(*function)) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      const Function *next = call ? call->getCalledFunction() : nullptr;
      if (call && call->isIndirectCall() && !mayNest)
        return false;
      if (next && next->isDeclaration() && !next->isIntrinsic() &&
          next->getName() != failureMarker && markerOf(*call) == Marker::None &&
          !isRequirement(*call) && !recognisePrint(*call) &&
          !library.hasMathFunction(next->getName()))
        return false;
    }
  }
  return true;
}

struct HostCall {
  CallInst *call = nullptr;
  /// This is the function pointer, or the pointer to the virtual table.
  Value *dispatch = nullptr;
  /// For a virtual call, these are the object and the function's place in the table.
  Value *receiver = nullptr;
  std::int64_t place = -1;
};

std::optional<HostCall> asHostCall(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  auto *target = call ? dyn_cast<LoadInst>(call->getCalledOperand()) : nullptr;
  if (!target || !isOnFixedPath(target, *call->getFunction()))
    return std::nullopt;
  std::int64_t place = 0;
  auto *table = dyn_cast<LoadInst>(
      GetPointerBaseWithConstantOffset(target->getPointerOperand(), place, call->getDataLayout()));
  const unsigned first = call->hasStructRetAttr() ? 1 : 0;
  if (table && first < call->arg_size() && table->getPointerOperand() == call->getArgOperand(first))
    return HostCall{call, table, table->getPointerOperand(), place};
  return HostCall{call, target};
}

void branchToCallees(const HostCall &host, ArrayRef<std::pair<Function *, std::int64_t>> callees) {
  CallInst &call = *host.call;
  BasicBlock *test = call.getParent();
  BasicBlock *after = test->splitBasicBlock(&call);
  test->getTerminator()->eraseFromParent();
  IRBuilder<> builder(&call);
  PHINode *result =
      call.getType()->isVoidTy() ? nullptr : builder.CreatePHI(call.getType(), callees.size());
  builder.SetInsertPoint(test);
  SmallVector<Value *> receivers;
  Value *isUnknown = builder.getTrue();
  for (const auto &[callee, offset] : callees) {
    receivers.push_back(loadField(builder, host.dispatch, offset));
    isUnknown = builder.CreateAnd(builder.CreateIsNull(receivers.back()), isUnknown);
  }
  Arithmetic{isUnknown, {builder.getInt64(0), builder.getInt64(0)}, abi::unknownCallee}.require(
      builder);
  for (const auto &[callee, receiver] : zip(make_first_range(callees), receivers)) {
    if (receiver != receivers.back()) {
      BasicBlock *chosen = BasicBlock::Create(call.getContext(), "", test->getParent(), after);
      test = BasicBlock::Create(call.getContext(), "", test->getParent(), after);
      builder.CreateCondBr(builder.CreateIsNotNull(receiver), chosen, test);
      builder.SetInsertPoint(chosen);
    }
    auto *direct = builder.Insert(cast<CallInst>(call.clone()));
    direct->setCalledFunction(callee);
    if (host.receiver)
      direct->setArgOperand(call.hasStructRetAttr() ? 1 : 0, receiver);
    if (result)
      result->addIncoming(direct, builder.GetInsertBlock());
    builder.CreateBr(after);
    builder.SetInsertPoint(test);
  }
  if (result)
    call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

} // namespace

void captureGlobals(Module &module, const abi::Signatures &signatures, const abi::Kernel &kernel) {
  const ArrayRef<MDOperand> globals = listOf(module, kernel, abi::globalsMetadata);
  const auto fields = ArrayRef(signatures.types[kernel.closure].fields).take_back(globals.size());
  for (const auto &[entry, field] : zip(globals, fields))
    if (auto *global = mdconst::dyn_extract_or_null<GlobalVariable>(entry))
      for (Function *root : rootsOf(module, kernel))
        capture(*root, *global, static_cast<std::int64_t>(field.offset));
}

bool chooseHostCallees(Module &module, const abi::Kernel &kernel, const DeviceLibrary &library,
                       bool mayNest, function_ref<void(Function &)> flatten) {
  const ArrayRef<MDOperand> listed = listOf(module, kernel, abi::calleesMetadata);
  std::vector<HostCall> calls;
  for (Function *root : rootsOf(module, kernel))
    for (Instruction &instruction : instructions(*root))
      if (const std::optional<HostCall> call =
              listed.empty() ? std::nullopt : asHostCall(instruction))
        calls.push_back(*call);
  bool hasChanged = false;
  for (const HostCall &host : calls) {
    SmallVector<std::pair<Function *, std::int64_t>> callees;
    for (std::size_t k = 0; k < listed.size(); k += 2) {
      auto *callee = mdconst::dyn_extract_or_null<Function>(listed[k]);
      if (!callee || callee->getFunctionType() != host.call->getFunctionType() ||
          mdconst::extract<ConstantInt>(listed[k + 1])->getSExtValue() != host.place)
        continue;
      if (!callee->isDeclaration())
        flatten(*callee);
      if (canRun(*callee, library, mayNest))
        callees.emplace_back(callee,
                             abi::calleesOffset + static_cast<std::int64_t>(k / 2) * pointerBytes);
    }
    if (!callees.empty())
      branchToCallees(host, callees);
    hasChanged |= !callees.empty();
  }
  return hasChanged;
}

} // namespace gpuc::codegen
