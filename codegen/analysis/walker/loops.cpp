// Loops. Each has a counter from 0, whose limit comes from the tests that every iteration passes. A
// variable that changes by a fixed step is a line in that counter.
#include "codegen/analysis/walker/walker.h"

#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {

using namespace llvm;

const Loop *Walker::loopHeadedBy(const Value *phi) const {
  const auto *node = dyn_cast<PHINode>(phi);
  return node && loops.isLoopHeader(node->getParent()) ? loops.getLoopFor(node->getParent())
                                                       : nullptr;
}

TermId Walker::seenFrom(TermId term, const Use &operand) {
  const auto *definition = dyn_cast<Instruction>(operand);
  const BasicBlock *user = cast<Instruction>(operand.getUser())->getParent();
  for (const Loop *loop = definition ? loops.getLoopFor(definition->getParent()) : nullptr;
       loop && !loop->contains(user); loop = loop->getParentLoop())
    if (const std::optional<Count> count = counts.lookup(loop);
        count && count->counter != count->last)
      term = terms.substitute(term, count->counter, count->last);
  return term;
}

/// The value with which a phi's block is entered. `region` matters for a pointer.
TermId Walker::startOf(const PHINode &phi, AreaId area) {
  const auto choices = choicesOf(phi);
  if (phi.getType()->isPointerTy())
    return mergeAddresses(choices, area).offset;
  std::optional<TermId> value;
  for (const auto &[taken, operand] : choices) {
    const TermId choice = integer(*operand);
    value = value ? terms.select(taken, choice, *value) : choice;
  }
  return value.value_or(Terms::zero);
}

std::optional<TermId> Walker::inductionValue(const PHINode &phi, AreaId area) {
  const Loop &loop = *loopHeadedBy(&phi);
  const std::optional<Step> step = stepOf(phi);
  const std::optional<Count> count = step ? countOf(loop) : std::nullopt;
  if (!count)
    return std::nullopt;
  const bool isExact = step->isExact && phi.getType()->isIntegerTy();
  const unsigned bits = isExact ? phi.getType()->getIntegerBitWidth() : 0;
  const TermId start = isExact ? terms.wrap(startOf(phi, area), bits, true) : startOf(phi, area);

  TermId value = Terms::zero;
  if (step->amount) {
    value = terms.add(start, terms.multiply(*step->amount, count->counter));
  } else {
    const TermId least = terms.multiply(terms.constant(step->least), count->counter);
    const TermId spread = terms.multiply(terms.constant(step->most - step->least), count->counter);
    value = terms.add(terms.add(start, least), terms.upTo(spread, loop.getLoopDepth()));
  }
  if (!isExact)
    return value;
  if (!terms.traitsOf(value).hasData)
    return terms.exact(value, bits);
  // Where the data decides how long a loop runs, C++'s word is taken that it does not overflow.
  return terms.greatest(terms.constant(minIntN(bits)),
                        terms.least(value, terms.constant(maxIntN(bits))));
}

std::optional<Walker::Step> Walker::stepOf(const PHINode &phi) {
  Incoming backEdges;
  for (const Use &operand : phi.incoming_values())
    if (loopHeadedBy(&phi)->contains(phi.getIncomingBlock(operand)))
      backEdges.push_back(&operand);
  unsigned fuel = 4096;
  return joinSteps(backEdges, phi, fuel);
}

std::optional<Walker::Step> Walker::joinSteps(const Incoming &operands, const PHINode &phi,
                                              unsigned &fuel) {
  std::optional<Step> joined;
  for (const Use *operand : operands) {
    std::optional<Step> step = stepTo(*operand, phi, fuel);
    if (!step)
      return std::nullopt;
    if (joined && (!step->amount || step->amount != joined->amount)) {
      for (Step *each : {&*step, &*joined}) {
        const std::optional<std::int64_t> amount =
            each->amount ? terms.constantOf(*each->amount) : std::nullopt;
        if (each->amount && (!amount || !isIntN(16, *amount)))
          return std::nullopt;
        if (amount)
          each->least = each->most = *amount;
      }
      step->amount.reset();
      step->least = std::min(step->least, joined->least);
      step->most = std::max(step->most, joined->most);
    }
    step->isExact &= !joined || joined->isExact;
    joined = step;
  }
  return joined;
}

