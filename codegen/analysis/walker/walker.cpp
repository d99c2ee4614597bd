// Integers and conditions.
#include "codegen/analysis/walker/walker.h"

#include "codegen/ir/markers.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

constexpr unsigned firstIndex = 2;

bool isFollowed(const Value *value) {
  return value->getType()->isIntegerTy() && value->getType()->getIntegerBitWidth() <= 64;
}

unsigned widthOf(const Value *value) { return value->getType()->getIntegerBitWidth(); }

} // namespace

Walker::Walker(Function &walked, const KernelIr &analysed, const PointsTo &analysis,
               Slots &parameters, Terms &output)
    : function(walked), kernel(analysed), pointsTo(analysis), slots(parameters), terms(output),
      dominators(walked), loops(dominators) {
  ReversePostOrderTraversal<const Function *> blocks(&function);
  for (const BasicBlock *block : blocks)
    order.try_emplace(block, order.size());
  isIrreducible = containsIrreducibleCFG<const BasicBlock *>(blocks, loops);
  for (const auto &[area, placement] : enumerate(slots.placements))
    for (const Placement::Scalar &scalar : placement.scalars)
      scalars[scalar.load] = {area, &scalar};
  for (unsigned d = 0; &function == kernel.item && d < kernel.kernel.rank; ++d)
    integers[function.getArg(firstIndex + d)] = terms.make({.kind = Kind::Index, .value = d});
}

unsigned Walker::depthOf(const Value *value) const {
  const auto *instruction = dyn_cast<Instruction>(value);
  return instruction ? loops.getLoopDepth(instruction->getParent()) : 0;
}

TermId Walker::input(SlotKind kind, Slot::Kind slot, AreaId area, std::int64_t offset) {
  const std::uint32_t cell = slots.require(
      kind, {.kind = slot, .source = area, .offset = static_cast<std::uint64_t>(offset)});
  return terms.input({cell, 0, abiRow(kind).bytes});
}

bool Walker::isFixed(const Value *value, const Loop *loop) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (scalars.contains(value) || (isa<Constant>(value) && !isa<UndefValue>(value)))
    return true;
  if (!instruction || (loop && !loop->contains(instruction)))
    return loop != nullptr;
  if (const auto [entry, isNew] = fixed.try_emplace({value, loop}, false); !isNew)
    return entry->second;

  // If an item wrote what another reads here, that would be a race of its own.
  const auto isUnwritten = [&](const LoadInst &load) {
    return !loop && load.isSimple() && depthOf(&load) == 0 && !isIrreducible &&
           all_of(pointsTo.of(load.getPointerOperand()), [&](const Pointee &pointee) {
             return pointsTo.areas[pointee.area].isHost() &&
                    !slots.placements[pointee.area].isWritten();
           });
  };
  const auto *load = dyn_cast<LoadInst>(instruction);
  const bool isPure = load ? isUnwritten(*load)
                           : !isa<PHINode, AllocaInst, FreezeInst>(instruction) &&
                                 !instruction->mayReadOrWriteMemory();
  const SaveAndRestore deeper(recursion, recursion + 1);
  const bool result =
      isPure && recursion < deepestRecursion &&
      all_of(instruction->operand_values(), [&](const Value *each) { return isFixed(each, loop); });
  return fixed[{value, loop}] = result;
}

TermId Walker::integer(const Use &operand) { return seenFrom(integerOf(operand), operand); }
TermId Walker::condition(const Use &operand) { return seenFrom(conditionOf(operand), operand); }

TermId Walker::reduced(const Use &operand, bool isSigned) {
  return terms.wrap(integer(operand), std::min(64U, widthOf(operand)), isSigned);
}

TermId Walker::integerOf(const Value *value) {
  if (const auto *constant = dyn_cast<ConstantInt>(value); constant && isFollowed(value))
    return terms.constant(constant->getSExtValue());
  if (const auto known = integers.find(value); known != integers.end())
    return known->second;
  if (value->getType()->isIntegerTy(1))
    return terms.select(conditionOf(value), Terms::one, Terms::zero);
  const auto unknown = [&] {
    return terms.unknown(isFollowed(value) ? widthOf(value) : 64, depthOf(value),
                         isFixed(value, nullptr));
  };
  // A loop's variable may be asked for while its own step is.
  if (loopHeadedBy(value))
    integers[value] = unknown();
  const auto *instruction = dyn_cast<Instruction>(value);
  const SaveAndRestore deeper(recursion, recursion + 1);
  const std::optional<TermId> term =
      instruction && isFollowed(value) && recursion < deepestRecursion ? derive(*instruction)
                                                                       : std::nullopt;
  const TermId result = term && !terms.isTooDeep(*term) ? *term : unknown();
  return integers[value] = result;
}

