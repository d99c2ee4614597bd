#include "codegen/teams/phases.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Terms::Kind;

bool isCondition(Kind kind) {
  return kind == Kind::Not || (kind >= Kind::Less && kind <= Kind::Or);
}

/// Finds the largest parts of terms that do not change within a phase's loops. Sharing those as
/// wholes holds even where the solver only guesses their values, as for a product of two unknowns.
class SharedTerms {
public:
  SharedTerms(const Terms &searched, unsigned phaseDepth) : terms(searched) {
    for (const auto &[id, term] : enumerate(terms.all())) {
      bool own = term.kind == Kind::Endless ? term.value > 0 && term.value < phaseDepth
                                            : terms.traitsOf(id).depth < phaseDepth;
      if (term.kind != Kind::Counter && term.kind != Kind::UpTo)
        for (unsigned k = 0; k < term.operandCount(); ++k)
          own = own && isTeams[term.operand(k)];
      isTeams.push_back(own);
    }
  }

  std::vector<TermId> within(ArrayRef<TermId> roots) const {
    SetVector<TermId> reached(roots.begin(), roots.end());
    std::vector<TermId> shared;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const abi::Term &term = terms.all()[reached[next]];
      if (isTeams[reached[next]] && !isCondition(term.kind) && term.kind > Kind::Input)
        shared.push_back(reached[next]);
      else
        for (unsigned k = 0; k < term.operandCount(); ++k)
          reached.insert(term.operand(k));
    }
    return shared;
  }

private:
  const Terms &terms;
  std::vector<bool> isTeams;
};

} // namespace

void describePhases(KernelIr &kernel, Footprint &footprint) {
  const Team &team = kernel.team;
  const Terms &terms = footprint.terms;
  for (const auto &[each, length] : zip(team.scratch, footprint.scratch))
    if (const Terms::Traits &traits = terms.traitsOf(length.count);
        traits.hasItem || traits.hasData || traits.depth != 0)
      kernel.refuse(*each.declaration, "the length of '" + each.name +
                                           "' is not fixed at launch; compute it before the "
                                           "launch, and capture it as an integer");

  const LoopInfo loops{DominatorTree(*kernel.item)};
  std::map<unsigned, SharedTerms> byDepth;
  footprint.acrossLanes = {};
  for (auto [phase, each] : zip(footprint.phases, team.phases)) {
    std::vector<TermId> roots;
    for (const auto &[number, reach] : enumerate(footprint.reaches)) {
      if (team.phaseOf(*reach.access.instruction) != &each ||
          (reach.isVouched && reach.formula.role == abi::Access::Role::Scratch))
        continue;
      phase.accesses.push_back(number);
      roots.insert(roots.end(), {reach.formula.offset, reach.formula.bytes, reach.formula.guard});
    }
    const unsigned depth = loops.getLoopDepth(each.members.front()->getParent());
    phase.shared = byDepth.try_emplace(depth, terms, depth).first->second.within(roots);
    footprint.acrossLanes.counters.push_back(phase.members.back());
  }
}

void addCoversOfPhases(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                       Runs &runs) {
  const LoopInfo loops{DominatorTree(*kernel.item)};
  for (const Reach &reach : footprint.reaches) {
    const Instruction &write = *reach.access.instruction;
    const abi::Access &formula = reach.formula;
    const std::vector<abi::Piece> &pieces = slots.placements[formula.object].pieces;
    if (kernel.team.phaseOf(write) && pieces.size() == 1 &&
        pieces.front().direction == abi::Direction::Out && reach.access.isPlain &&
        reach.access.bytes != 0 && formula.isCertain && formula.guard == Terms::one &&
        loops.getLoopDepth(write.getParent()) == kernel.team.extents.size() &&
        !footprint.dependsOnData(formula))
      runs.covers.push_back({formula.object, {formula.offset}, reach.access.bytes});
  }
}

} // namespace gpuc::codegen
