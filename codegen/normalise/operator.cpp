#include "codegen/normalise/operator.h"

#include "codegen/ir/kernel_ir.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cmath>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Number = Operator::Number;
using Constants = SmallVector<Constant *>;

constexpr std::size_t mostNumbers = 64;
constexpr std::uint64_t mostElements = 16;

/// Returns false if it leaves out more than padding.
bool list(Type *type, std::uint64_t offset, const DataLayout &layout,
          SmallVector<Number> &numbers) {
  bool isWhole = true;
  if (auto *record = dyn_cast<StructType>(type)) {
    for (unsigned k = 0; k < record->getNumElements(); ++k) {
      // Padding looks like an array of characters.
      if (Type *field = record->getElementType(k);
          field->isArrayTy() && field->getArrayElementType()->isIntegerTy(8))
        isWhole &= record->isPacked() && field->getArrayNumElements() < 8;
      else
        isWhole &= list(field, offset + layout.getStructLayout(record)->getElementOffset(k), layout,
                        numbers);
    }
  } else if (type->isArrayTy()) {
    Type *element = type->getArrayElementType();
    const std::uint64_t count = type->getArrayNumElements();
    isWhole = count <= mostElements;
    // The last element is among them.
    for (std::uint64_t k = 0; k < std::min(count, mostElements); ++k)
      isWhole &=
          numbers.size() < mostNumbers &&
          list(element,
               offset + (k + 1 == mostElements ? count - 1 : k) * layout.getTypeAllocSize(element),
               layout, numbers);
  } else if (numbers.size() < mostNumbers &&
             (type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy())) {
    numbers.push_back({type, offset});
  } else {
    isWhole = false;
  }
  return isWhole;
}

Constant *constantOf(Type *type, double value) {
  if (!type->isIntegerTy())
    return ConstantFP::get(type, value);
  APSInt integer(type->getIntegerBitWidth(), false);
  bool isExact = false;
  APFloat(value).convertToInteger(integer, RoundingMode::TowardZero, &isExact);
  return ConstantInt::get(type, integer);
}

/// Two values whose numbers all differ, and the operator's results in both orders.
struct Trial {
  /// The first value has a NaN as its number `nan`, if there is one of that position. Its others
  /// are `one`, and those of the second value are `other`.
  Trial(const Operator &op, Interpreter &interpreter, std::size_t nan, double one = 1,
        double other = 2) {
    const auto read = [&](std::uint64_t address) {
      return map_to_vector(op.numbers, [&](const Number &number) {
        return interpreter.load(number.type, address + number.offset);
      });
    };
    for (const bool isSwapped : {false, true}) {
      std::uint64_t total =
          op.store(interpreter, [&](std::size_t k) { return k == nan ? NAN : one; });
      std::uint64_t value = op.store(interpreter, [&](std::size_t) { return other; });
      first = read(total);
      second = read(value);
      if (isSwapped)
        std::swap(total, value);
      hasRun &= Operator::run(interpreter, op.fold, total, value) == Interpreter::End::Returned;
      (isSwapped ? backwards : forwards) = read(total);
    }
  }

  /// Whether a number comes from one value in one order, and from the other in the other.
  [[nodiscard]] bool goesBySide(std::size_t k) const {
    return hasRun && ((forwards[k] == first[k] && backwards[k] == second[k]) ||
                      (forwards[k] == second[k] && backwards[k] == first[k]));
  }

  bool hasRun = true;
  Constants first, second, forwards, backwards;
};

/// The `key` may be a NaN, and decides from which side the other number comes.
struct Pick {
  Number key, picked;
  bool nanWins;
};

