#include "codegen/normalise/normalise.h"

#include "codegen/ir/kernel_ir.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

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

struct Helper {
  StringLiteral prefix;
  bool subtracts;
  bool returnsNewValue;
};

constexpr std::array<Helper, 4> helpers{{
    {"_ZNSt13__atomic_impl15__fetch_add_flt", false, false},
    {"_ZNSt13__atomic_impl15__fetch_sub_flt", true, false},
    {"_ZNSt13__atomic_impl15__add_fetch_flt", false, true},
    {"_ZNSt13__atomic_impl15__sub_fetch_flt", true, true},
}};

/// The parameters are the address, the operand and, for some, the memory order.
void rewrite(Function &function, const Helper &helper) {
  function.deleteBody();
  LLVMContext &context = function.getContext();
  IRBuilder<> builder(BasicBlock::Create(context, "", &function));
  Value *operand = function.getArg(1);
  if (helper.subtracts)
    operand = builder.CreateFNeg(operand);
  BasicBlock *relaxed = BasicBlock::Create(context, "", &function);
  BasicBlock *ordered = BasicBlock::Create(context, "", &function);
  builder.CreateCondBr(function.arg_size() > 2 ? builder.CreateIsNull(function.getArg(2))
                                               : builder.getFalse(),
                       relaxed, ordered);
  for (BasicBlock *block : {relaxed, ordered}) {
    builder.SetInsertPoint(block);
    Value *old = builder.CreateAtomicRMW(AtomicRMWInst::FAdd, function.getArg(0), operand, {},
                                         block == relaxed ? AtomicOrdering::Monotonic
                                                          : AtomicOrdering::SequentiallyConsistent);
    builder.CreateRet(helper.returnsNewValue ? builder.CreateFAdd(old, operand) : old);
  }
}

} // namespace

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

Error linkStrings(Module &module, const DeviceLibrary &library, const Target &target) {
  return library.link(module, DeviceLibrary::Part::Strings, target);
}

void isolate(Module &module, const Target &target) {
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
    // The device mode claims `norecurse` for all functions, and a back end may size the stack by
    // that.
    for (const Attribute::AttrKind kind :
         {Attribute::NoRecurse, Attribute::NoInline, Attribute::OptimizeNone})
      function.removeFnAttr(kind);
    if (target.isGpu)
      forgetProcessor(function);
  }
}

void exposeAccesses(Function &function) {
  const TargetLibraryInfoImpl noLibrary{Triple()};
  lowerConstantIntrinsics(function, TargetLibraryInfo(noLibrary), nullptr);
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

void narrowWideSums(Function &function) {
  const auto narrowed = [](const auto &self, IRBuilderBase &builder, Value *wide, Type *type,
                           unsigned depth) -> Value * {
    if (const auto *widening = dyn_cast<CastInst>(wide); isa<SExtInst, ZExtInst>(wide))
      return builder.CreateIntCast(widening->getOperand(0), type, isa<SExtInst>(wide));
    auto *sum = dyn_cast<BinaryOperator>(wide);
    if (!sum || depth == 0 || !is_contained({Instruction::Add, Instruction::Sub}, sum->getOpcode()))
      return builder.CreateTrunc(wide, type);
    Value *first = self(self, builder, sum->getOperand(0), type, depth - 1);
    return builder.CreateBinOp(sum->getOpcode(), first,
                               self(self, builder, sum->getOperand(1), type, depth - 1));
  };
  constexpr unsigned deepest = 4;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (!isa<TruncInst>(instruction) || !instruction.getOperand(0)->getType()->isIntegerTy(128))
      continue;
    IRBuilder<> builder(&instruction);
    instruction.replaceAllUsesWith(
        narrowed(narrowed, builder, instruction.getOperand(0), instruction.getType(), deepest));
    instruction.eraseFromParent();
  }
}

void simplify(Function &function, Optimiser &optimiser) { optimiser.simplify(function); }

void forwardStores(Function &function, Optimiser &optimiser) {
  if (any_of(function.getEntryBlock(), IsaPred<AllocaInst>))
    optimiser.forwardStores(function);
}

void useNativeFloatAtomics(Module &module) {
  for (Function &function : module)
    for (const Helper &helper : helpers)
      if (function.getName().starts_with(helper.prefix) && function.arg_size() >= 2 &&
          (function.getReturnType()->isFloatTy() || function.getReturnType()->isDoubleTy()))
        rewrite(function, helper);
}

} // namespace gpuc::codegen
