#include "codegen/tuning/flat/divisions.h"

#include "codegen/devicelib/kernel.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Larger gains are of no use, and sums of smaller ones cannot overflow.
constexpr std::int64_t largestGain = 16;
/// This bounds the depth to which the copier recurses.
constexpr std::size_t mostValues = 1000;

bool isWord(const Value *value) {
  return value->getType()->isIntegerTy(32) || value->getType()->isIntegerTy(64);
}

bool isSigned(const Instruction &each) {
  return is_contained({Instruction::SDiv, Instruction::SRem}, each.getOpcode()) ||
         isa<SExtInst>(each);
}

bool isQuotient(const Instruction &each) {
  return is_contained({Instruction::SDiv, Instruction::UDiv}, each.getOpcode());
}

/// Returns true if the instruction has no effect, and computes an integer or an address from such.
bool isArithmetic(const Instruction &each) {
  const auto isScalar = [](const Value *value) { return value->getType()->isIntOrPtrTy(); };
  return isa<BinaryOperator, CastInst, ICmpInst, SelectInst, GetElementPtrInst, MinMaxIntrinsic>(
             each) &&
         isScalar(&each) && all_of(each.operand_values(), isScalar);
}

/// These conversions keep every number that a row's length can be.
Value *withoutConversions(Value *value) {
  while (isa<SExtInst, ZExtInst, TruncInst>(value) && isWord(value)) {
    Value *source = cast<Instruction>(value)->getOperand(0);
    if (source->getType()->getIntegerBitWidth() > 64)
      break;
    value = source;
  }
  return value;
}

} // namespace

/// Computes the item's values for the first item, and notes the room that each leaves.
class Divisions::Copier {
public:
  Copier(const Divisions &analysis, IRBuilderBase &target, ArrayRef<Value *> given)
      : inSteps(target.getInt64(INT64_MAX)), inItems(inSteps), divisions(analysis), builder(target),
        arguments(given) {}

  Value *copy(Value *value) {
    if (const auto *argument = dyn_cast<Argument>(value))
      return arguments[argument->getArgNo()];
    const auto *original = dyn_cast<Instruction>(value);
    if (Value *known = copies.lookup(value); known || !original)
      return known ? known : value;

    Instruction *copied = original->clone();
    copied->dropPoisonGeneratingAnnotations();
    copied->dropUBImplyingAttrsAndMetadata();
    for (Use &operand : copied->operands())
      operand = copy(operand);
    if (copied->isIntDivRem())
      insertDivision(*original, *copied);
    else
      builder.Insert(copied);
    if (isa<SExtInst, ZExtInst>(copied) && gainOf(original) != Gain())
      limit(gainOf(original), roomBeforeWrap(*copied));
    return copies[value] = copied->isShift() ? builder.CreateFreeze(copied) : copied;
  }

  Value *inSteps;
  Value *inItems;

private:
  [[nodiscard]] Gain gainOf(const Value *value) const { return divisions.gains.lookup(value); }

  /// Returns how much the first operand can gain.
  Value *roomBeforeWrap(const Instruction &user) {
    Value *value = user.getOperand(0);
    const unsigned bits = value->getType()->getIntegerBitWidth();
    return builder.CreateSub(
        builder.getInt(isSigned(user) ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits)),
        value);
  }

  Value *least(Value *a, Value *b) { return builder.CreateBinaryIntrinsic(Intrinsic::umin, a, b); }

  void limit(Gain gain, Value *room) {
    Value *&limited = gain.rows != 0 ? inItems : inSteps;
    limited = least(limited, builder.CreateZExt(room, builder.getInt64Ty()));
  }

  void insertDivision(const Instruction &original, Instruction &copied) {
    Value *dividend = copied.getOperand(0);
    Value *divisor = copied.getOperand(1);
    Type *type = copied.getType();
    Value *zero = Constant::getNullValue(type);
    Value *one = ConstantInt::get(type, 1);
    Value *traps = builder.CreateIsNull(divisor);
    Value *isIrregular = traps;
    if (isSigned(copied)) {
      Value *lowest = builder.getInt(APInt::getSignedMinValue(type->getIntegerBitWidth()));
      Value *isMinusOne = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
      traps = builder.CreateOr(
          builder.CreateAnd(builder.CreateICmpEQ(dividend, lowest), isMinusOne), traps);
      Value *isNegative = builder.CreateIsNeg(dividend);
      isIrregular = builder.CreateOr(isNegative, builder.CreateICmpSLE(divisor, zero));
    }
    const Gain gain = gainOf(original.getOperand(0));
    // Where this division is irregular no step is taken, and the item runs as it is written.
    divisor = builder.CreateSelect(gain == Gain() ? traps : isIrregular, one, divisor);
    copied.setOperand(1, divisor);
    builder.Insert(&copied);
    if (gain == Gain())
      return;

    Value *room = roomBeforeWrap(copied);
    if (gain.rows == 0 || !divisions.isRowLength(original.getOperand(1))) {
      Value *remainder = builder.CreateBinOp(
          isSigned(copied) ? Instruction::SRem : Instruction::URem, dividend, divisor);
      room = least(room, builder.CreateSub(builder.CreateSub(divisor, one), remainder));
    }
    limit(gain, builder.CreateSelect(isIrregular, zero, room));
  }

  const Divisions &divisions;
  IRBuilderBase &builder;
  ArrayRef<Value *> arguments;
  DenseMap<const Value *, Value *> copies;
};

