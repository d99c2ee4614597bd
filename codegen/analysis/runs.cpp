#include "codegen/analysis/runs.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/markers.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::int64_t widestDenseRun = 64;
constexpr std::int64_t farthestConstant = std::int64_t{1} << 48;
/// Each round of a loop adds a formula that every new launch must check.
constexpr std::int64_t mostRounds = 300;

/// An access, among those to one buffer whose addresses differ only by constants.
struct Member {
  const Reach *reach = nullptr;
  Span span;
  /// This is the access's offset, in one round of the loops around it if there are any.
  TermId offset = 0;
  /// True if it is known to run for every item. Otherwise its block tells.
  bool isCertain = false;
};

/// Accesses belong to a family if their addresses differ only by constants.
using Families = std::map<std::pair<AreaId, std::map<TermId, std::int64_t>>, std::vector<Member>>;

/// Whether every way to the function's end passes one of `blocks`. A failure is no such way: after
/// one, what was to be written is unspecified.
bool isUnavoidable(Function &function, df_iterator_default_set<BasicBlock *> blocks) {
  // An algorithm would copy the iterator, with its whole stack, at each step.
  for (const BasicBlock *block : depth_first_ext(&function, blocks))
    if (isa<ReturnInst>(block->getTerminator()))
      return false;
  return true;
}

class RunFinder {
public:
  RunFinder(const KernelIr &analysed, const Slots &parameters, Footprint &taken)
      : kernel(analysed), slots(parameters), footprint(taken), terms(taken.terms) {}

  Runs run(const PointsTo &pointsTo) {
    Families families;
    Families ofLoops;
    for (const Reach &reach : footprint.reaches) {
      const AreaId area = reach.formula.object;
      const Access &access = reach.access;
      ++accessCounts[area];
      if (!access.isPlain || access.bytes == 0 || footprint.dependsOnData(reach.formula) ||
          access.instruction->getFunction() != kernel.item ||
          slots.placements[area].kind != Placement::Kind::Buffer ||
          pointsTo.of(*access.pointer).size() != 1)
        continue;
      if (terms.traitsOf(reach.formula.offset).depth == 0)
        addMember(families, reach, reach.formula.offset, false);
      else if (reach.formula.isCertain && isOnlyWritten(area) && kernel.team.items == 0)
        addRounds(ofLoops, reach, reach.formula.offset, reach.formula.guard, mostRounds);
    }

    for (const auto &[key, members] : families)
      append_range(ofLoops[key], members);
    for (const auto &[key, members] : ofLoops)
      if (isOnlyWritten(key.first))
        for (const Span span : alwaysTouched(members, true))
          runs.covers.push_back(runOver(members, span));
    for (const auto &[key, members] : families) {
      const Movement step = movementOf(terms, members.front().reach->formula.offset, {0});
      if (kernel.kernel.rank == 1 && step.isExact && step.bytes > 0 &&
          step.bytes <= widestDenseRun && !slots.placements[key.first].isPatchedIn &&
          !pointsTo.areas[key.first].isTable)
        addDenseRuns(members, step.bytes);
    }
    addPromisedCovers(pointsTo);
    return std::move(runs);
  }

private:
  [[nodiscard]] bool isOnlyWritten(AreaId area) const {
    return is_contained(
        map_range(slots.placements[area].pieces, std::mem_fn(&abi::Piece::direction)),
        abi::Direction::Out);
  }

  void addMember(Families &families, const Reach &reach, TermId offset, bool isCertain) const {
    const Terms::Sum sum = terms.unwrapped(offset);
    if (-farthestConstant < sum.constant && sum.constant < farthestConstant)
      families[{reach.formula.object, sum.parts}].push_back(
          {&reach, {sum.constant, sum.constant + reach.access.bytes}, offset, isCertain});
  }

  /// Returns a loop's counter that the term changes with, or else zero.
  [[nodiscard]] TermId counterIn(TermId changing) const {
    const abi::Term &term = terms.all()[changing];
    if (term.kind == Terms::Kind::Counter)
      return changing;
    for (unsigned k = 0; k < term.operandCount(); ++k)
      if (terms.traitsOf(term.operand(k)).depth != 0)
        return counterIn(term.operand(k));
    return Terms::zero;
  }

  /// Adds a member for each round of the loops around a write, if their counts are constant.
  void addRounds(Families &families, const Reach &reach, TermId offset, TermId guard,
                 std::int64_t budget) {
    if (terms.traitsOf(offset).depth == 0) {
      if (guard == Terms::one)
        addMember(families, reach, offset, true);
      return;
    }
    const TermId counter = counterIn(offset);
    const std::int64_t last =
        counter == Terms::zero ? -1 : terms.constantOf(terms.all()[counter].a).value_or(-1);
    for (std::int64_t round = 0; last < budget && round <= last; ++round) {
      const TermId now = terms.constant(round);
      addRounds(families, reach, terms.substitute(offset, counter, now),
                terms.substitute(guard, counter, now), budget / (last + 1));
    }
  }

