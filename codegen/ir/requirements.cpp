#include "codegen/ir/requirements.h"

#include "codegen/ir/calls.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/xxhash.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral boundMarker = "gpuc.bound";
constexpr StringLiteral arithmeticMarker = "gpuc.arithmetic";

/// Since it lacks `willreturn`, such a call is never dead.
void callMarker(IRBuilderBase &builder, StringRef name, ArrayRef<Value *> arguments) {
  CallInst *call = callByName(builder, name, builder.getVoidTy(), arguments);
  call->getCalledFunction()->setDoesNotAccessMemory();
  call->getCalledFunction()->setDoesNotThrow();
  call->setCannotMerge();
}

} // namespace

Constant *sharedText(Module &module, StringRef text) {
  const std::string name = sharedTextPrefix.str() + utohexstr(xxh3_64bits(text));
  GlobalVariable *global = module.getNamedGlobal(name);
  if (!global)
    global = IRBuilder<>(module.getContext()).CreateGlobalString(text, name, 0, &module);
  return global;
}

std::optional<Bound> Bound::of(const Instruction &instruction) {
  if (calleeName(instruction) != boundMarker)
    return std::nullopt;
  const auto number = [&](Operand which) {
    return cast<ConstantInt>(instruction.getOperand(which))->getSExtValue();
  };
  return Bound{instruction.getOperand(Position),
               instruction.getOperand(Length),
               instruction.getOperand(Size),
               number(Unit),
               number(Dimension),
               constantText(instruction.getOperand(Name)).value_or("")};
}

bool Bound::plainlyHolds() const {
  const auto *start = dyn_cast<ConstantInt>(position);
  const auto *count = dyn_cast<ConstantInt>(length);
  const auto *room = dyn_cast<ConstantInt>(size);
  return count &&
         (count->isZero() || (start && room && start->getValue().ule(room->getValue()) &&
                              count->getValue().ule(room->getValue() - start->getValue())));
}

void Bound::require(IRBuilderBase &builder) const {
  if (!plainlyHolds())
    callMarker(builder, boundMarker,
               {position, length, size, builder.getInt64(unit), builder.getInt64(dimension),
                sharedText(*builder.GetInsertBlock()->getModule(), name)});
}

std::optional<Arithmetic> Arithmetic::of(const Instruction &instruction) {
  if (calleeName(instruction) != arithmeticMarker)
    return std::nullopt;
  return Arithmetic{instruction.getOperand(Fails),
                    {instruction.getOperand(First), instruction.getOperand(Second)},
                    constantText(instruction.getOperand(Format)).value_or("")};
}

void Arithmetic::require(IRBuilderBase &builder) const {
  callMarker(
      builder, arithmeticMarker,
      {fails, shown[0], shown[1], sharedText(*builder.GetInsertBlock()->getModule(), format)});
}

bool isRequirement(const Instruction &instruction) {
  const StringRef name = calleeName(instruction);
  return name == boundMarker || name == arithmeticMarker;
}

void markConfined(Instruction &access) {
  access.setMetadata(confinedMark, MDNode::get(access.getContext(), {}));
}

} // namespace gpuc::codegen
