#include "codegen/tuning/loops/recurrences.h"

#include "codegen/normalise/nested_reductions.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>

#include <limits>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Operation = Recurrence::Operation;

/// This holds the total at the start of a round, and all that the round computes from it.
using Chain = SetVector<Instruction *>;

bool isIn(const Chain &chain, Value *value) {
  return isa<Instruction>(value) && chain.contains(cast<Instruction>(value));
}

bool mayReorder(const Instruction &instruction, const Loop &loop) {
  return !isa<FPMathOperator>(instruction) || instruction.hasAllowReassoc() ||
         (isInNestedReduction(instruction) && isNestedReduction(loop));
}

/// `total < value ? value : total` and its kin. A NaN must lose, as it then does in every order.
std::optional<Operation> pickBy(FCmpInst &comparison, unsigned totalAt) {
  auto *pick = comparison.hasOneUse() ? dyn_cast<SelectInst>(comparison.user_back()) : nullptr;
  Value *total = comparison.getOperand(totalAt);
  Value *value = comparison.getOperand(1 - totalAt);
  CmpInst::Predicate wins =
      totalAt == 1 ? comparison.getPredicate() : comparison.getSwappedPredicate();
  if (pick && pick->getTrueValue() == total && pick->getFalseValue() == value)
    wins = CmpInst::getInversePredicate(wins);
  else if (!pick || pick->getTrueValue() != value || pick->getFalseValue() != total)
    return std::nullopt;
  if (comparison.hasNoNaNs())
    wins = CmpInst::getOrderedPredicate(wins);
  if (!is_contained({CmpInst::FCMP_OLT, CmpInst::FCMP_OLE, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE},
                    wins))
    return std::nullopt;
  return Operation{.predicate = wins};
}

/// Returns how the instruction brings a further value into the total.
std::optional<Operation> operationOf(Instruction &instruction, const Chain &chain,
                                     const Loop &loop) {
  const auto isTotal = [&](Value *operand) { return isIn(chain, operand); };
  if (count_if(instruction.operand_values(), isTotal) != 1 || !mayReorder(instruction, loop))
    return std::nullopt;
  const auto totalAt =
      static_cast<unsigned>(find_if(instruction.operands(), isTotal) - instruction.op_begin());
  if (auto *comparison = dyn_cast<FCmpInst>(&instruction))
    return pickBy(*comparison, totalAt);
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    const Intrinsic::ID id = call->getIntrinsicID();
    if ((id == Intrinsic::fmuladd || id == Intrinsic::fma) && totalAt == 2)
      return Operation{Instruction::FAdd};
    if (isa<MinMaxIntrinsic>(call) || id == Intrinsic::minnum || id == Intrinsic::maxnum)
      return Operation{.intrinsic = id};
  }
  const unsigned opcode = instruction.getOpcode();
  if ((opcode == Instruction::Sub || opcode == Instruction::FSub) && totalAt == 0)
    return Operation{opcode == Instruction::Sub ? Instruction::Add : Instruction::FAdd};
  if (Instruction::isAssociative(opcode) || opcode == Instruction::FAdd ||
      opcode == Instruction::FMul)
    return Operation{opcode};
  return std::nullopt;
}

/// Returns true if it only chooses among totals, or is the second half of what `pickBy` accepts.
bool onlyChooses(Instruction &instruction, const Chain &chain) {
  const auto isTotal = [&](Value *operand) { return isIn(chain, operand); };
  if (auto *pick = dyn_cast<SelectInst>(&instruction))
    return isTotal(pick->getCondition()) ? isa<FCmpInst>(pick->getCondition())
                                         : all_of(drop_begin(pick->operand_values()), isTotal);
  return isa<PHINode>(instruction) && all_of(instruction.operand_values(), isTotal);
}

/// A round that only picks the total or one other value, by comparing the two.
class Pick {
public:
  Pick(const Chain &round, Value &next) : chain(round), total(*round.front()), result(next) {}

  /// The rule that a NaN loses on both sides (normalise/operator.h) gives a pick further tests, in
  /// whatever form the optimiser likes. So this tries each way in which two numbers can compare.
  /// It then makes one instruction of the pick. Only the order had decided between two zeros.
  std::optional<Operation> simplify() {
    const double nan = std::numeric_limits<double>::quiet_NaN();
    const std::optional<bool> greater = takesValue(1, 2);
    const std::optional<bool> less = takesValue(2, 1);
    if (!greater || !less || greater == less || takesValue(nan, 1) != true ||
        takesValue(1, nan) != false)
      return std::nullopt;
    const Intrinsic::ID extreme = *greater ? Intrinsic::maximumnum : Intrinsic::minimumnum;
    result.replaceAllUsesWith(
        IRBuilder<>(cast<Instruction>(&result)).CreateBinaryIntrinsic(extreme, &total, value));
    return Operation{.intrinsic = extreme};
  }

private:
  std::optional<bool> takesValue(double ofTotal, double ofValue) {
    numbers = {ConstantFP::get(total.getType(), ofTotal),
               ConstantFP::get(total.getType(), ofValue)};
    const Constant *picked = evaluate(&result, 0);
    return picked ? std::optional(picked == numbers[1]) : std::nullopt;
  }

