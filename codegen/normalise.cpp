#include "codegen/normalise.h"

#include "codegen/atomics.h"
#include "codegen/failures.h"
#include "codegen/faults.h"
#include "codegen/inlining.h"
#include "codegen/kernel_ir.h"
#include "codegen/markers.h"
#include "codegen/unrolling.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Nothing outside the module sees its definitions, and none of the host's start-up code is in it.
void isolate(Module &module, TargetKind target) {
  for (const char *name : {"llvm.global_ctors", "llvm.global_dtors", "llvm.used",
                           "llvm.compiler.used", "llvm.global.annotations"})
    if (GlobalVariable *list = module.getNamedGlobal(name))
      list->eraseFromParent();
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration())
      continue;
    object.setLinkage(GlobalValue::InternalLinkage);
    object.setComdat(nullptr);
    object.setSection("");
  }
  for (Function &function : module) {
    // The device mode claims `norecurse` for all functions, and AMDGPU sizes the stack by that.
    for (const Attribute::AttrKind kind :
         {Attribute::NoRecurse, Attribute::NoInline, Attribute::OptimizeNone})
      function.removeFnAttr(kind);
    if (target != TargetKind::Cpu)
      forgetProcessor(function);
  }
}

/// With `-fno-builtin` or `_FORTIFY_SOURCE`, these arrive as calls.
void recogniseMemoryCalls(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      StringRef name = calleeName(instruction);
      if (name.consume_back("_chk"))
        name.consume_front("__");
      if (name != "memcpy" && name != "memmove" && name != "memset")
        continue;
      IRBuilder<> builder(&instruction);
      Value *to = instruction.getOperand(0);
      Value *from = instruction.getOperand(1);
      Value *size = instruction.getOperand(2);
      if (name == "memset")
        builder.CreateMemSet(to, builder.CreateTrunc(from, builder.getInt8Ty()), size, {});
      else
        builder.CreateMemMove(to, {}, from, {}, size);
      instruction.replaceAllUsesWith(to);
      instruction.eraseFromParent();
    }
  }
}

Value *loadParts(IRBuilderBase &builder, Type *type, Value *address, Align alignment) {
  if (!type->isAggregateType())
    return builder.CreateAlignedLoad(type, address, alignment);
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  auto *record = dyn_cast<StructType>(type);
  Value *whole = PoisonValue::get(type);
  for (unsigned k = 0; k < (record ? record->getNumElements() : type->getArrayNumElements()); ++k) {
    Type *part = ExtractValueInst::getIndexedType(type, k);
    const std::uint64_t offset = record ? layout.getStructLayout(record)->getElementOffset(k)
                                        : k * layout.getTypeAllocSize(part);
    Value *start = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), address, offset);
    whole = builder.CreateInsertValue(
        whole, loadParts(builder, part, start, commonAlignment(alignment, offset)), k);
  }
  return whole;
}

/// Makes each access plain to see, and drops hints that name an address without using it.
void exposeAccesses(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    IRBuilder<> builder(&instruction);
    auto *load = dyn_cast<LoadInst>(&instruction);
    auto *call = dyn_cast<CallInst>(&instruction);
    if (load && load->isSimple() && load->getType()->isAggregateType()) {
      load->replaceAllUsesWith(
          loadParts(builder, load->getType(), load->getPointerOperand(), load->getAlign()));
      load->eraseFromParent();
    } else if (auto *part = dyn_cast<ExtractValueInst>(&instruction)) {
      // A GPU's functions return nested structs as values, which the clean-up does not take apart.
      if (Value *known = FindInsertedValue(part->getAggregateOperand(), part->getIndices()))
        part->replaceAllUsesWith(known);
    } else if (call && (call->getIntrinsicID() == Intrinsic::prefetch ||
                        (isa<AssumeInst>(call) && call->hasOperandBundles()))) {
      call->eraseFromParent();
    } else if (call) {
      for (unsigned k = 0; k < call->arg_size(); ++k) {
        if (!call->isByValArgument(k))
          continue;
        const std::uint64_t bytes =
            function.getDataLayout().getTypeAllocSize(call->getParamByValType(k));
        const Align alignment = call->getParamAlign(k).valueOrOne();
        Value *copy = createLocal(function, bytes, alignment.value());
        builder.CreateMemCpy(copy, alignment, call->getArgOperand(k), {}, bytes);
        call->setArgOperand(k,
                            builder.CreateAddrSpaceCast(copy, call->getArgOperand(k)->getType()));
      }
    }
  }
}

} // namespace

Error normalise(Module &module, ArrayRef<Function *> roots, const DeviceLibrary &library,
                TargetKind target) {
  cutFailures(module);
  keepMarkers(module);
  useNativeFloatAtomics(module);
  recogniseMemoryCalls(module);
  if (Error error = library.link(module, DeviceLibrary::Part::Strings, target))
    return error;
  isolate(module, target);

  Passes passes;
  inlineEverything(roots, passes);
  const TargetLibraryInfoImpl noLibrary{Triple()};
  for (Function *function : reachableFunctions(roots)) {
    lowerConstantIntrinsics(*function, TargetLibraryInfo(noLibrary), nullptr);
    exposeAccesses(*function);
    checkNullPointers(*function);
    passes.simplify(*function);
    unrollTableLoops(*function, passes);
    if (any_of(function->getEntryBlock(), IsaPred<AllocaInst>))
      passes.forwardStores(*function);
    failEndlessLoops(*function);
  }
  return Error::success();
}

} // namespace gpuc::codegen
