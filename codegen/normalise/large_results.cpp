#include "codegen/normalise/large_results.h"

#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// No thread has the registers for a larger value.
constexpr std::uint64_t mostValueBytes = 1024;

bool isLarge(Type *type, const DataLayout &layout) {
  return type->isAggregateType() && layout.getTypeAllocSize(type) > mostValueBytes;
}

/// Deletes a value, whose users then take it from `home`. That memory does not change.
void moveToMemory(Instruction &value, Value *home) {
  const DataLayout &layout = value.getDataLayout();
  Type *type = value.getType();
  for (Use &use : make_early_inc_range(value.uses())) {
    auto *user = cast<Instruction>(use.getUser());
    IRBuilder<> builder(user);
    if (auto *store = dyn_cast<StoreInst>(user); store && isLarge(type, layout)) {
      builder.CreateMemCpy(store->getPointerOperand(), store->getAlign(), home,
                           home->getPointerAlignment(layout), layout.getTypeStoreSize(type));
      store->eraseFromParent();
    } else if (auto *part = dyn_cast<ExtractValueInst>(user)) {
      SmallVector<Value *> indices{builder.getInt32(0)};
      for (const unsigned index : part->indices())
        indices.push_back(builder.getInt32(index));
      moveToMemory(*part, builder.CreateInBoundsGEP(type, home, indices));
    }
  }
  if (!value.use_empty()) {
    IRBuilder<> builder(value.getNextNode());
    value.replaceAllUsesWith(
        builder.CreateAlignedLoad(type, home, home->getPointerAlignment(layout)));
  }
  value.eraseFromParent();
}

void storeResult(ReturnInst &exit, Value *result) {
  IRBuilder<> builder(&exit);
  Value *value = exit.getReturnValue();
  const Align alignment = exit.getDataLayout().getABITypeAlign(value->getType());
  auto *load = dyn_cast<LoadInst>(value);
  if (load && load->hasOneUse()) {
    builder.SetInsertPoint(load);
    builder.CreateMemCpy(result, alignment, load->getPointerOperand(), load->getAlign(),
                         exit.getDataLayout().getTypeStoreSize(value->getType()));
    builder.SetInsertPoint(&exit);
  } else {
    builder.CreateStore(value, result);
  }
  builder.CreateRetVoid();
  exit.eraseFromParent();
  if (load && load->use_empty())
    load->eraseFromParent();
}

void rewrite(Function &old) {
  LLVMContext &context = old.getContext();
  Type *result = old.getReturnType();
  SmallVector<Type *> parameters(old.getFunctionType()->params());
  parameters.push_back(PointerType::getUnqual(context));
  Function *fresh = Function::Create(FunctionType::get(Type::getVoidTy(context), parameters, false),
                                     old.getLinkage(), "", old.getParent());
  const auto adapt = [&](AttributeList attributes) {
    return attributes.removeAttributesAtIndex(context, AttributeList::ReturnIndex)
        .removeFnAttribute(context, Attribute::Memory);
  };
  fresh->takeName(&old);
  fresh->setAttributes(adapt(old.getAttributes()));
  fresh->setSubprogram(old.getSubprogram());
  fresh->splice(fresh->begin(), &old);
  for (auto [from, to] : zip(old.args(), fresh->args()))
    from.replaceAllUsesWith(&to);
  for (BasicBlock &block : *fresh)
    if (auto *exit = dyn_cast<ReturnInst>(block.getTerminator()))
      storeResult(*exit, fresh->getArg(old.arg_size()));

  const DataLayout &layout = fresh->getDataLayout();
  for (User *user : make_early_inc_range(old.users())) {
    auto *call = cast<CallInst>(user);
    IRBuilder<> builder(call);
    SmallVector<Value *> arguments(call->args());
    arguments.push_back(createLocal(*call->getFunction(), layout.getTypeAllocSize(result),
                                    layout.getABITypeAlign(result).value()));
    builder.CreateCall(fresh, arguments)->setAttributes(adapt(call->getAttributes()));
    moveToMemory(*call, arguments.back());
  }
  old.eraseFromParent();
}

} // namespace

void returnThroughMemory(Module &module) {
  for (Function &function : make_early_inc_range(module))
    if (!function.isDeclaration() && !function.isVarArg() &&
        isLarge(function.getReturnType(), module.getDataLayout()) && !function.hasAddressTaken())
      rewrite(function);
}

} // namespace gpuc::codegen