  Constant *evaluate(Value *at, unsigned depth) {
    constexpr unsigned deepest = 8;
    if (at == &total)
      return numbers[0];
    if (isa<ConstantInt>(at) || depth > deepest)
      return dyn_cast<ConstantInt>(at);
    auto *instruction = dyn_cast<Instruction>(at);
    if (at->getType() == total.getType() && !isIn(chain, at))
      return (value = value ? value : at) == at ? numbers[1] : nullptr;
    if (!instruction || !(isa<FCmpInst, SelectInst>(at) ||
                          (instruction->isBitwiseLogicOp() && at->getType()->isIntegerTy(1))))
      return nullptr;
    const auto *test = dyn_cast<FCmpInst>(at);
    const bool looksForNans =
        test && is_contained({CmpInst::FCMP_UNO, CmpInst::FCMP_ORD}, test->getPredicate());
    SmallVector<Constant *> operands;
    for (Value *operand : instruction->operand_values())
      operands.push_back(looksForNans && isa<ConstantFP>(operand) ? cast<Constant>(operand)
                                                                  : evaluate(operand, depth + 1));
    return is_contained(operands, nullptr)
               ? nullptr
               : ConstantFoldInstOperands(instruction, operands, total.getDataLayout());
  }

  const Chain &chain;
  Instruction &total;
  Value &result;
  Value *value = nullptr;
  std::array<Constant *, 2> numbers{};
};

} // namespace

std::optional<Recurrence> Recurrence::of(PHINode &phi, const Loop &loop) {
  Type *type = phi.getType();
  if (!type->isFloatTy() && !type->isDoubleTy() &&
      !(type->isIntegerTy() && type->getIntegerBitWidth() <= 64))
    return std::nullopt;
  Value *next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  Chain chain;
  chain.insert(&phi);
  for (std::size_t k = 0; k < chain.size(); ++k) {
    for (User *user : chain[k]->users()) {
      if (loop.contains(cast<Instruction>(user)))
        chain.insert(cast<Instruction>(user));
      else if (chain[k] != next)
        return std::nullopt;
    }
  }

  // Nothing else may see a partial total, so all of the chain must serve the pick.
  const auto onlyPicks = [&](Instruction *each) {
    return mayReorder(*each, loop) && !each->use_empty() &&
           (isa<FCmpInst, SelectInst>(each) || each->isBitwiseLogicOp());
  };
  if (type->isFloatingPointTy() && all_of(drop_begin(chain), onlyPicks))
    if (const std::optional<Operation> pick = Pick(chain, *next).simplify())
      return Recurrence{&phi, *pick};

  std::optional<Operation> common;
  for (Instruction *instruction : drop_begin(chain)) {
    if (onlyChooses(*instruction, chain))
      continue;
    const std::optional<Operation> own = operationOf(*instruction, chain, loop);
    if (!own || (common && common != own))
      return std::nullopt;
    common = own;
  }
  if (!common || !isIn(chain, next))
    return std::nullopt;
  for (Instruction *instruction : chain)
    if (!isa<FPMathOperator>(instruction))
      instruction->dropPoisonGeneratingAnnotations();
  return Recurrence{&phi, *common};
}

Value *Recurrence::neutral(Value *start) const {
  // An extreme is the same if it sees a value twice.
  return operation.opcode != 0 ? ConstantExpr::getBinOpIdentity(operation.opcode, start->getType())
                               : start;
}

Value *Recurrence::combine(IRBuilderBase &builder, Value *first, Value *second) const {
  if (operation.opcode != 0)
    return builder.CreateBinOp(static_cast<Instruction::BinaryOps>(operation.opcode), first,
                               second);
  if (operation.intrinsic != Intrinsic::not_intrinsic)
    return builder.CreateBinaryIntrinsic(operation.intrinsic, first, second);
  return builder.CreateSelect(builder.CreateFCmp(operation.predicate, second, first), second,
                              first);
}

} // namespace gpuc::codegen
