#include "codegen/analysis/address_numbers.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using namespace PatternMatch;

/// A copy can keep so many low bits of its address.
constexpr unsigned mostKeptBits = 21;

/// Returns `n` for `x % 2^n` and for `x & mask`, where the mask is a constant below `2^n`.
std::optional<unsigned> bitsLeftBy(const Instruction &instruction) {
  const APInt *constant = nullptr;
  if (match(&instruction, m_c_And(m_Value(), m_APInt(constant))))
    return constant->getActiveBits();
  if (match(&instruction, m_IRem(m_Value(), m_Power2(constant))))
    return constant->logBase2();
  return std::nullopt;
}

/// Returns `n` for `x >> n` and for `x / 2^n`.
std::optional<unsigned> bitsDroppedBy(const Instruction &instruction) {
  const APInt *constant = nullptr;
  if (match(&instruction, m_Shr(m_Value(), m_APInt(constant))))
    return constant->getLimitedValue(64);
  if (match(&instruction, m_IDiv(m_Value(), m_Power2(constant))))
    return constant->logBase2();
  return std::nullopt;
}

/// Returns `n` for `x << n` and for `x * 2^n`.
std::optional<unsigned> bitsAddedBy(const Instruction &instruction) {
  const APInt *constant = nullptr;
  if (match(&instruction, m_Shl(m_Value(), m_APInt(constant))))
    return constant->getLimitedValue(64);
  if (match(&instruction, m_c_Mul(m_Value(), m_Power2(constant))))
    return constant->logBase2();
  return std::nullopt;
}

/// Returns `n` for `x & -2^n`, and for `x | mask`, where the mask is a constant below `2^n`.
std::optional<unsigned> bitsRoundedBy(const Instruction &instruction) {
  const APInt *constant = nullptr;
  if (match(&instruction, m_c_And(m_Value(), m_NegatedPower2(constant))))
    return constant->countr_zero();
  if (match(&instruction, m_c_Or(m_Value(), m_APInt(constant))))
    return constant->getActiveBits();
  return std::nullopt;
}

class Follower {
public:
  explicit Follower(const PointsTo &analysis) : pointsTo(analysis) {}

  NumberUse follow(const Value &start) {
    add(start, 0);
    while (!pending.empty()) {
      const auto [number, shift] = pending.pop_back_val();
      for (const Use &use : number->uses())
        if (!allows(use, shift))
          return {cast<Instruction>(use.getUser())};
    }
    return {nullptr, bits};
  }

private:
  /// As a shift, this says that the number depends on all of the address.
  static constexpr unsigned scrambled = 64;

  /// The number is an address, plus anything, divided by `2^shift`.
  bool add(const Value &number, unsigned shift) {
    if (seen.emplace(&number, shift).second)
      pending.emplace_back(&number, shift);
    return true;
  }

  bool keep(unsigned needed) {
    if (needed <= mostKeptBits)
      bits = std::max(bits, needed);
    return needed <= mostKeptBits;
  }

  bool allows(const Use &use, unsigned shift) {
    const auto &user = *cast<Instruction>(use.getUser());
    const bool isWhole = shift != scrambled && !pointsTo.of(use).empty();
    if (isa<ICmpInst, SubOperator>(user)) {
      const Value *other = user.getOperand(1 - use.getOperandNo());
      if (!pointsTo.of(other).empty() && !pointsTo.of(use).empty())
        return isWhole;
      if (isa<ICmpInst>(user))
        return shift == 0 && match(other, m_Zero()) && !isa<AddOperator, SubOperator>(use);
    }
    if (const std::optional<unsigned> left = bitsLeftBy(user); left && keep(shift + *left))
      return true;
    if (isa<TruncInst>(user) && keep(shift + user.getType()->getScalarSizeInBits()))
      return true;
    if (const std::optional<unsigned> more = bitsDroppedBy(user))
      return add(user, keep(shift + *more) ? shift + *more : scrambled);
    if (const std::optional<unsigned> back = bitsAddedBy(user))
      return add(user, shift != scrambled && *back <= shift ? shift - *back : scrambled);
    if (const std::optional<unsigned> rounded = bitsRoundedBy(user))
      return add(user, keep(shift + *rounded) ? shift : scrambled);
    // This tests or rounds to an alignment that only the launch knows.
    if (is_contained({Instruction::And, Instruction::Or, Instruction::URem}, user.getOpcode()) &&
        none_of(user.operand_values(), IsaPred<Constant>))
      return add(user, keep(shift + 8) ? shift : scrambled);
    if (isa<PHINode, SelectInst, TruncInst, ZExtInst, SExtInst, FreezeInst, AddOperator,
            SubOperator>(user) ||
        match(&user, m_Not(m_Value())))
      return add(user, shift);
    if (isa<BinaryOperator, IntrinsicInst>(user))
      return add(user, scrambled);
    // The boundary knows where an address may go, and where it comes back.
    if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst, IntToPtrInst, ReturnInst>(user))
      return isWhole && shift == 0;
    if (const auto *call = dyn_cast<CallBase>(&user))
      return (isWhole && shift == 0) || call->getFunctionType()->isVarArg();
    return !isa<CastInst, GetElementPtrInst, SwitchInst>(user);
  }

  const PointsTo &pointsTo;
  SmallVector<std::pair<const Value *, unsigned>> pending;
  std::set<std::pair<const Value *, unsigned>> seen;
  unsigned bits = 0;
};

} // namespace

NumberUse followNumber(const Value &number, const PointsTo &pointsTo) {
  return Follower(pointsTo).follow(number);
}

bool comparesWithNumber(const Instruction &instruction, const PointsTo &pointsTo) {
  return isa<ICmpInst>(instruction) && any_of(instruction.operand_values(), [&](const Value *each) {
           const Value *number = nullptr;
           return match(each, m_IntToPtr(m_Value(number))) && pointsTo.of(number).empty();
         });
}

} // namespace gpuc::codegen