  void addPromisedCovers(const PointsTo &pointsTo) {
    constexpr std::int64_t beyondAnyBuffer = std::int64_t{1} << 56;
    for (const Instruction *instruction : kernel.instructions())
      if (markerOf(*instruction) == Marker::Overwritten)
        for (const Pointee &pointee : pointsTo.of(instruction->getOperand(0)))
          if (slots.placements[pointee.area].isWritten())
            runs.covers.push_back({pointee.area, {terms.constant(0)}, beyondAnyBuffer});
  }

  [[nodiscard]] std::vector<Span> alwaysTouched(ArrayRef<Member> members, bool onlyWrites) const {
    std::map<Span, df_iterator_default_set<BasicBlock *>> blocks;
    std::vector<Span> spans;
    for (const Member &member : members) {
      if (onlyWrites && !member.reach->access.writes)
        continue;
      if (member.isCertain)
        spans.push_back(member.span);
      else
        blocks[member.span].insert(member.reach->access.instruction->getParent());
    }
    for (const auto &[span, where] : blocks)
      if (isUnavoidable(*kernel.item, where))
        spans.push_back(span);
    coalesce(spans);
    return spans;
  }

  abi::Run runOver(ArrayRef<Member> members, Span span) {
    SetVector<TermId, std::vector<TermId>> starts;
    for (const Member &member : members)
      if (member.span.overlaps(span))
        starts.insert(terms.add(member.offset, terms.constant(span.begin - member.span.begin)));
    return {members.front().reach->formula.object, starts.takeVector(), span.size()};
  }

  void addDenseRuns(ArrayRef<Member> family, std::int64_t step) {
    const AreaId area = family.front().reach->formula.object;
    const bool isWritten = slots.placements[area].isWritten();
    std::map<std::int64_t, std::vector<Member>> elements;
    for (const Member &member : family)
      elements[divideFloorSigned(member.span.begin, step) * step].push_back(member);

    for (const auto &[begin, members] : elements) {
      const Span element{begin, begin + step};
      // A written buffer is staged in registers, so nothing may go to it by another way.
      if (begin % abi::wideAccess != 0 || (isWritten && members.size() != accessCounts[area]) ||
          any_of(members, [&](const Member &each) { return each.span.end > element.end; }) ||
          alwaysTouched(members, isWritten) != std::vector{element})
        continue;
      DenseRun &dense =
          runs.denseRuns.emplace_back(DenseRun{runOver(members, element), {}, false, isWritten});
      for (const Member &member : members) {
        dense.members.push_back({member.reach->access, member.span.begin - begin});
        dense.isRead |= member.reach->access.reads;
      }
    }
  }

  const KernelIr &kernel;
  const Slots &slots;
  Footprint &footprint;
  Terms &terms;
  std::map<AreaId, std::size_t> accessCounts;
  Runs runs;
};

} // namespace

void findOwnReads(const KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                  const Footprint &footprint) {
  if (kernel.team.items != 0)
    return;
  const DominatorTree dominators(*kernel.item);
  const LoopInfo loops(dominators);
  const auto isSimple = [&](const Reach &reach) {
    return reach.access.isPlain && reach.access.bytes != 0 &&
           !footprint.dependsOnData(reach.formula) &&
           reach.access.instruction->getFunction() == kernel.item &&
           pointsTo.of(*reach.access.pointer).size() == 1;
  };
  std::map<std::pair<AreaId, TermId>, SmallVector<const Access *, 1>> writes;
  for (const Reach &reach : footprint.reaches)
    if (reach.access.writes && isSimple(reach))
      writes[{reach.formula.object, reach.formula.offset}].push_back(&reach.access);

  std::set<AreaId> needed;
  for (const Reach &reach : footprint.reaches) {
    const Instruction *read = reach.access.instruction;
    const auto comesFirst = [&](const Access *write) {
      // Two loops may share a counter.
      return write->bytes >= reach.access.bytes && dominators.dominates(write->instruction, read) &&
             (footprint.terms.traitsOf(reach.formula.offset).depth == 0 ||
              loops.getLoopFor(write->instruction->getParent()) ==
                  loops.getLoopFor(read->getParent()));
    };
    if (reach.access.reads &&
        !(isSimple(reach) &&
          any_of(writes[{reach.formula.object, reach.formula.offset}], comesFirst)))
      needed.insert(reach.formula.object);
  }
  for (const AreaId area : make_first_range(make_first_range(writes)))
    if (pointsTo.areas[area].kind == Area::Kind::Buffer && !needed.contains(area))
      slots.dropInput(area);
}

Runs findRuns(const KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
              Footprint &footprint) {
  return RunFinder(kernel, slots, footprint).run(pointsTo);
}

} // namespace gpuc::codegen
