#include "codegen/analysis/address_numbers.h"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using namespace PatternMatch;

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

class Follower {
public:
  explicit Follower(const PointsTo &analysis) : pointsTo(analysis) {}

  const Instruction *follow(const Instruction &start) {
    add(start, 0);
    while (!pending.empty()) {
      const auto [number, dropped] = pending.pop_back_val();
      for (const Use &use : number->uses())
        if (!allows(use, dropped))
          return cast<Instruction>(use.getUser());
    }
    return nullptr;
  }

private:
  static constexpr unsigned allBits = 64;

  /// The number's low bits depend on the address's bits up to `dropped` places higher.
  bool add(const Instruction &number, unsigned dropped) {
    dropped = std::min(dropped, allBits);
    if (seen.emplace(&number, dropped).second)
      pending.emplace_back(&number, dropped);
    return true;
  }

  bool allows(const Use &use, unsigned dropped) {
    const auto &user = *cast<Instruction>(use.getUser());
    if (isa<ICmpInst>(user) || user.getOpcode() == Instruction::Sub) {
      const Value *other = user.getOperand(1 - use.getOperandNo());
      if (!pointsTo.of(other).empty() && !pointsTo.of(use).empty())
        return true;
      if (isa<ICmpInst>(user))
        return match(other, m_Zero()) && !isa<AddOperator, SubOperator>(use);
    }
    // The boundary has a copy keep more low bits if the kernel takes them from the address itself.
    const Value *address = use;
    match(use.get(), m_Neg(m_Value(address)));
    const unsigned keptBits = dropped == 0 && !pointsTo.of(address).empty() ? 21 : 8;
    if (const std::optional<unsigned> left = bitsLeftBy(user); left && *left + dropped <= keptBits)
      return true;
    if (const std::optional<unsigned> more = bitsDroppedBy(user))
      return add(user, dropped + *more);
    if (isa<TruncInst>(user) && user.getType()->getScalarSizeInBits() + dropped <= 8)
      return true;
    if (isa<PHINode, SelectInst, TruncInst, ZExtInst, SExtInst, FreezeInst>(user) ||
        isa<OverflowingBinaryOperator>(user) || user.isBitwiseLogicOp())
      return add(user, dropped);
    if (isa<BinaryOperator, IntrinsicInst>(user))
      return add(user, allBits);
    // The boundary knows where a whole address may be stored.
    if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(user))
      return !pointsTo.of(use).empty();
    return !isa<UIToFPInst, SIToFPInst, BitCastInst, GetElementPtrInst, SwitchInst>(user);
  }

  const PointsTo &pointsTo;
  SmallVector<std::pair<const Instruction *, unsigned>> pending;
  std::set<std::pair<const Instruction *, unsigned>> seen;
};

} // namespace

const Instruction *findUseOfNumber(const Instruction &start, const PointsTo &pointsTo) {
  if (isa<PtrToIntInst>(start))
    return Follower(pointsTo).follow(start);
  const auto isMadeUp = [&](const Value *pointer) {
    const Value *number = nullptr;
    return match(pointer, m_IntToPtr(m_Value(number))) && pointsTo.of(number).empty();
  };
  return any_of(start.operand_values(), isMadeUp) ? &start : nullptr;
}

} // namespace gpuc::codegen
