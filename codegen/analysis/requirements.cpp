#include "codegen/analysis/requirements.h"

#include "codegen/analysis/prover.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/requirements.h"
#include "solver/finding.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using Check = abi::Access::Check;

struct Candidate {
  Requirement requirement;
  /// The condition that it does not hold, and the one that it is reached.
  TermId fails = 0;
  TermId guard = 0;
  /// If this depends on data, so that no launch can bound it, only the kernel can check.
  TermId deciding = 0;
  /// This condition says that `deciding` is no small number.
  TermId isLarge = 0;
  bool isBound = false;
};

class RequirementFinder {
public:
  RequirementFinder(KernelIr &searched, const PointsTo &analysis, const Slots &cells,
                    Footprint &taken)
      : kernel(searched), pointsTo(analysis), slots(cells), footprint(taken), terms(taken.terms) {
    for (const Reach &reach : footprint.reaches)
      if (reach.formula.role != abi::Access::Role::Subscript)
        reachesOf[reach.access.instruction].push_back(&reach);
  }

  void run() {
    for (Function *function : kernel.functions)
      for (BasicBlock *block : ReversePostOrderTraversal<Function *>(function))
        for (Instruction &instruction : *block)
          if (isRequirement(instruction))
            add(cast<CallInst>(instruction));
    if (candidates.empty())
      return;

    Prover prover(terms);
    std::set<TermId> atLaunch;
    for (Candidate &candidate : candidates) {
      abi::Requirement &formula = candidate.requirement.formula;
      const bool isPlain = terms.isPlain(formula.broken) && formula.isCertain;
      const Terms::Traits &traits = terms.traitsOf(candidate.fails);
      if (!(isPlain && (traits.hasInput || traits.hasItem)) && prover.neverHolds(formula.broken))
        continue;
      if (formula.broken == Terms::one && formula.isCertain)
        refuse(candidate);
      formula.check = isPlain ? Check::AtLaunch : Check::Fallback;
      if (terms.traitsOf(candidate.deciding).hasData && !mayBeConfined(candidate))
        formula.check = Check::InKernel;
      if (isPlain ? atLaunch.insert(formula.broken).second
                  : kernel.safety.checksBounds || !candidate.isBound)
        footprint.requirements.push_back(candidate.requirement);
    }
  }

private:
  /// Returns the accesses of the instruction that a bound stands before.
  [[nodiscard]] ArrayRef<const Reach *> guardedBy(Instruction &marker) const {
    Instruction *next = &marker;
    while (next && accessesOf(*next).empty())
      next = next->getNextNode();
    const auto found = reachesOf.find(next);
    return found == reachesOf.end() ? ArrayRef<const Reach *>() : found->second;
  }

  /// Whether `scale` times `size` is all that the reach's own check allows.
  [[nodiscard]] bool isWhole(const Reach &reach, TermId size, std::int64_t scale) const {
    const abi::Access &formula = reach.formula;
    const Terms::Sum sum = terms.unwrapped(size, true);
    if (formula.end != abi::Access::endOfObject)
      return sum.parts.empty() &&
             sum.constant >= divideCeilSigned(formula.end - formula.begin, scale);
    const Area &area = pointsTo.areas[formula.object];
    if (area.kind != Area::Kind::Buffer)
      return false;
    const abi::Extent &extent = area.pointer.type->extent;
    const auto unit = static_cast<std::int64_t>(extent.unit);
    if (sum.parts.empty())
      return extent.kind == abi::Extent::Kind::Fixed &&
             sum.constant >= divideCeilSigned(unit, scale);
    if (sum.parts.size() != 1 || sum.constant != 0 || sum.parts.begin()->second != unit / scale ||
        unit % scale != 0)
      return false;
    const Term *count = &terms.all()[sum.parts.begin()->first];
    const bool isQuotient =
        count->kind == Term::Kind::Quotient && terms.constantOf(count->b) == unit;
    if (isQuotient)
      count = &terms.all()[count->a];
    if (count->kind != Term::Kind::Input)
      return false;
    const abi::Slot &slot = slots.cells[terms.sourceOf(*count).cell].slot;
    if (slot.kind == abi::Slot::Kind::Size)
      return slot.source == formula.object && (isQuotient || unit == 1);
    return !isQuotient && extent.kind == abi::Extent::Kind::Count &&
           slot.kind == abi::Slot::Kind::Value && slot.source == area.parent &&
           static_cast<std::int64_t>(slot.offset) == area.pointer.span.begin + extent.offset;
  }

