#include "codegen/ir/interpreter.h"

#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/requirements.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::uint64_t firstAddress = std::uint64_t{1} << 40;
constexpr std::uint64_t mostMemory = std::uint64_t{1} << 26;
constexpr unsigned deepestCall = 32;

std::uint64_t numberOf(const Constant *value) {
  const auto *number = dyn_cast<ConstantInt>(value);
  return number ? number->getValue().sextOrTrunc(64).getZExtValue() : 0;
}

Constant *addressConstant(LLVMContext &context, std::uint64_t address) {
  return ConstantInt::get(Type::getInt64Ty(context), address);
}

Constant *valueOf(Value *value, const DenseMap<const Value *, Constant *> &frame) {
  auto *constant = dyn_cast<Constant>(value);
  if (constant && constant->getType()->isPointerTy() && !isa<Function>(constant))
    return addressConstant(value->getContext(), 0);
  return constant ? constant : frame.lookup(value);
}

BasicBlock *successorOf(Instruction &end, Constant *condition) {
  auto *known = dyn_cast_or_null<ConstantInt>(condition);
  if (auto *branch = dyn_cast<BranchInst>(&end); branch && (branch->isUnconditional() || known))
    return branch->getSuccessor(branch->isConditional() && known->isZero() ? 1 : 0);
  if (auto *choice = dyn_cast<SwitchInst>(&end); choice && known)
    return choice->findCaseValue(known)->getCaseSuccessor();
  return nullptr;
}

} // namespace

std::uint64_t Interpreter::allocate(std::uint64_t bytes) {
  const std::uint64_t start = alignTo(memory.size(), 64);
  if (start + bytes > mostMemory)
    return 0;
  memory.resize(start + bytes);
  return firstAddress + start;
}

std::uint8_t *Interpreter::at(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t start = address - firstAddress;
  return start <= memory.size() && bytes <= memory.size() - start ? memory.data() + start : nullptr;
}

bool Interpreter::store(Constant *value, std::uint64_t address) {
  Type *type = value->getType();
  const unsigned bytes = layout.getTypeStoreSize(type);
  std::uint8_t *place = at(address, bytes);
  if (!place || type->isAggregateType() || layout.getTypeSizeInBits(type) != 8UL * bytes)
    return false;
  const auto *bits = dyn_cast_or_null<ConstantInt>(ConstantFoldCastOperand(
      Instruction::BitCast, value, Type::getIntNTy(type->getContext(), 8 * bytes), layout));
  if (bits)
    StoreIntToMemory(bits->getValue(), place, bytes);
  return bits != nullptr;
}

Constant *Interpreter::load(Type *type, std::uint64_t address) {
  if (type->isPointerTy())
    type = Type::getInt64Ty(type->getContext());
  const unsigned bytes = layout.getTypeStoreSize(type);
  const std::uint8_t *place = at(address, bytes);
  if (!place || type->isAggregateType() || layout.getTypeSizeInBits(type) != 8UL * bytes)
    return nullptr;
  APInt bits(8 * bytes, 0);
  LoadIntFromMemory(bits, place, bytes);
  return ConstantFoldCastOperand(Instruction::BitCast, ConstantInt::get(type->getContext(), bits),
                                 type, layout);
}

Constant *Interpreter::compute(Instruction &instruction, ArrayRef<Constant *> operands) {
  LLVMContext &context = instruction.getContext();
  if (const auto *local = dyn_cast<AllocaInst>(&instruction)) {
    const std::optional<TypeSize> bytes = local->getAllocationSize(layout);
    return bytes ? addressConstant(context, allocate(*bytes)) : nullptr;
  }
  if (isa<LoadInst>(instruction))
    return load(instruction.getType(), numberOf(operands[0]));
  if (isa<AddrSpaceCastInst, PtrToIntInst, IntToPtrInst, FreezeInst>(instruction))
    return operands[0];
  if (isa<SelectInst>(instruction) && isa<ConstantInt>(operands[0]))
    return operands[operands[0]->isNullValue() ? 2 : 1];
  if (!isa<GetElementPtrInst>(instruction))
    return ConstantFoldInstOperands(&instruction, operands, layout, &library);
  std::uint64_t address = numberOf(operands[0]);
  auto level = gep_type_begin(instruction);
  for (const Constant *index : operands.drop_front()) {
    StructType *record = level.getStructTypeOrNull();
    address += record ? layout.getStructLayout(record)->getElementOffset(numberOf(index))
                      : level.getSequentialElementStride(layout) * numberOf(index);
    ++level;
  }
  return addressConstant(context, address);
}

