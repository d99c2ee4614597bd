
#include "codegen/normalise/float_atomics.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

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

void useNativeFloatAtomics(Module &module) {
  for (Function &function : module)
    for (const Helper &helper : helpers)
      if (function.getName().starts_with(helper.prefix) && function.arg_size() >= 2 &&
          (function.getReturnType()->isFloatTy() || function.getReturnType()->isDoubleTy()))
        rewrite(function, helper);
}

} // namespace gpuc::codegen
