#include "codegen/normalise/operator_laws.h"

#include "abi/names.h"
#include "codegen/ir/accesses.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/interpreter.h"
#include "codegen/ir/markers.h"
#include "codegen/normalise/inlining.h"
#include "codegen/normalise/operator.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cmath>
#include <random>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using End = Interpreter::End;
using Number = Operator::Number;

void inspect(Operator &op, const abi::Signatures &signatures) {
  const auto isOwn = [&](const Value *object) {
    return isa<AllocaInst>(object) || (isa<Argument>(object) && object != op.fold.getArg(0));
  };
  for (Instruction &instruction : instructions(op.fold)) {
    for (const Access &access : accessesOf(instruction)) {
      SmallVector<const Value *> objects;
      getUnderlyingObjects(*access.pointer, objects, nullptr, 0);
      if (!all_of(objects, isOwn))
        (access.writes ? op.hasEffects : op.readsOtherData) = true;
    }
    const auto *call = dyn_cast<CallInst>(&instruction);
    op.hasEffects |= call && !isa<IntrinsicInst>(call) && call->mayWriteToMemory() &&
                     call->getCalledFunction() && call->getCalledFunction()->isDeclaration();
    for (DILocation *at = instruction.getDebugLoc(); at && !op.place; at = at->getInlinedAt())
      if (!signatures.systemFiles.contains(at->getFilename().str()))
        op.place = at;
  }
}

class TesterBuilder {
public:
  explicit TesterBuilder(const Operator &tested) : op(tested), builder(op.fold.getContext()) {}

  Function *build() {
    tester = Function::Create(op.fold.getFunctionType(), GlobalValue::InternalLinkage, "tester",
                              op.fold.getParent());
    tester->addFnAttrs(AttrBuilder(builder.getContext(), op.fold.getAttributes().getFnAttrs()));
    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", tester));
    builder.SetCurrentDebugLocation(giveScope(*tester, op.fold));
    if (op.place)
      builder.SetCurrentDebugLocation(DILocation::get(builder.getContext(), op.place.getLine(),
                                                      op.place.getCol(), op.place->getScope(),
                                                      builder.getCurrentDebugLocation()));
    builder.SetInsertPoint(builder.CreateRetVoid());

    Value *a = copyOf(tester->getArg(1));
    Value *b = copyOf(tester->getArg(2));
    first = numbersOf(a);
    second = numbersOf(b);
    hasEqualKeys = builder.getInt1(op.readsOtherData);
    for (const auto &[x, y] : zip(first, second)) {
      // The key may be a magnitude.
      Value *opposite = y->getType()->isIntegerTy() ? builder.CreateNeg(y) : builder.CreateFNeg(y);
      hasEqualKeys = builder.CreateOr(isEqual(x, y), hasEqualKeys);
      hasEqualKeys = builder.CreateOr(isEqual(x, opposite), hasEqualKeys);
    }
    builder.CreateCall(&op.fold, {tester->getArg(0), tester->getArg(1), tester->getArg(2)});
    Value *both = tester->getArg(1);
    if (op.mustCommute)
      compare(both, apply(b, a), Law::Commutes);
    Value *fromLeft = apply(both, b);
    compare(fromLeft, apply(a, apply(b, b)), Law::EndsAlike);
    fromLeft = apply(apply(a, a), b);
    compare(fromLeft, apply(a, both), Law::StartsAlike);
    return tester;
  }

private:
  using Numbers = SmallVector<Value *>;
  /// The last two are the kinds of associativity that two values can show.
  enum class Law : std::uint8_t { Commutes, EndsAlike, StartsAlike };

  Value *copyOf(Value *value) {
    const DataLayout &layout = op.fold.getDataLayout();
    const std::uint64_t bytes = layout.getTypeAllocSize(op.type);
    // The source may ask for more alignment than the IR's type does.
    const Align alignment = op.fold.getParamAlign(1).value_or(layout.getABITypeAlign(op.type));
    Value *copy = createLocal(*tester, bytes, alignment.value());
    builder.CreateMemCpy(copy, alignment, value, alignment, bytes);
    return copy;
  }

  Value *apply(Value *a, Value *b) {
    Value *total = copyOf(a);
    builder.CreateCall(&op.fold, {tester->getArg(0), total, copyOf(b)});
    return total;
  }

