#include "codegen/tuning/contention/updates.h"

#include "codegen/ir/accesses.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Update = AtomicRMWInst;

/// Defines a function of a word and something else, once for each module.
Function *define(Module &module, const Operation &operation, StringRef purpose, Type *first,
                 function_ref<Value *(IRBuilderBase &, Value *, Value *)> body) {
  const std::string name = ("gpuc." + purpose + "." + Update::getOperationName(operation.kind) +
                            "." + Twine(8 * operation.bytes()))
                               .str();
  if (Function *known = module.getFunction(name))
    return known;
  Function *function =
      Function::Create(FunctionType::get(operation.word(), {first, operation.word()}, false),
                       GlobalValue::InternalLinkage, name, module);
  function->addFnAttr(Attribute::AlwaysInline);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
  Value *result = body(builder, function->getArg(0),
                       builder.CreateBitCast(function->getArg(1), operation.type));
  builder.CreateRet(builder.CreateBitCast(result, operation.word()));
  return function;
}

} // namespace

std::optional<Operation> Operation::of(const Instruction &instruction) {
  const auto *update = dyn_cast<Update>(&instruction);
  if (!update || update->isVolatile() || update->getOrdering() != AtomicOrdering::Monotonic)
    return std::nullopt;
  Type *type = update->getType();
  const Update::BinOp given = update->getOperation();
  const Operation operation{given == Update::Sub    ? Update::Add
                            : given == Update::FSub ? Update::FAdd
                                                    : given,
                            type};
  if (!(type->isIntegerTy(32) || type->isIntegerTy(64) || type->isFloatTy() ||
        type->isDoubleTy()) ||
      update->getAlign() < operation.bytes() ||
      !is_contained({Update::Add, Update::FAdd, Update::And, Update::Or, Update::Xor, Update::Min,
                     Update::Max, Update::UMin, Update::UMax},
                    operation.kind))
    return std::nullopt;
  return operation;
}

IntegerType *Operation::word() const { return Type::getIntNTy(type->getContext(), 8 * bytes()); }

Constant *Operation::identity() const {
  const unsigned bits = 8 * bytes();
  switch (kind) {
  case Update::And:
  case Update::UMin:
    return ConstantInt::get(word(), APInt::getAllOnes(bits));
  case Update::Min:
    return ConstantInt::get(word(), APInt::getSignedMaxValue(bits));
  case Update::Max:
  case Update::FAdd: // Only a negative zero leaves both zeros as they are.
    return ConstantInt::get(word(), APInt::getSignMask(bits));
  default:
    return ConstantInt::get(word(), 0);
  }
}

Function *Operation::apply(Module &module) const {
  return define(module, *this, "apply", word(), [&](IRBuilderBase &builder, Value *a, Value *b) {
    return buildAtomicRMWValue(kind, builder, builder.CreateBitCast(a, type), b);
  });
}

Function *Operation::update(Module &module) const {
  return define(module, *this, "update", PointerType::get(module.getContext(), 0),
                [&](IRBuilderBase &builder, Value *address, Value *value) {
                  return builder.CreateAtomicRMW(kind, address, value, Align(bytes()),
                                                 AtomicOrdering::Monotonic);
                });
}

bool ordersAccesses(const KernelIr &kernel) {
  return any_of(kernel.instructions(), [](const Instruction *each) {
    return ordersOthers(*each) || (isa<LoadInst, StoreInst>(each) && each->isVolatile());
  });
}

} // namespace gpuc::codegen