/// How far an operand is from `phi`, in the same iteration.
std::optional<Walker::Step> Walker::stepTo(const Use &operand, const PHINode &phi, unsigned &fuel) {
  if (operand == &phi)
    return Step{Terms::zero};
  const Loop &loop = *loopHeadedBy(&phi);
  const auto *instruction = dyn_cast<Instruction>(operand);
  if (!instruction || !loop.contains(instruction) || fuel == 0)
    return std::nullopt;
  --fuel;
  if (loopHeadedBy(instruction))
    return stepAcross(operand, phi, fuel);
  if (isa<PHINode, SelectInst>(instruction))
    return joinSteps(Incoming(make_pointer_range(drop_begin(instruction->operands(),
                                                            isa<SelectInst>(instruction) ? 1 : 0))),
                     phi, fuel);
  // Arithmetic on a `short` is done in `int`.
  if (const auto *narrowed = dyn_cast<TruncInst>(instruction);
      narrowed || isa<SExtInst, ZExtInst>(instruction)) {
    std::optional<Step> step = stepTo(instruction->getOperandUse(0), phi, fuel);
    if (!step ||
        instruction->getType()->getScalarSizeInBits() < phi.getType()->getScalarSizeInBits())
      return std::nullopt;
    step->isExact = false;
    return step;
  }

  const unsigned opcode = instruction->getOpcode();
  const auto *gep = dyn_cast<GetElementPtrInst>(instruction);
  if (!gep && opcode != Instruction::Add && opcode != Instruction::Sub)
    return std::nullopt;
  const unsigned moving = opcode == Instruction::Add && isFixed(instruction->getOperand(0), &loop);
  if (any_of(instruction->operands(), [&](const Use &each) {
        return each.getOperandNo() != moving && !isFixed(each, &loop);
      }))
    return std::nullopt;
  std::optional<Step> step = stepTo(instruction->getOperandUse(moving), phi, fuel);
  if (!step)
    return std::nullopt;
  TermId amount = gep ? distanceOf(*gep) : reduced(instruction->getOperandUse(1 - moving), true);
  if (opcode == Instruction::Sub)
    amount = terms.negate(amount);
  step->isExact &= !gep && instruction->hasNoSignedWrap();
  if (step->amount) {
    step->amount = terms.add(*step->amount, amount);
    return step;
  }
  const std::optional<std::int64_t> known = terms.constantOf(amount);
  if (!known || !isIntN(16, *known))
    return std::nullopt;
  step->least += *known;
  step->most += *known;
  return step;
}

/// The operand is an inner loop's variable, in that loop's last iteration.
std::optional<Walker::Step> Walker::stepAcross(const Use &operand, const PHINode &phi,
                                               unsigned &fuel) {
  const auto &variable = *cast<PHINode>(operand);
  const Loop &inner = *loopHeadedBy(&variable);
  const Loop &outer = *loopHeadedBy(&phi);
  if (inner.getParentLoop() != &outer)
    return std::nullopt;
  Incoming entries;
  for (const Use &each : variable.incoming_values())
    if (!inner.contains(variable.getIncomingBlock(each)))
      entries.push_back(&each);
  std::optional<Step> step = joinSteps(entries, phi, fuel);
  const std::optional<Step> own = step ? stepOf(variable) : std::nullopt;
  const std::optional<Count> count = own ? countOf(inner) : std::nullopt;
  if (!count)
    return std::nullopt;
  step->isExact &= own->isExact;
  if (step->amount && own->amount) {
    const TermId total = terms.multiply(*own->amount, count->last);
    if (terms.traitsOf(total).depth < outer.getLoopDepth()) {
      step->amount = terms.add(*step->amount, total);
      return step;
    }
  }
  // Of a count that only grows, that much is known.
  const auto leastOf = [&](const Step &each) {
    return each.amount ? terms.constantOf(*each.amount).value_or(-1) : each.least;
  };
  if (leastOf(*step) < 0 || leastOf(*own) < 0)
    return std::nullopt;
  return Step{std::nullopt, 0, INT64_MAX / 2, step->isExact};
}