  /// Whether the access fails by itself wherever the bound does, as one to a whole 1-D view does.
  bool isImplied(const Reach &reach, TermId position, TermId length, TermId size) {
    const abi::Access &formula = reach.formula;
    if (pointsTo.of(*reach.access.pointer).size() != 1 || reach.isTrusted ||
        formula.role == abi::Access::Role::Owned)
      return false;
    return any_of(std::array<std::int64_t, 2>{formula.unit, 1}, [&](std::int64_t scale) {
      const Terms::Sum rest = terms.unwrapped(
          terms.subtract(formula.offset, terms.multiply(position, terms.constant(scale))), true);
      const std::int64_t within = rest.constant - formula.begin;
      return rest.parts.empty() && within >= 0 && within < scale &&
             (length == Terms::one || (scale == 1 && length == formula.bytes)) &&
             isWhole(reach, size, scale);
    });
  }

  /// Whether a bound is that of a span or an array within a buffer.
  [[nodiscard]] bool isPart(const Reach &reach, TermId size) const {
    return pointsTo.areas[reach.formula.object].kind == Area::Kind::Buffer &&
           !isWhole(reach, size, reach.formula.unit) && !isWhole(reach, size, 1);
  }

  [[nodiscard]] std::string nameOf(const Bound &bound, TermId size,
                                   ArrayRef<const Reach *> reaches) const {
    std::string name = bound.name.empty() ? "an array" : "'" + bound.name + "'";
    // Of a copy's two sides, either may be meant.
    if (bound.name.empty() && !reaches.empty() &&
        !isa<MemTransferInst>(reaches.front()->access.instruction)) {
      const Reach &reach = *reaches.front();
      name = "'" + footprint.nameOf(reach) + "'";
      if (reach.formula.role == abi::Access::Role::Owned)
        name = "the item's part of " + name;
      else if (bound.dimension < 0 && isPart(reach, size))
        name = "a part of " + name;
    }
    return bound.dimension < 0 ? name
                               : "dimension " + std::to_string(bound.dimension) + " of " + name;
  }

  /// Returns false if there is nothing to check.
  bool describeBound(Candidate &candidate, const Bound &bound, Walker &walker) {
    CallInst &marker = *candidate.requirement.marker;
    TermId position = walker.integer(marker.getOperandUse(Bound::Position));
    TermId length = walker.integer(marker.getOperandUse(Bound::Length));
    TermId size = walker.integer(marker.getOperandUse(Bound::Size));
    const ArrayRef<const Reach *> reaches = guardedBy(marker);
    if (any_of(reaches,
               [&](const Reach *each) { return isImplied(*each, position, length, size); }))
      return false;
    candidate.requirement.name = nameOf(bound, size, reaches);
    position = terms.wrap(position, 64, true);
    length = terms.wrap(length, 64, false);
    size = terms.wrap(size, 64, true);
    const TermId isBefore = terms.less(position, Terms::zero);
    const TermId isBeyond = terms.less(size, terms.add(position, length));
    candidate.fails = terms.both(terms.either(isBefore, isBeyond), terms.less(Terms::zero, length));
    candidate.deciding = terms.add(terms.add(position, length), size);
    candidate.isBound = true;

    // The error names the first element that is outside.
    const TermId unit = terms.constant(bound.unit);
    const TermId outside =
        terms.select(isBefore, terms.add(position, terms.constant(1 - bound.unit)),
                     terms.greatest(position, size));
    abi::Requirement &formula = candidate.requirement.formula;
    formula.first = terms.make(Term::Kind::Quotient, outside, unit);
    formula.second = terms.make(Term::Kind::Quotient, size, unit);
    formula.format = footprint.text(solver::outOfBoundsFormat(escaped(candidate.requirement.name)));
    // In the sample, every parameter is 64.
    const std::int64_t small = 130 * bound.unit;
    candidate.isLarge = terms.either(terms.less(position, terms.constant(-small)),
                                     terms.less(terms.constant(small), position));
    if (terms.traitsOf(size).hasData || terms.traitsOf(length).hasUnknown)
      candidate.isLarge = Terms::one;
    return true;
  }

