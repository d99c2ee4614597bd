#include "codegen/targets/math.h"

#include "codegen/ir/calls.h"
#include "codegen/ir/kernel_ir.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

Value *convert(IRBuilderBase &builder, Value *value, Type *type) {
  return type->isFloatingPointTy() ? builder.CreateFPCast(value, type)
                                   : builder.CreateSExtOrTrunc(value, type);
}

/// `name` is that of the function for `double`. Narrower types than `float` go through `float`.
Value *callScalar(IRBuilderBase &builder, StringRef name, Type *result,
                  ArrayRef<Value *> operands) {
  const bool isDouble = operands.front()->getType()->isDoubleTy();
  Type *real = isDouble ? builder.getDoubleTy() : builder.getFloatTy();
  SmallVector<Value *, 3> arguments;
  for (Value *operand : operands)
    arguments.push_back(
        convert(builder, operand, operand->getType()->isIntegerTy() ? builder.getInt32Ty() : real));
  const std::string symbol =
      name == "powi" ? (isDouble ? "__powidf2" : "__powisf2") : name.str() + (isDouble ? "" : "f");
  if (!result->isStructTy())
    return convert(
        builder,
        callByName(builder, symbol, result->isIntegerTy() ? builder.getInt64Ty() : real, arguments),
        result);

  // What the intrinsic returns second, and for `sincos` also first, C returns through pointers.
  const auto output = [&] {
    return arguments.emplace_back(createLocal(*builder.GetInsertBlock()->getParent(), 8, 8));
  };
  Value *firstAddress = name == "sincos" ? output() : nullptr;
  Value *secondAddress = output();
  Value *first = callByName(builder, symbol, firstAddress ? builder.getVoidTy() : real, arguments);
  if (firstAddress)
    first = builder.CreateLoad(real, firstAddress);
  Value *second = builder.CreateLoad(name == "frexp" ? builder.getInt32Ty() : real, secondAddress);
  Value *pair = PoisonValue::get(result);
  pair =
      builder.CreateInsertValue(pair, convert(builder, first, result->getStructElementType(0)), 0);
  return builder.CreateInsertValue(pair, convert(builder, second, result->getStructElementType(1)),
                                   1);
}

Value *callForEachLane(IRBuilderBase &builder, StringRef name, Type *result,
                       ArrayRef<Value *> operands) {
  const auto *vector = dyn_cast<FixedVectorType>(result);
  if (!vector)
    return callScalar(builder, name, result, operands);
  Value *all = PoisonValue::get(result);
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    const auto scalars = map_to_vector(operands, [&](Value *operand) {
      return operand->getType()->isVectorTy() ? builder.CreateExtractElement(operand, lane)
                                              : operand;
    });
    all = builder.CreateInsertElement(
        all, callScalar(builder, name, vector->getElementType(), scalars), lane);
  }
  return all;
}

bool isWideInteger(const Type *type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() > 64;
}

/// Null if the instruction needs no library.
Value *replacementFor(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  Type *result = instruction.getType();
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
      intrinsic && isMathIntrinsic(intrinsic->getIntrinsicID()))
    return callForEachLane(builder,
                           Intrinsic::getBaseName(intrinsic->getIntrinsicID()).split('.').second,
                           result, SmallVector<Value *, 2>(intrinsic->args()));
  if (instruction.getOpcode() == Instruction::FRem)
    return callForEachLane(builder, "fmod", result, to_vector(instruction.operand_values()));
  if (isa<FPToSIInst, FPToUIInst>(instruction) && isWideInteger(result))
    return convert(builder,
                   callByName(builder, "__gpuc_f64_to_i128", builder.getInt128Ty(),
                              convert(builder, instruction.getOperand(0), builder.getDoubleTy())),
                   result);
  if (isa<SIToFPInst, UIToFPInst>(instruction) &&
      isWideInteger(instruction.getOperand(0)->getType())) {
    const bool isSigned = isa<SIToFPInst>(instruction);
    const bool isDouble = result->isDoubleTy();
    return convert(
        builder,
        callByName(
            builder,
            Twine("__gpuc_") + (isSigned ? "i" : "u") + "128_to_f" + (isDouble ? "64" : "32"),
            isDouble ? result : builder.getFloatTy(),
            builder.CreateIntCast(instruction.getOperand(0), builder.getInt128Ty(), isSigned)),
        result);
  }
  return nullptr;
}

void useCNames(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (Value *replacement = replacementFor(instruction)) {
        instruction.replaceAllUsesWith(replacement);
        instruction.eraseFromParent();
      }
    }
  }
}

} // namespace

Expected<bool> linkMath(Module &module, const DeviceLibrary &library, const Target &target) {
  for (bool hasLinked = false;; hasLinked = true) {
    useCNames(module);
    if (none_of(module, [&](const Function &function) {
          return function.isDeclaration() && library.hasMathFunction(function.getName());
        }))
      return hasLinked;
    if (Error error = library.link(module, DeviceLibrary::Part::Math, target))
      return error;
  }
}

} // namespace gpuc::codegen