Divisions::Divisions(Argument &index, IsParameter isParameter, Value *rowLength) : row(rowLength) {
  Function &item = *index.getParent();
  for (unsigned k = 0; k < index.getArgNo(); ++k)
    gains[item.getArg(k)] = {};
  gains[&index] = row ? Gain{.rows = 1} : Gain{.ones = 1};
  varying.insert(&index);
  for (BasicBlock *block : ReversePostOrderTraversal(&item)) {
    for (Instruction &each : *block) {
      if (gains.size() == mostValues || divisions.size() == mostRowDivisions)
        return;
      const std::optional<Gain> gain = isParameter(each) ? Gain() : derive(each);
      if (!gain || std::max(std::abs(gain->ones), std::abs(gain->rows)) > largestGain)
        continue;
      gains[&each] = *gain;
      if (none_of(each.operand_values(), [&](Value *value) { return varying.contains(value); }))
        continue;
      varying.insert(&each);
      if (each.isIntDivRem())
        divisions.push_back(cast<BinaryOperator>(&each));
    }
  }
}

std::optional<Divisions::Gain> Divisions::gainOf(const Value *value) const {
  if (isa<ConstantInt, Function>(value))
    return Gain();
  const auto found = gains.find(value);
  return found == gains.end() ? std::nullopt : std::optional(found->second);
}

bool Divisions::isRowLength(Value *value) const {
  const auto *number = dyn_cast<ConstantInt>(value);
  if (const auto *length = dyn_cast_or_null<ConstantInt>(row); length && number)
    return number->getSExtValue() == length->getSExtValue();
  return withoutConversions(value) == row;
}

std::optional<Divisions::Gain> Divisions::derive(const Instruction &instruction) const {
  if (!isArithmetic(instruction))
    return std::nullopt;
  SmallVector<Gain, 3> operands;
  for (const Value *operand : instruction.operand_values()) {
    const std::optional<Gain> gain = gainOf(operand);
    if (!gain)
      return std::nullopt;
    operands.push_back(*gain);
  }
  if (instruction.isIntDivRem())
    return deriveDivision(instruction);
  if (all_of(operands, [](Gain gain) { return gain == Gain(); }))
    return Gain();
  if (!isWord(&instruction))
    return std::nullopt;

  const Gain a = operands.front(), b = operands.back();
  switch (instruction.getOpcode()) {
  case Instruction::Add:
    return Gain{a.ones + b.ones, a.rows + b.rows};
  case Instruction::Sub:
    return Gain{a.ones - b.ones, a.rows - b.rows};
  case Instruction::Mul:
    for (const unsigned k : {0U, 1U})
      if (operands[k].rows == 0 && isRowLength(instruction.getOperand(1 - k)))
        return Gain{.rows = operands[k].ones};
    return std::nullopt;
  case Instruction::Trunc:
    return a;
  case Instruction::SExt:
  case Instruction::ZExt:
    return a.isSimple() ? std::optional(a) : std::nullopt;
  default:
    return std::nullopt;
  }
}

std::optional<Divisions::Gain> Divisions::deriveDivision(const Instruction &division) const {
  const Gain gain = gains.lookup(division.getOperand(0));
  Value *divisor = division.getOperand(1);
  if (!isWord(&division) || !gain.isSimple() || gainOf(divisor) != Gain())
    return std::nullopt;
  if (gain.rows != 0 && isRowLength(divisor))
    return Gain{.ones = isQuotient(division) ? 1 : 0};
  const auto *number = dyn_cast<ConstantInt>(divisor);
  if (gain != Gain() && number && number->getSExtValue() < shortestRow)
    return std::nullopt;
  return isQuotient(division) ? Gain() : gain;
}

Value *Divisions::guessRowLength() const {
  const auto divisorOf = [&](const BinaryOperator *division) {
    Value *divisor = withoutConversions(division->getOperand(1));
    return gainOf(division->getOperand(0)) != Gain() && !varying.contains(divisor) ? divisor
                                                                                   : nullptr;
  };
  // The other divisors of a space of three dimensions are the sizes of its planes. Those are often
  // products, and their remainders are not always needed.
  Value *best = nullptr;
  std::pair<bool, bool> bestMerit;
  for (const BinaryOperator *division : divisions) {
    Value *divisor = isQuotient(*division) ? divisorOf(division) : nullptr;
    if (!divisor)
      continue;
    const std::pair merit(!isa<MulOperator>(divisor),
                          any_of(divisions, [&](const BinaryOperator *other) {
                            return !isQuotient(*other) && divisorOf(other) == divisor;
                          }));
    if (merit >= bestMerit) {
      best = divisor;
      bestMerit = merit;
    }
  }
  return best;
}

Divisions::First Divisions::computeFirst(IRBuilderBase &builder,
                                         ArrayRef<Value *> arguments) const {
  Copier copier(*this, builder, arguments);
  First first;
  for (BinaryOperator *division : divisions)
    first.results.push_back(copier.copy(division));
  first.roomInSteps = copier.inSteps;
  first.roomInItems = copier.inItems;
  return first;
}

Value *Divisions::computeRowLength(IRBuilderBase &builder, ArrayRef<Value *> arguments) const {
  return builder.CreateSExt(Copier(*this, builder, arguments).copy(row), builder.getInt64Ty());
}

void Divisions::replace(ValueToValueMapTy &copies, ArrayRef<Value *> results, Value *steps,
                        Value *items) const {
  for (const auto &[division, first] : zip_equal(divisions, results)) {
    auto *copied = cast<Instruction>(copies[division]);
    IRBuilder<> builder(copied);
    Value *result = first;
    if (const Gain gain = gains.lookup(division); gain != Gain())
      result = builder.CreateAdd(
          first, builder.CreateZExt(gain.rows != 0 ? items : steps, first->getType(), "", true), "",
          /*HasNUW=*/true, /*HasNSW=*/isSigned(*division));
    copied->replaceAllUsesWith(result);
    copied->eraseFromParent();
  }
}

} // namespace gpuc::codegen
