#include "codegen/tuning/bare_item.h"

#include "abi/kernel_abi.h"
#include "abi/names.h"
#include "codegen/lowering/runtime_calls.h"
#include "codegen/tuning/batches.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned firstIndex = 2;

SmallVector<std::uint32_t> fastCells(const Slots &slots) {
  return filter_to_vector(slots.parameters,
                          [&](std::uint32_t cell) { return !slots.cells[cell].isFallback; });
}

Type *typeOf(const Cell &cell, LLVMContext &context) {
  return abiRow(cell.kind).valueType(context);
}

bool isBuffer(const Cell &cell) {
  return cell.placement && cell.placement->kind == Placement::Kind::Buffer;
}

/// As the entry function has them. A buffer that is patched in is also reached through memory.
void describe(Argument &parameter, const Cell &cell) {
  if (cell.kind != SlotKind::Block && !isBuffer(cell))
    return;
  const bool isWritten = cell.kind != SlotKind::Block && cell.placement->isWritten();
  if (!isWritten)
    parameter.addAttr(Attribute::ReadOnly);
  if (!isWritten || !cell.placement->isPatchedIn)
    parameter.addAttr(Attribute::NoAlias);
}

} // namespace

const Instruction *findOutsideEffect(const KernelIr &kernel) {
  for (const Instruction &each : instructions(*kernel.item)) {
    const auto *local = dyn_cast<AllocaInst>(&each);
    if (each.isAtomic() || each.isVolatile() || (local && !local->isStaticAlloca()))
      return &each;
    const auto *call = dyn_cast<CallBase>(&each);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (call && (!callee || kernel.functions.contains(callee) || callee->isTargetIntrinsic() ||
                 (callee->getName().starts_with(abi::names::runtimePrefix) &&
                  callee->getName() != failFunction)))
      return &each;
  }
  return nullptr;
}

bool isSelfContained(const KernelIr &kernel) {
  return all_of(kernel.functions, [&](const Function *each) { return kernel.isRoot(each); }) &&
         !findOutsideEffect(kernel);
}

Function *makeBareItem(const KernelIr &kernel, const Slots &slots, Optimiser &optimiser,
                       ValueIn valueIn) {
  Function &item = *kernel.item;
  IRBuilder<> builder(item.getContext());
  const SmallVector<std::uint32_t> cells = fastCells(slots);
  SmallVector<Type *> types = map_to_vector(
      cells, [&](std::uint32_t cell) { return typeOf(slots.cells[cell], item.getContext()); });
  if (kernel.combine)
    types.push_back(builder.getPtrTy());
  types.append(kernel.kernel.rank, builder.getInt32Ty());
  Function *bare = Function::Create(FunctionType::get(builder.getVoidTy(), types, false),
                                    GlobalValue::InternalLinkage, "bare_item", kernel.module());

  // The item's own loads of its cells stay, and read a local array that the clean-up dissolves.
  builder.SetInsertPoint(BasicBlock::Create(item.getContext(), "", bare));
  builder.SetCurrentDebugLocation(giveScope(*bare, item));
  builder.SetInsertPoint(builder.CreateRetVoid());
  bare->addFnAttrs(AttrBuilder(item.getContext(), item.getAttributes().getFnAttrs()));
  Value *array = createLocal(*bare, 8 * slots.cells.size(), 8);
  for (const std::uint32_t number : slots.parameters) {
    const Cell &cell = slots.cells[number];
    // With a zero for `Slot::Kind::Checks`, the fallback checks fold away.
    Value *value = Constant::getNullValue(typeOf(cell, item.getContext()));
    if (!cell.isFallback) {
      Argument *parameter = bare->getArg(find(cells, number) - cells.begin());
      describe(*parameter, cell);
      value = parameter;
    }
    builder.CreateStore(value,
                        builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), array, number));
  }
  SmallVector<Value *> arguments{array, ConstantPointerNull::get(builder.getPtrTy())};
  if (kernel.combine) {
    arguments.back() = bare->getArg(cells.size());
    bare->addParamAttr(cells.size(), Attribute::NoAlias);
  }
  for (Argument &index : drop_begin(bare->args(), types.size() - kernel.kernel.rank))
    arguments.push_back(builder.CreateSExt(&index, builder.getInt64Ty()));
  if (kernel.combine && valueIn == ValueIn::Array) {
    const auto bound = [&](abi::Slot::Kind kind, std::uint32_t d) {
      return boundIn(*bare, slots, kind, d);
    };
    Value *position = builder.getInt64(0);
    for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d)
      position = builder.CreateNSWAdd(
          builder.CreateNSWMul(position, bound(abi::Slot::Kind::Count, d)),
          builder.CreateNSWSub(arguments[firstIndex + d], bound(abi::Slot::Kind::Lower, d)));
    const std::uint64_t stride =
        abi::valueStride(kernel.signatures.types[*kernel.kernel.value].bytes);
    arguments[1] = builder.CreateInBoundsGEP(ArrayType::get(builder.getInt8Ty(), stride),
                                             arguments[1], position);
  }
  arguments.resize(firstIndex + 4, builder.getInt64(0));
  InlineFunctionInfo inlining;
  InlineFunction(*builder.CreateCall(&item, arguments), inlining);

  // Neither instcombine nor indvars: they drop the flags by which addresses are compared.
  optimiser.run(bare, "sroa,early-cse<memssa>,simplifycfg,instsimplify");
  if (hasLoops(*bare)) {
    optimiser.run(bare, "loop-mssa(loop-instsimplify,licm,loop-rotate,licm),loop(loop-unroll-full),"
                        "sroa,early-cse<memssa>,simplifycfg,instsimplify");
    carryRecurrences(*bare);
  }
  optimiser.run(bare, "adce");
  return bare;
}

