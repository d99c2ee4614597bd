#include "codegen/ir/calls.h"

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

void gatherVariables(Function &function) {
  BasicBlock &entry = function.getEntryBlock();
  const BasicBlock::iterator start = entry.getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &instruction : make_early_inc_range(make_range(start, entry.end())))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction); variable && variable->isStaticAlloca())
      variable->moveBefore(start);
}

bool isMathIntrinsic(Intrinsic::ID intrinsic) {
  // Each has the name of its C function, but for `powi`.
  static constexpr std::array mathIntrinsics{
      Intrinsic::acos,  Intrinsic::asin,   Intrinsic::atan,    Intrinsic::atan2, Intrinsic::cos,
      Intrinsic::cosh,  Intrinsic::exp,    Intrinsic::exp10,   Intrinsic::exp2,  Intrinsic::frexp,
      Intrinsic::ldexp, Intrinsic::llrint, Intrinsic::llround, Intrinsic::log,   Intrinsic::log10,
      Intrinsic::log2,  Intrinsic::lrint,  Intrinsic::lround,  Intrinsic::modf,  Intrinsic::pow,
      Intrinsic::powi,  Intrinsic::sin,    Intrinsic::sincos,  Intrinsic::sinh,  Intrinsic::tan,
      Intrinsic::tanh};
  return is_contained(mathIntrinsics, intrinsic);
}

Value *blockScratch(IRBuilderBase &builder, Value *offset) {
  Module &module = *builder.GetInsertBlock()->getModule();
  Type *bytes = ArrayType::get(builder.getInt8Ty(), 0);
  GlobalVariable *block = module.getOrInsertGlobal(blockScratchName, bytes, [&] {
    return new GlobalVariable(module, bytes, false, GlobalValue::ExternalLinkage, nullptr,
                              blockScratchName, nullptr, GlobalValue::NotThreadLocal,
                              sharedAddressSpace);
  });
  block->setAlignment(Align(blockScratchAlignment));
  return builder.CreateAddrSpaceCast(builder.CreatePtrAdd(block, offset), builder.getPtrTy());
}

} // namespace gpuc::codegen