  /// Floating-point numbers become `double`s.
  Numbers numbersOf(Value *value) {
    return map_to_vector(op.numbers, [&](const Number &number) {
      Value *loaded = builder.CreateAlignedLoad(
          number.type, builder.CreatePtrAdd(value, builder.getInt64(number.offset)),
          commonAlignment(op.fold.getParamAlign(1).valueOrOne(), number.offset));
      return number.type->isIntegerTy() ? loaded
                                        : builder.CreateFPExt(loaded, builder.getDoubleTy());
    });
  }

  Value *isEqual(Value *a, Value *b) {
    return a->getType()->isIntegerTy() ? builder.CreateICmpEQ(a, b) : builder.CreateFCmpOEQ(a, b);
  }

  Value *largestOf(ArrayRef<Value *> values) {
    Value *largest = ConstantFP::get(builder.getDoubleTy(), 0);
    for (Value *value : values)
      if (value->getType()->isDoubleTy())
        largest =
            builder.CreateMaxNum(largest, builder.CreateUnaryIntrinsic(Intrinsic::fabs, value));
    return largest;
  }

  /// Rounding may change a number by a little of its operands, and an error term that is kept
  /// beside a sum by the last digits of that sum. An infinity or a NaN proves nothing.
  Value *differs(std::size_t k, Value *x, Value *y, Value *largest) {
    if (x->getType()->isIntegerTy())
      return builder.CreateICmpNE(x, y);
    const bool isFloat = op.numbers[k].type->isFloatTy();
    const auto part = [&](Value *of, double factor) {
      return builder.CreateFMul(of, ConstantFP::get(builder.getDoubleTy(), factor));
    };
    // Among several numbers, a difference of two may magnify the rounding of a third.
    const double share =
        op.numbers.size() == 1 ? (isFloat ? 2e-5 : 1e-11) : (isFloat ? 1e-3 : 1e-6);
    Value *own = part(largestOf({x, y, first[k], second[k]}), share);
    Value *allowed = builder.CreateFAdd(own, part(largest, isFloat ? 1e-6 : 1e-14));
    return builder.CreateFCmpOGT(
        builder.CreateUnaryIntrinsic(Intrinsic::fabs, builder.CreateFSub(x, y)), allowed);
  }

  /// An operator that picks the place of an extreme may pick either of two that tie.
  Value *isTie(std::size_t k, Value *x, Value *y) {
    const auto isPicked = [&](Value *result) {
      Value *isFirst = isEqual(result, first[k]);
      return builder.CreateOr(isFirst, isEqual(result, second[k]));
    };
    Value *isFirstPicked = isPicked(x);
    return builder.CreateAnd(hasEqualKeys, builder.CreateAnd(isFirstPicked, isPicked(y)));
  }

  void compare(Value *one, Value *other, Law law) {
    const Numbers x = numbersOf(one);
    const Numbers y = numbersOf(other);
    Value *largest = largestOf(to_vector(concat<Value *const>(first, second, x)));
    for (const auto &[k, number] : enumerate(op.numbers)) {
      Value *fails = differs(k, x[k], y[k], largest);
      if (law == Law::Commutes)
        fails = builder.CreateAnd(fails, builder.CreateNot(isTie(k, x[k], y[k])));
      IRBuilder<> failing(SplitBlockAndInsertIfThen(fails, builder.GetInsertPoint(), true));
      builder.SetInsertPoint(builder.GetInsertPoint()->getParent(), builder.GetInsertPoint());
      const auto wordOf = [&](Value *value) {
        return number.type->isIntegerTy() ? value
                                          : failing.CreateBitCast(value, failing.getInt64Ty());
      };
      createFailure(failing, describe(number, law), {wordOf(first[k]), wordOf(second[k])});
    }
  }

  [[nodiscard]] std::string describe(const Number &number, Law law) const {
    const std::string shown = number.type->isIntegerTy() ? "%lld" : "%g";
    const std::string example = op.numbers.size() == 1
                                    ? "for a = " + shown + " and b = " + shown
                                    : "where a has " + shown + " and b has " + shown + " at byte " +
                                          std::to_string(number.offset);
    constexpr std::array breaches{"commutative: op(a, b) differs from op(b, a) ",
                                  "associative: op(op(a, b), b) differs from op(a, op(b, b)) ",
                                  "associative: op(op(a, a), b) differs from op(a, op(a, b)) "};
    return std::string("the operator is not ") + breaches[static_cast<std::size_t>(law)] + example +
           "; it also combines partial results, so treat both arguments alike, and transform the "
           "values before it gets them. The operator is";
  }

