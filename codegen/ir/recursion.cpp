#include "codegen/ir/recursion.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned contextParameters = 4;

Function *copyWithMoreParameters(Function &original) {
  LLVMContext &context = original.getContext();
  SmallVector<Type *> types(original.getFunctionType()->params());
  types.append(contextParameters - 1, PointerType::get(context, 0));
  types.push_back(Type::getInt64Ty(context));
  Function *copy =
      Function::Create(FunctionType::get(original.getReturnType(), types, false),
                       GlobalValue::InternalLinkage, original.getName(), original.getParent());
  ValueToValueMapTy map;
  for (Argument &parameter : original.args())
    map[&parameter] = copy->getArg(parameter.getArgNo());
  SmallVector<ReturnInst *> returns;
  CloneFunctionInto(copy, &original, map, CloneFunctionChangeType::LocalChangesOnly, returns);
  // Of a host object, only the bytes that the kernel uses exist on the device.
  for (Argument &parameter : copy->args())
    parameter.removeAttr(Attribute::Dereferenceable);
  copy->removeFnAttr(Attribute::Memory);
  copy->removeFnAttr(Attribute::WillReturn);
  copy->removeFnAttr(Attribute::AlwaysInline);
  return copy;
}

} // namespace

Value *contextOf(Function &recursive, Context which) {
  return recursive.getArg(recursive.arg_size() - contextParameters + static_cast<unsigned>(which));
}

void passContext(CallBase &call, Context which, Value *value) {
  call.setArgOperand(call.arg_size() - contextParameters + static_cast<unsigned>(which), value);
}

void copyRecursiveFunctions(KernelIr &kernel) {
  DenseMap<Function *, Function *> copies;
  SetVector<Function *> functions;
  // A later pass refuses the call of a function with a variable argument list.
  for (Function *function : kernel.functions)
    if (!function->isVarArg())
      functions.insert(kernel.isRoot(function)
                           ? function
                           : copies[function] = copyWithMoreParameters(*function));
  kernel.functions = std::move(functions);

  for (Instruction *instruction : kernel.instructions()) {
    auto *call = dyn_cast<CallInst>(instruction);
    Function *copy = call ? copies.lookup(call->getCalledFunction()) : nullptr;
    if (!copy)
      continue;
    SmallVector<Value *> arguments(call->args());
    for (Type *type : copy->getFunctionType()->params().take_back(contextParameters))
      arguments.push_back(PoisonValue::get(type));
    CallInst *longer = IRBuilder<>(call).CreateCall(copy, arguments);
    longer->setAttributes(copy->getAttributes().removeFnAttributes(copy->getContext()));
    longer->setCallingConv(call->getCallingConv());
    call->replaceAllUsesWith(longer);
    call->eraseFromParent();
  }
}

} // namespace gpuc::codegen
