#include "codegen/calls.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {

using namespace llvm;

CallInst *callByName(IRBuilderBase &builder, const Twine &name, Type *result,
                     ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, [](Value *value) { return value->getType(); });
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                name.str(), FunctionType::get(result, types, false)),
                            arguments);
}

CallInst *callConvergent(IRBuilderBase &builder, const Twine &name, Type *result,
                         ArrayRef<Value *> arguments) {
  CallInst *call = callByName(builder, name, result, arguments);
  call->setConvergent();
  return call;
}

} // namespace gpuc::codegen