  void add(CallInst &marker) {
    Walker &walker = footprint.walkerOf(*marker.getFunction());
    Candidate candidate{{&marker, {}, ""}};
    abi::Requirement &formula = candidate.requirement.formula;
    if (const std::optional<Bound> bound = Bound::of(marker)) {
      if (bound->plainlyHolds() || !describeBound(candidate, *bound, walker))
        return;
    } else {
      const auto valueOf = [&](unsigned operand) {
        return terms.wrap(walker.integer(marker.getOperandUse(operand)), 64, true);
      };
      candidate.fails = walker.condition(marker.getOperandUse(Arithmetic::Fails));
      formula.first = valueOf(Arithmetic::First);
      candidate.deciding = formula.second = valueOf(Arithmetic::Second);
      candidate.isLarge = Terms::one;
      std::string format = Arithmetic::of(marker)->format;
      // A launch does not know a dividend that is data.
      if (terms.traitsOf(formula.first).hasData) {
        formula.first = formula.second;
        format = "an integer division by %lld has no result";
      }
      formula.format = footprint.text(format);
    }
    // Conditions on data can only narrow a value that is made of data too.
    const TermId guard = walker.reaches(marker.getParent());
    candidate.guard = terms.traitsOf(candidate.deciding).hasData ? guard : terms.withoutData(guard);
    formula.broken = terms.both(candidate.fails, candidate.guard);
    candidate.isLarge = terms.both(candidate.isLarge, candidate.guard);
    formula.isCertain = candidate.guard == guard && marker.getFunction() == kernel.item;
    formula.location = footprint.text(kernel.locate(marker).fileAndLine());
    if (formula.broken != Terms::zero)
      candidates.push_back(std::move(candidate));
  }

  /// Whether the parameters confine an index, so that a launch has a chance to prove its bound.
  bool mayBeConfined(const Candidate &candidate) {
    if (candidate.isLarge == candidate.guard ||
        !terms.traitsOf(candidate.requirement.formula.broken).hasInput)
      return false;
    if (!sampled)
      sampled.emplace(terms, 64);
    return sampled->neverHolds(candidate.isLarge);
  }

  void refuse(const Candidate &candidate) {
    const CallInst &marker = *candidate.requirement.marker;
    if (candidate.isBound)
      kernel.refuse(marker,
                    "a constant index is out of bounds of " + candidate.requirement.name +
                        "; check the index, and the ends of the loops around it",
                    {}, abi::Diagnostic::Cause::Fault);
    else if (candidate.deciding == Terms::zero)
      kernel.refuse(marker, "every item divides an integer by 0 here; check the divisor", {},
                    abi::Diagnostic::Cause::Fault);
  }

  KernelIr &kernel;
  const PointsTo &pointsTo;
  const Slots &slots;
  Footprint &footprint;
  Terms &terms;
  DenseMap<const Instruction *, SmallVector<const Reach *, 1>> reachesOf;
  std::vector<Candidate> candidates;
  std::optional<Prover> sampled;
};

} // namespace

void findRequirements(KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
                      Footprint &footprint) {
  RequirementFinder(kernel, pointsTo, slots, footprint).run();
}

} // namespace gpuc::codegen