/// Overrides the operator's choices, which keeps a short loop free of branches.
void selectNumbers(Operator &op, ArrayRef<Pick> picks) {
  IRBuilder<> start(&*op.fold.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const Align alignment = op.fold.getParamAlign(1).valueOrOne();
  const auto addressOf = [&](IRBuilderBase &builder, unsigned side, const Number &number) {
    return builder.CreateInBoundsPtrAdd(op.fold.getArg(side), builder.getInt64(number.offset));
  };
  const auto load = [&](IRBuilderBase &builder, unsigned side, const Number &number) {
    return builder.CreateAlignedLoad(number.type, addressOf(builder, side, number),
                                     commonAlignment(alignment, number.offset));
  };
  for (const auto &[key, picked, nanWins] : picks) {
    std::array<Value *, 2> isNan{}, given{};
    for (unsigned side = 0; side < 2; ++side) {
      Value *deciding = load(start, 1 + side, key);
      isNan[side] = start.CreateFCmpUNO(deciding, deciding);
      given[nanWins ? 1 - side : side] = load(start, 1 + side, picked);
    }
    for (BasicBlock &block : op.fold) {
      if (!isa<ReturnInst>(block.getTerminator()))
        continue;
      IRBuilder<> end(block.getTerminator());
      Value *result = end.CreateSelect(isNan[0], given[1], load(end, 1, picked));
      result = end.CreateSelect(isNan[1], given[0], result);
      end.CreateAlignedStore(result, addressOf(end, 1, picked),
                             commonAlignment(alignment, picked.offset));
    }
  }
}

/// Where a key is a NaN, this also runs the operator on swapped values, and keeps the better
/// result.
void tryOtherOrder(Operator &op, ArrayRef<Pick> picks) {
  ValueToValueMapTy copies;
  Function *plain = CloneFunction(&op.fold, copies);
  plain->setName("operator");
  plain->setLinkage(GlobalValue::InternalLinkage);
  plain->setComdat(nullptr);
  const std::uint64_t bytes = op.fold.getDataLayout().getTypeAllocSize(op.type);
  const Align alignment = op.fold.getParamAlign(1).valueOrOne();
  IRBuilder<> builder(&*op.fold.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *first = createLocal(op.fold, bytes, alignment.value());
  Value *second = createLocal(op.fold, bytes, alignment.value());
  Value *total = op.fold.getArg(1);
  builder.CreateMemCpy(first, alignment, total, alignment, bytes);
  builder.CreateMemCpy(second, alignment, op.fold.getArg(2), alignment, bytes);
  // Returns the number of keys that are NaNs. With `weighs`, those that should win count
  // negatively.
  const auto nansIn = [&](Value *value, bool weighs) {
    Value *sum = builder.getInt32(0);
    for (const auto &[key, picked, nanWins] : picks) {
      if (key.offset != picked.offset)
        continue;
      Value *number = builder.CreateAlignedLoad(
          key.type, builder.CreateInBoundsPtrAdd(value, builder.getInt64(key.offset)),
          commonAlignment(alignment, key.offset));
      sum = builder.CreateAdd(sum, builder.CreateIntCast(builder.CreateFCmpUNO(number, number),
                                                         sum->getType(), weighs && nanWins));
    }
    return sum;
  };
  Value *hasNan =
      builder.CreateIsNotNull(builder.CreateOr(nansIn(first, false), nansIn(second, false)));
  const auto exits =
      to_vector(make_filter_range(make_pointer_range(instructions(op.fold)), IsaPred<ReturnInst>));
  for (Instruction *exit : exits) {
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(hasNan, exit, false));
    builder.CreateCall(plain, {op.fold.getArg(0), second, first});
    Value *isBetter = builder.CreateICmpSLT(nansIn(second, true), nansIn(total, true));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(isBetter, builder.GetInsertPoint(), false));
    builder.CreateMemCpy(total, alignment, second, alignment, bytes);
  }
}

} // namespace

void Operator::listNumbers() { hasAllNumbers = list(type, 0, fold.getDataLayout(), numbers); }

std::uint64_t Operator::store(Interpreter &interpreter,
                              function_ref<double(std::size_t)> valueOf) const {
  const std::uint64_t address = interpreter.allocate(fold.getDataLayout().getTypeAllocSize(type));
  for (const auto &[k, number] : enumerate(numbers))
    interpreter.store(constantOf(number.type, valueOf(k)), address + number.offset);
  return address;
}

Interpreter::End Operator::run(Interpreter &interpreter, Function &function, std::uint64_t total,
                               std::uint64_t value) {
  Type *word = Type::getInt64Ty(function.getContext());
  return interpreter.run(function, {ConstantInt::get(word, 0), ConstantInt::get(word, total),
                                    ConstantInt::get(word, value)});
}

void treatNansAlike(Operator &op, bool followsRight) {
  Interpreter interpreter(op.fold.getDataLayout(), 400'000);
  const Trial plain(op, interpreter, SIZE_MAX);
  SmallVector<Pick> picks;
  bool isSimple = op.hasAllNumbers;
  for (const auto &[key, number] : enumerate(op.numbers)) {
    if (number.type->isIntegerTy() || !plain.hasRun)
      continue;
    const Trial trial(op, interpreter, key);
    if (!trial.goesBySide(key) || plain.goesBySide(key))
      continue;
    for (std::size_t k = 0; k < op.numbers.size(); ++k)
      if (trial.goesBySide(k) && !plain.goesBySide(k))
        picks.push_back(
            {number, op.numbers[k], followsRight && trial.backwards[key] == trial.first[key]});
    // Another number, such as a flag, may decide before this one does.
    for (const auto &[one, other] : {std::pair(2, 1), {1, -1}, {-1, 1}, {1, 0}, {0, 1}}) {
      if (op.numbers.size() == 1)
        break;
      const Trial changed(op, interpreter, key, one, other);
      isSimple &= !changed.hasRun || changed.goesBySide(key);
    }
  }
  if (isSimple)
    selectNumbers(op, picks);
  else if (!picks.empty() &&
           none_of(seq(op.numbers.size()), [&](std::size_t k) { return plain.goesBySide(k); }))
    tryOtherOrder(op, picks);
}

} // namespace gpuc::codegen