  const Operator &op;
  IRBuilder<> builder;
  Function *tester = nullptr;
  Numbers first;
  Numbers second;
  Value *hasEqualKeys = nullptr;
};

/// The first eight are positive. An operator may also treat its own constants in a special way.
SmallVector<double> sampleValues(const Operator &op) {
  constexpr std::size_t most = 28;
  SmallVector<double> values{1, 2, 3, 5, 7, 12, 40, 1000, 0, -1, -2, -3, -9, -100, 30000, -20000};
  for (const Instruction &instruction : instructions(op.fold)) {
    if (!isa<CmpInst, IntrinsicInst>(instruction) || instruction.mayReadOrWriteMemory())
      continue;
    for (const Value *operand : instruction.operand_values()) {
      double value = 0;
      if (const auto *integer = dyn_cast<ConstantInt>(operand))
        value = integer->getValue().signedRoundToDouble();
      else if (const auto *real = dyn_cast<ConstantFP>(operand);
               real && (real->getType()->isFloatTy() || real->getType()->isDoubleTy()))
        value = real->getValueAPF().convertToDouble();
      if (std::isfinite(value) && values.size() < most && !is_contained(values, value))
        values.push_back(value);
    }
  }
  return values;
}

/// Returns how the first sample ends that does not pass. A single number gets every pair of values.
End trySamples(const Operator &op, Function &tester) {
  const SmallVector<double> values = sampleValues(op);
  const bool isSingle = op.numbers.size() == 1;
  Interpreter interpreter(tester.getDataLayout(), 500'000);
  std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): a verdict must repeat.
  for (std::size_t sample = 0; sample < (isSingle ? values.size() : 2) * values.size(); ++sample) {
    const auto draw = [&](std::size_t which) {
      return op.store(interpreter, [&](std::size_t) {
        return values[isSingle ? which : random() % (sample < 4 ? 8 : values.size())];
      });
    };
    const std::uint64_t a = draw(sample / values.size());
    const std::uint64_t b = draw(sample % values.size());
    if (const End end = Operator::run(interpreter, tester, a, b); end != End::Returned)
      return end;
  }
  return End::Returned;
}

} // namespace

void testOperators(Module &module, const abi::Signatures &signatures, Optimiser &optimiser) {
  // All are found first, since inlining dissolves the locals that show their types.
  std::vector<Operator> operators;
  for (Function &fold : module)
    if (nameInDetail(fold.getName(), "I") == abi::names::fold && !fold.isDeclaration() &&
        !fold.getName().contains(abi::names::mangledLawful))
      if (const auto *result = dyn_cast_or_null<AllocaInst>(
              fold.getValueSymbolTable()->lookup(abi::names::foldResult)))
        operators.push_back(
            {fold, result->getAllocatedType(), !nameInDetail(fold.getName(), "ILb1E").empty()});

  for (Operator &op : operators) {
    inlineInto(op.fold, optimiser);
    op.listNumbers();
    inspect(op, signatures);
    const bool isOffered = op.fold.getName().contains(abi::names::mangledCombiner);
    treatNansAlike(op, isOffered);
    Function *tester = TesterBuilder(op).build();
    const End end = trySamples(op, *tester);
    // A standard algorithm cannot fail, and on the host it keeps the order of its values.
    if (isOffered && end == End::Failed) {
      IRBuilder<> builder(&*op.fold.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      builder.SetCurrentDebugLocation(op.place);
      createRefusal(builder, op.mustCommute ? "its operator is not both associative and commutative"
                                            : "its operator is not associative");
    }
    if (isOffered || (end != End::Failed && (end != End::Unknown || op.hasEffects))) {
      tester->eraseFromParent();
      continue;
    }
    // The tester's extra results may overflow.
    for (Instruction &instruction : instructions(op.fold))
      if (isa<BinaryOperator>(instruction))
        instruction.dropPoisonGeneratingFlags();
    op.fold.replaceUsesWithIf(tester, [&](const Use &use) {
      const auto *call = dyn_cast<CallInst>(use.getUser());
      return call && call->getFunction() != tester;
    });
  }
}

} // namespace gpuc::codegen