Value *boundIn(Function &bare, const Slots &slots, abi::Slot::Kind kind, std::uint32_t dimension) {
  const SmallVector<std::uint32_t> cells = fastCells(slots);
  const auto *found = find_if(cells, [&](std::uint32_t cell) {
    return slots.cells[cell].slot.kind == kind && slots.cells[cell].slot.source == dimension;
  });
  return bare.getArg(found - cells.begin());
}

bool isBufferParameter(const Slots &slots, unsigned number) {
  const SmallVector<std::uint32_t> cells = fastCells(slots);
  return number < cells.size() && isBuffer(slots.cells[cells[number]]);
}

Function *copyWithParameters(Function &item, ArrayRef<Type *> more, ValueToValueMapTy &copies,
                             Type *result) {
  SmallVector<Type *> types(item.getFunctionType()->params());
  append_range(types, more);
  Function *copy =
      Function::Create(FunctionType::get(result ? result : item.getReturnType(), types, false),
                       GlobalValue::InternalLinkage, "stepped_item", item.getParent());
  for (const Argument &parameter : item.args())
    copies[&parameter] = copy->getArg(parameter.getArgNo());
  SmallVector<ReturnInst *> returns;
  CloneFunctionInto(copy, &item, copies, CloneFunctionChangeType::LocalChangesOnly, returns);
  return copy;
}

Function *startCaller(const KernelIr &kernel, const Slots &slots, IRBuilderBase &builder,
                      SmallVectorImpl<Value *> &arguments) {
  LLVMContext &context = builder.getContext();
  Function *caller = Function::Create(kernel.item->getFunctionType(), GlobalValue::InternalLinkage,
                                      "thread", kernel.module());
  caller->addFnAttrs(AttrBuilder(context, kernel.item->getAttributes().getFnAttrs()));
  builder.SetInsertPoint(BasicBlock::Create(context, "", caller));
  builder.SetCurrentDebugLocation(giveScope(*caller, *kernel.item));
  builder.SetInsertPoint(builder.CreateRetVoid());
  MDNode *wide = MDNode::get(context, ConstantAsMetadata::get(builder.getInt64(abi::wideAccess)));
  for (const std::uint32_t number : fastCells(slots)) {
    const Cell &cell = slots.cells[number];
    LoadInst *value = builder.CreateLoad(
        typeOf(cell, context),
        builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), caller->getArg(0), number));
    if (isBuffer(cell))
      value->setMetadata(LLVMContext::MD_align, wide);
    arguments.push_back(value);
  }
  if (kernel.combine)
    arguments.push_back(caller->getArg(1));
  return caller;
}

Function *makeCaller(const KernelIr &kernel, const Slots &slots, Function &bare) {
  IRBuilder<> builder(bare.getContext());
  SmallVector<Value *> arguments;
  Function *plain = startCaller(kernel, slots, builder, arguments);
  for (unsigned d = 0; d < kernel.kernel.rank; ++d)
    arguments.push_back(builder.CreateTrunc(plain->getArg(firstIndex + d), builder.getInt32Ty()));

  ValueToValueMapTy copies;
  Function *caller =
      copyWithParameters(*plain, bare.getFunctionType()->params().drop_front(arguments.size()),
                         copies, bare.getReturnType());
  caller->setName("thread");
  for (Value *&argument : arguments)
    argument = copies[argument];
  append_range(arguments, make_pointer_range(drop_begin(caller->args(), plain->arg_size())));
  Instruction *end = caller->back().getTerminator();
  builder.SetInsertPoint(end);
  Value *result = builder.CreateCall(&bare, arguments);
  if (!result->getType()->isVoidTy()) {
    builder.CreateRet(result);
    end->eraseFromParent();
  }
  return caller;
}

void forgetAliasing(Function &function) {
  for (Argument &parameter : function.args())
    parameter.removeAttr(Attribute::NoAlias);
}

void allowManyRegisters(const KernelIr &kernel, Function &thread, unsigned blocks) {
  if (kernel.target.manyRegisters)
    thread.addFnAttr(kernel.target.manyRegisters, std::to_string(blocks));
}

} // namespace gpuc::codegen