std::optional<Interpreter::End> Interpreter::call(CallBase &instruction,
                                                  ArrayRef<Constant *> operands, Frame &frame) {
  Function *callee = instruction.getCalledFunction();
  if (calleeName(instruction) == failureMarker)
    return End::Failed;
  if (isa<MemIntrinsic>(instruction)) {
    const std::uint64_t bytes = numberOf(operands[2]);
    std::uint8_t *to = at(numberOf(operands[0]), bytes);
    const std::uint8_t *from = isa<MemSetInst>(instruction) ? to : at(numberOf(operands[1]), bytes);
    if (!to || !from)
      return End::Unknown;
    if (isa<MemSetInst>(instruction))
      std::memset(to, static_cast<std::uint8_t>(numberOf(operands[1])), bytes);
    else
      std::memmove(to, from, bytes);
    return std::nullopt;
  }
  if (!callee || callee->isDeclaration()) {
    Constant *result = frame[&instruction] = compute(instruction, operands);
    return result && !isa<UndefValue>(result) ? std::nullopt : std::optional(End::Unknown);
  }
  const End end = instruction.getType()->isVoidTy() && depth < deepestCall
                      ? run(*callee, operands.drop_back())
                      : End::Unknown;
  return end == End::Returned ? std::nullopt : std::optional(end);
}

/// Returns nothing if the run goes on.
std::optional<Interpreter::End> Interpreter::step(Instruction &instruction, Frame &frame) {
  const auto *hint = dyn_cast<IntrinsicInst>(&instruction);
  if (isRequirement(instruction) || (hint && hint->isAssumeLikeIntrinsic()))
    return std::nullopt;
  if (fuel == 0)
    return End::TooLong;
  --fuel;
  SmallVector<Constant *, 4> operands;
  for (Value *operand : instruction.operand_values())
    if (!operands.emplace_back(valueOf(operand, frame)))
      return End::Unknown;
  if (auto *called = dyn_cast<CallBase>(&instruction))
    return call(*called, operands, frame);
  const bool hasWorked = isa<StoreInst>(instruction)
                             ? store(operands[0], numberOf(operands[1]))
                             : (frame[&instruction] = compute(instruction, operands)) != nullptr;
  return hasWorked ? std::nullopt : std::optional(End::Unknown);
}

Interpreter::End Interpreter::run(Function &function, ArrayRef<Constant *> arguments) {
  const SaveAndRestore deeper(depth, depth + 1);
  Frame frame;
  for (const auto &[parameter, argument] : zip(function.args(), arguments))
    frame[&parameter] = argument;
  const BasicBlock *previous = nullptr;
  for (BasicBlock *block = &function.getEntryBlock(); block;) {
    SmallVector<std::pair<const Value *, Constant *>> entering;
    for (PHINode &phi : block->phis())
      entering.emplace_back(&phi, valueOf(phi.getIncomingValueForBlock(previous), frame));
    for (const auto &[phi, value] : entering)
      frame[phi] = value;
    Instruction &end = *block->getTerminator();
    for (Instruction &instruction : make_range(block->getFirstNonPHIIt(), end.getIterator()))
      if (const std::optional<End> early = step(instruction, frame))
        return *early;
    if (isa<ReturnInst>(end))
      return End::Returned;
    if (fuel == 0)
      return End::TooLong;
    --fuel;
    previous = std::exchange(
        block,
        successorOf(end, end.getNumOperands() != 0 ? valueOf(end.getOperand(0), frame) : nullptr));
  }
  return End::Unknown;
}

} // namespace gpuc::codegen