std::optional<TermId> Walker::derive(const Instruction &instruction) {
  if (const auto [area, scalar] = scalars.lookup(&instruction); scalar)
    return scalar->pointer ? std::nullopt
                           : std::optional(input(*slotKindFor(*instruction.getType()),
                                                 Slot::Kind::Value, area, scalar->offset));
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return lookUp(*load);
  if (const auto *operation = dyn_cast<BinaryOperator>(&instruction))
    return deriveBinary(*operation);
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return deriveCall(*call);
  if (const auto *phi = dyn_cast<PHINode>(&instruction)) {
    if (isIrreducible)
      return std::nullopt;
    return loopHeadedBy(phi) ? inductionValue(*phi, 0) : startOf(*phi, 0);
  }
  if (!isa<CastInst, SelectInst, ExtractValueInst>(instruction))
    return std::nullopt;

  const Use &first = instruction.getOperandUse(0);
  if (const auto *part = dyn_cast<ExtractValueInst>(&instruction)) {
    const auto *checked = dyn_cast<WithOverflowInst>(first);
    if (!checked)
      return std::nullopt;
    const TermId a = integer(checked->getOperandUse(0));
    const TermId b = integer(checked->getOperandUse(1));
    const unsigned opcode = checked->getBinaryOp();
    return seenFrom(opcode == Instruction::Mul   ? terms.multiply(a, b)
                    : opcode == Instruction::Add ? terms.add(a, b)
                                                 : terms.subtract(a, b),
                    part->getOperandUse(0));
  }
  if (!isFollowed(first))
    return std::nullopt;
  if (isa<SelectInst>(instruction)) {
    const TermId test = condition(first);
    const TermId chosen = integer(instruction.getOperandUse(1));
    return terms.select(test, chosen, integer(instruction.getOperandUse(2)));
  }
  return isa<TruncInst>(instruction) ? integer(first) : reduced(first, isa<SExtInst>(instruction));
}

std::optional<TermId> Walker::deriveBinary(const BinaryOperator &operation) {
  const Use &left = operation.getOperandUse(0);
  const Use &right = operation.getOperandUse(1);
  const unsigned opcode = operation.getOpcode();
  const unsigned bits = widthOf(&operation);
  const auto *end = dyn_cast<PtrToIntInst>(left);
  const auto *begin = dyn_cast<PtrToIntInst>(right);
  if (opcode == Instruction::Sub && end && begin) {
    const std::optional<AreaId> area = commonArea(end->getOperand(0), begin->getOperand(0));
    if (!area)
      return std::nullopt;
    const TermId last = seenFrom(address(end->getOperandUse(0), *area).offset, left);
    return terms.subtract(last, seenFrom(address(begin->getOperandUse(0), *area).offset, right));
  }

  const bool isExact = isa<OverflowingBinaryOperator>(operation) && operation.hasNoSignedWrap();
  const bool isSigned = isExact || opcode == Instruction::SDiv || opcode == Instruction::SRem ||
                        opcode == Instruction::AShr;
  const bool isModular = isa<OverflowingBinaryOperator>(operation) && !isExact;
  const TermId a = isModular ? integer(left) : reduced(left, isSigned);
  TermId b = isModular && !operation.isShift() ? integer(right) : reduced(right, isSigned);
  const std::optional<std::int64_t> places = terms.constantOf(b);
  if (operation.isShift())
    b = places && *places >= 0 && *places < 63 ? terms.constant(std::int64_t{1} << *places)
                                               : terms.make(Kind::Power, b);
  const auto finish = [&](TermId term) { return isExact ? terms.exact(term, bits) : term; };
  switch (opcode) {
  case Instruction::Add:
    return finish(terms.add(a, b));
  case Instruction::Sub:
    return finish(terms.subtract(a, b));
  case Instruction::Mul:
  case Instruction::Shl:
    return finish(terms.multiply(a, b));
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::LShr:
    return terms.make(Kind::Quotient, a, b);
  case Instruction::AShr: {
    // A shift rounds down, and a quotient towards zero.
    const TermId lowered = terms.add(terms.subtract(a, b), Terms::one);
    return terms.make(Kind::Quotient, terms.select(terms.less(a, Terms::zero), lowered, a), b);
  }
  case Instruction::URem:
  case Instruction::SRem:
    return terms.make(Kind::Remainder, a, b);
  case Instruction::And:
    return terms.make(Kind::BitAnd, a, b);
  case Instruction::Or:
  case Instruction::Xor: {
    const TermId twice = terms.constant(opcode == Instruction::Or ? -1 : -2);
    const TermId common = terms.multiply(terms.make(Kind::BitAnd, a, b), twice);
    return terms.add(terms.add(a, b), common);
  }
  default:
    return std::nullopt;
  }
}

std::optional<TermId> Walker::deriveCall(const CallBase &call) {
  if (markerOf(call) == Marker::Listed) {
    const TermId lowest = integer(call.getOperandUse(1));
    const TermId highest = integer(call.getOperandUse(2));
    return terms.make(Kind::Listed, lowest, highest, integer(call.getOperandUse(3)));
  }
  if (const auto *choice = dyn_cast<MinMaxIntrinsic>(&call)) {
    const TermId a = reduced(call.getOperandUse(0), choice->isSigned());
    const TermId b = reduced(call.getOperandUse(1), choice->isSigned());
    return CmpInst::isStrictPredicate(choice->getPredicate()) &&
                   ICmpInst::isLT(choice->getPredicate())
               ? terms.least(a, b)
               : terms.greatest(a, b);
  }
  if (call.getIntrinsicID() != Intrinsic::abs)
    return std::nullopt;
  const TermId a = reduced(call.getOperandUse(0), true);
  return terms.greatest(a, terms.negate(a));
}