std::optional<Walker::Line> Walker::lineOf(const Use &operand, const Loop &loop, AreaId area) {
  const bool isPointer = operand->getType()->isPointerTy();
  if (isFixed(operand, &loop))
    return Line{isPointer ? address(operand, area).offset : integer(operand)};
  const auto &instruction = *cast<Instruction>(operand);
  if (loops.getLoopFor(instruction.getParent()) != &loop ||
      (!isPointer && instruction.getType()->getScalarSizeInBits() > 64))
    return std::nullopt;
  if (loopHeadedBy(&instruction)) {
    const auto &phi = cast<PHINode>(instruction);
    const std::optional<Step> step = stepOf(phi);
    return step && step->amount ? std::optional(Line{startOf(phi, area), *step->amount})
                                : std::nullopt;
  }

  const unsigned opcode = instruction.getOpcode();
  const auto *gep = dyn_cast<GetElementPtrInst>(&instruction);
  const bool isSum = opcode == Instruction::Add || opcode == Instruction::Sub;
  if (!gep && !isSum && opcode != Instruction::Mul &&
      !isa<TruncInst, SExtInst, ZExtInst>(instruction))
    return std::nullopt;
  std::optional<Line> line = lineOf(instruction.getOperandUse(0), loop, area);
  if (!line || isa<TruncInst>(instruction))
    return line;
  if (gep) {
    if (!all_of(gep->indices(), [&](const Value *index) { return isFixed(index, &loop); }))
      return std::nullopt;
    line->start = terms.add(line->start, distanceOf(*gep));
    return line;
  }
  if (isa<CastInst>(instruction)) {
    const unsigned bits = instruction.getOperand(0)->getType()->getIntegerBitWidth();
    line->start = terms.wrap(line->start, bits, opcode == Instruction::SExt);
    line->types.push_back({line->start, line->step, bits, opcode == Instruction::SExt});
    return line;
  }
  const std::optional<Line> other = lineOf(instruction.getOperandUse(1), loop, area);
  if (!other || (!isSum && line->step != Terms::zero && other->step != Terms::zero))
    return std::nullopt;
  append_range(line->types, other->types);
  if (isSum) {
    const TermId sign = terms.constant(opcode == Instruction::Add ? 1 : -1);
    line->start = terms.add(line->start, terms.multiply(sign, other->start));
    line->step = terms.add(line->step, terms.multiply(sign, other->step));
  } else {
    const TermId own = terms.multiply(line->step, other->start);
    line->step = terms.add(own, terms.multiply(other->step, line->start));
    line->start = terms.multiply(line->start, other->start);
  }
  return line;
}

/// Loops of one depth share it, so that those with the same bounds have the same counter.
TermId Walker::endlessAt(const Loop &loop) {
  return terms.make({.kind = Kind::Endless, .value = loop.getLoopDepth()});
}

/// The number of the first iteration in which the test ends the loop.
std::optional<TermId> Walker::limitOf(const ICmpInst &test, bool continuesIf, const Loop &loop) {
  const CmpInst::Predicate predicate =
      continuesIf ? test.getPredicate() : test.getInversePredicate();
  const Type *type = test.getOperand(0)->getType();
  const std::optional<AreaId> area = commonArea(test.getOperand(0), test.getOperand(1));
  if (predicate == CmpInst::ICMP_EQ ||
      (type->isPointerTy() ? !area : !type->isIntegerTy() || type->getIntegerBitWidth() > 64))
    return std::nullopt;
  std::array<Line, 2> sides;
  const bool isSwapped = ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate);
  for (unsigned k = 0; k < 2; ++k) {
    const std::optional<Line> line = lineOf(test.getOperandUse(k), loop, area.value_or(0));
    if (!line)
      return std::nullopt;
    Line &side = sides[isSwapped ? 1 - k : k] = *line;
    if (type->isPointerTy())
      continue;
    side.start = terms.wrap(side.start, type->getIntegerBitWidth(), !test.isUnsigned());
    // Inequality does not depend on where the type's range lies.
    if (predicate != CmpInst::ICMP_NE)
      side.types.push_back({side.start, side.step, type->getIntegerBitWidth(), test.isSigned()});
  }

  TermId gap = terms.subtract(sides[1].start, sides[0].start);
  TermId closing = terms.subtract(sides[0].step, sides[1].step);
  if (closing == Terms::zero)
    return std::nullopt;
  TermId limit = Terms::zero;
  TermId ends = Terms::one;
  if (predicate == CmpInst::ICMP_NE) {
    const TermId sign =
        terms.select(terms.less(closing, Terms::zero), terms.constant(-1), Terms::one);
    gap = terms.wrap(terms.multiply(gap, sign),
                     type->isPointerTy() ? 64 : type->getIntegerBitWidth(), false);
    closing = terms.multiply(closing, sign);
    limit = terms.make(Kind::Quotient, gap, closing);
    ends = terms.less(Terms::zero, closing);
    if (closing != Terms::one)
      ends = terms.both(ends, terms.equal(terms.make(Kind::Remainder, gap, closing), Terms::zero));
  } else {
    if (CmpInst::isNonStrictPredicate(predicate))
      gap = terms.add(gap, Terms::one);
    const TermId rounded = terms.add(gap, terms.add(closing, terms.constant(-1)));
    const TermId runs = terms.less(Terms::zero, gap);
    limit = closing == Terms::one
                ? terms.greatest(Terms::zero, gap)
                : terms.select(runs, terms.make(Kind::Quotient, rounded, closing), Terms::zero);
    ends = terms.either(terms.less(Terms::zero, closing), terms.invert(runs));
  }
  for (const Line &side : sides) {
    for (const Line::Type &each : side.types) {
      const TermId last = terms.add(each.start, terms.multiply(each.step, limit));
      ends = terms.both(ends, terms.equal(last, terms.wrap(last, each.bits, each.isSigned)));
    }
  }
  return terms.select(ends, limit, endlessAt(loop));
}

