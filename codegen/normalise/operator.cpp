#include "codegen/normalise/operator.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

#include <cmath>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Number = Operator::Number;
using Constants = SmallVector<Constant *>;

constexpr std::size_t mostNumbers = 64;
constexpr std::uint64_t mostElements = 16;

void list(Type *type, std::uint64_t offset, const DataLayout &layout,
          SmallVector<Number> &numbers) {
  if (auto *record = dyn_cast<StructType>(type)) {
    for (unsigned k = 0; k < record->getNumElements(); ++k)
      // Padding looks like an array of characters.
      if (Type *field = record->getElementType(k);
          !field->isArrayTy() || !field->getArrayElementType()->isIntegerTy(8))
        list(field, offset + layout.getStructLayout(record)->getElementOffset(k), layout, numbers);
  } else if (type->isArrayTy()) {
    Type *element = type->getArrayElementType();
    const std::uint64_t count = type->getArrayNumElements();
    // The last element is among them.
    for (std::uint64_t k = 0; k < std::min(count, mostElements) && numbers.size() < mostNumbers;
         ++k)
      list(element,
           offset + (k + 1 == mostElements ? count - 1 : k) * layout.getTypeAllocSize(element),
           layout, numbers);
  } else if (numbers.size() < mostNumbers &&
             (type->isFloatTy() || type->isDoubleTy() || type->isIntegerTy())) {
    numbers.push_back({type, offset});
  }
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
  /// The first value has a NaN as its number `nan`, if there is one of that position.
  Trial(const Operator &op, Interpreter &interpreter, std::size_t nan) {
    const auto read = [&](std::uint64_t address) {
      return map_to_vector(op.numbers, [&](const Number &number) {
        return interpreter.load(number.type, address + number.offset);
      });
    };
    for (const bool isSwapped : {false, true}) {
      std::uint64_t total =
          op.store(interpreter, [&](std::size_t k) { return k == nan ? NAN : 1; });
      std::uint64_t value = op.store(interpreter, [](std::size_t) { return 2; });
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

} // namespace

void Operator::listNumbers() { list(type, 0, fold.getDataLayout(), numbers); }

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
  Interpreter interpreter(op.fold.getDataLayout(), 200'000);
  const Trial plain(op, interpreter, SIZE_MAX);
  // The `key` may be a NaN, and decides from which side the other number comes.
  struct Pick {
    Number key, picked;
    bool nanWins;
  };
  SmallVector<Pick> picks;
  for (const auto &[key, number] : enumerate(op.numbers)) {
    if (number.type->isIntegerTy() || !plain.hasRun)
      continue;
    const Trial trial(op, interpreter, key);
    for (std::size_t k = 0; trial.goesBySide(key) && k < op.numbers.size(); ++k)
      if (trial.goesBySide(k) && !plain.goesBySide(k) && !plain.goesBySide(key))
        picks.push_back(
            {number, op.numbers[k], followsRight && trial.backwards[key] == trial.first[key]});
  }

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

} // namespace gpuc::codegen
