#include "codegen/analysis/runs.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/markers.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::int64_t widestDenseRun = 64;
constexpr std::int64_t farthestConstant = std::int64_t{1} << 48;

/// An access, among those to one buffer whose addresses differ only by constants.
struct Member {
  const Reach *reach = nullptr;
  Span span;
};

/// Whether every way to the function's end passes one of `blocks`. A failure is no such way: after
/// one, what was to be written is unspecified.
bool isUnavoidable(Function &function, df_iterator_default_set<BasicBlock *> blocks) {
  return none_of(depth_first_ext(&function, blocks),
                 [](BasicBlock *block) { return isa<ReturnInst>(block->getTerminator()); });
}

class RunFinder {
public:
  RunFinder(const KernelIr &analysed, const Slots &parameters, Footprint &taken)
      : kernel(analysed), slots(parameters), footprint(taken), terms(taken.terms) {}

  Runs run(const PointsTo &pointsTo) {
    std::map<std::pair<AreaId, std::map<TermId, std::int64_t>>, std::vector<Member>> families;
    for (const Reach &reach : footprint.reaches) {
      const AreaId area = reach.formula.object;
      const Access &access = reach.access;
      ++accessCounts[area];
      if (!access.isPlain || access.bytes == 0 || footprint.dependsOnData(reach.formula) ||
          terms.traitsOf(reach.formula.offset).depth != 0 ||
          access.instruction->getFunction() != kernel.item ||
          slots.placements[area].kind != Placement::Kind::Buffer ||
          pointsTo.of(*access.pointer).size() != 1)
        continue;
      const Terms::Sum sum = terms.unwrapped(reach.formula.offset);
      if (-farthestConstant < sum.constant && sum.constant < farthestConstant)
        families[{area, sum.parts}].push_back(
            {&reach, {sum.constant, sum.constant + access.bytes}});
    }

    for (const auto &[key, members] : families) {
      if (any_of(slots.placements[key.first].pieces,
                 [](const abi::Piece &piece) { return piece.direction == abi::Direction::Out; }))
        for (const Span span : alwaysTouched(members, true))
          runs.covers.push_back(runOver(members, span));
      const Movement step = movementOf(terms, members.front().reach->formula.offset, {0});
      if (kernel.kernel.rank == 1 && step.isExact && step.bytes > 0 &&
          step.bytes <= widestDenseRun && !slots.placements[key.first].isPatchedIn)
        addDenseRuns(members, step.bytes);
    }
    addPromisedCovers(pointsTo);
    return std::move(runs);
  }

private:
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
    for (const Member &member : members)
      if (member.reach->access.writes || !onlyWrites)
        blocks[member.span].insert(member.reach->access.instruction->getParent());
    std::vector<Span> spans;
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
        starts.insert(terms.add(member.reach->formula.offset,
                                terms.constant(span.begin - member.span.begin)));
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

Runs findRuns(const KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
              Footprint &footprint) {
  return RunFinder(kernel, slots, footprint).run(pointsTo);
}

} // namespace gpuc::codegen