/// Lowers `limit` by what is known of a test. Returns whether that is all of it.
bool Walker::addLimits(const Value *test, bool continuesIf, const Loop &loop,
                       std::optional<TermId> &limit) {
  using namespace PatternMatch;
  const Value *a = nullptr;
  const Value *b = nullptr;
  if (match(test, m_Not(m_Value(a))))
    return addLimits(a, !continuesIf, loop, limit);
  if (continuesIf ? match(test, m_LogicalAnd(m_Value(a), m_Value(b)))
                  : match(test, m_LogicalOr(m_Value(a), m_Value(b)))) {
    const bool isFirstKnown = addLimits(a, continuesIf, loop, limit);
    return addLimits(b, continuesIf, loop, limit) && isFirstKnown;
  }
  const auto *comparison = dyn_cast<ICmpInst>(test);
  const std::optional<TermId> own =
      comparison ? limitOf(*comparison, continuesIf, loop) : std::nullopt;
  if (own)
    limit = limit ? terms.least(*limit, *own) : *own;
  return own.has_value();
}

std::optional<TermId> Walker::counterOf(const Loop &loop) {
  const std::optional<Count> count = isIrreducible ? std::nullopt : countOf(loop);
  return count && count->counter != count->last ? std::optional(count->counter) : std::nullopt;
}

/// Nothing while the loop's own limit is being found.
std::optional<Walker::Count> Walker::countOf(const Loop &loop) {
  if (const auto [entry, isNew] = counts.try_emplace(&loop); !isNew)
    return entry->second;
  SmallVector<BasicBlock *> exiting;
  SmallVector<BasicBlock *> latches;
  loop.getExitingBlocks(exiting);
  loop.getLoopLatches(latches);
  // One item's failure does not keep the others of its team from running.
  if (kernel.team.isPhaseLoop(loop.getHeader()))
    exiting = latches;
  std::optional<TermId> limit;
  bool isExact = !exiting.empty();
  for (const BasicBlock *block : exiting) {
    const auto *test = dyn_cast<BranchInst>(block->getTerminator());
    const bool isAlwaysPassed =
        test && test->isConditional() && loops.getLoopFor(block) == &loop &&
        all_of(latches, [&](BasicBlock *latch) { return dominators.dominates(block, latch); });
    isExact &= isAlwaysPassed &&
               addLimits(test->getCondition(), loop.contains(test->getSuccessor(0)), loop, limit);
  }

  Count count;
  if (isExact) {
    count.counter = terms.make({.kind = Kind::Counter, .a = *limit, .value = loop.getLoopDepth()});
    const TermId own = terms.make(
        {.kind = Kind::Endless, .value = -static_cast<std::int64_t>(terms.all().size())});
    count.last = terms.substitute(*limit, endlessAt(loop), own);
  } else {
    count.counter = count.last =
        terms.upTo(limit.value_or(terms.constant(abi::mostIterations)), loop.getLoopDepth());
  }
  return counts[&loop] = count;
}

} // namespace gpuc::codegen