TermId Walker::conditionOf(const Value *value) {
  if (const auto *constant = dyn_cast<ConstantInt>(value))
    return constant->isZero() ? Terms::zero : Terms::one;
  if (const auto known = conditions.find(value); known != conditions.end())
    return known->second;
  const auto *instruction = dyn_cast<Instruction>(value);
  const SaveAndRestore deeper(recursion, recursion + 1);
  const std::optional<TermId> term =
      instruction && recursion < deepestRecursion ? deriveCondition(*instruction) : std::nullopt;
  const TermId result = term && !terms.isTooDeep(*term)
                            ? *term
                            : terms.unknownCondition(depthOf(value), isFixed(value, nullptr));
  return conditions[value] = result;
}

std::optional<TermId> Walker::deriveCondition(const Instruction &instruction) {
  const auto operand = [&](unsigned k) { return condition(instruction.getOperandUse(k)); };
  const auto choose = [&](TermId test, TermId yes, TermId no) {
    if (yes == Terms::one || no == Terms::one)
      return yes == Terms::one ? terms.either(test, no) : terms.either(terms.invert(test), yes);
    const TermId first = terms.both(test, yes);
    return terms.either(first, terms.both(terms.invert(test), no));
  };
  if (const auto *comparison = dyn_cast<ICmpInst>(&instruction))
    return compare(*comparison);
  if (isa<TruncInst>(instruction) && isFollowed(instruction.getOperand(0)))
    return terms.less(Terms::zero, terms.wrap(integer(instruction.getOperandUse(0)), 1, false));
  if (const auto *phi = dyn_cast<PHINode>(&instruction);
      phi && !isIrreducible && !loopHeadedBy(phi)) {
    TermId result = Terms::zero;
    for (const auto &[taken, incoming] : choicesOf(*phi))
      result = terms.either(result, terms.both(taken, condition(*incoming)));
    return result;
  }
  if (const auto *part = dyn_cast<ExtractValueInst>(&instruction)) {
    const auto *checked = dyn_cast<WithOverflowInst>(part->getAggregateOperand());
    if (!checked || checked->getBinaryOp() != Instruction::Mul || !isFollowed(checked->getLHS()))
      return std::nullopt;
    const TermId factor = reduced(checked->getOperandUse(0), checked->isSigned());
    const TermId product =
        terms.multiply(factor, reduced(checked->getOperandUse(1), checked->isSigned()));
    const TermId kept = terms.wrap(product, widthOf(checked->getLHS()), checked->isSigned());
    return seenFrom(terms.invert(terms.equal(product, kept)), part->getOperandUse(0));
  }
  if (!isa<SelectInst>(instruction) && !instruction.isBitwiseLogicOp())
    return std::nullopt;
  const TermId a = operand(0);
  const TermId b = operand(1);
  switch (instruction.getOpcode()) {
  case Instruction::And:
    return terms.both(a, b);
  case Instruction::Or:
    return terms.either(a, b);
  case Instruction::Xor:
    return choose(b, terms.invert(a), a);
  default:
    return choose(a, b, operand(2));
  }
}

std::optional<TermId> Walker::compare(const ICmpInst &comparison) {
  const Use &left = comparison.getOperandUse(0);
  const Use &right = comparison.getOperandUse(1);
  if (const auto [parent, scalar] = scalars.lookup(left);
      scalar && scalar->pointer && comparison.isEquality() && isa<ConstantPointerNull>(right) &&
      pointsTo.areas[scalar->pointer->area].mayBeNull()) {
    const TermId isNull =
        terms.equal(input(SlotKind::Int64, Slot::Kind::IsSet, scalar->pointer->area), Terms::zero);
    return comparison.getPredicate() == CmpInst::ICMP_EQ ? isNull : terms.invert(isNull);
  }
  const std::optional<AreaId> area = commonArea(left, right);
  if (left->getType()->isPointerTy() ? !area : !isFollowed(left))
    return std::nullopt;
  const auto valueOf = [&](const Use &operand) {
    return left->getType()->isPointerTy() ? address(operand, *area).offset
                                          : reduced(operand, !comparison.isUnsigned());
  };
  const TermId a = valueOf(left);
  const TermId b = valueOf(right);
  const CmpInst::Predicate predicate = comparison.getPredicate();
  const TermId test = comparison.isEquality()                                  ? terms.equal(a, b)
                      : ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate) ? terms.less(a, b)
                                                                               : terms.less(b, a);
  return predicate == CmpInst::ICMP_EQ || CmpInst::isStrictPredicate(predicate)
             ? test
             : terms.invert(test);
}

} // namespace gpuc::codegen
