// The part of the footprint that says what the items of one team have in common.
#include "codegen/footprint.h"
#include "codegen/teams/team.h"
#include "codegen/walker.h"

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

void Footprint::addTeam(Walker &walker) {
  const Team &team = *kernel.team;
  for (const Team::Scratch &each : team.scratch) {
    const TermId count = terms.wrap(walker.integer(each.declaration->getOperandUse(0)), 64, true);
    const Terms::Traits &traits = terms.traitsOf(count);
    if (traits.hasItem || traits.hasData || traits.depth != 0)
      kernel.refuse(*each.declaration, "the length of '" + each.name +
                                           "' is not fixed at launch; compute it before the "
                                           "launch, and capture it as an integer");
    scratch.push_back({count, each.unit, text(each.name)});
  }

  std::map<unsigned, SharedTerms> byDepth;
  for (const Team::Phase &each : team.phases)
    for (abi::Phase &phase = phases.emplace_back(); const PHINode *member : each.members)
      phase.members.push_back(
          walker.integer(cast<Instruction>(member->getIncomingValue(1))->getOperandUse(0)));
  for (auto [phase, each] : zip(phases, team.phases)) {
    std::vector<TermId> roots;
    for (const auto &[number, reach] : enumerate(reaches)) {
      if (team.phaseOf(*reach.access.instruction) != &each ||
          (reach.isVouched && reach.formula.role == abi::Access::Role::Scratch))
        continue;
      phase.accesses.push_back(number);
      roots.insert(roots.end(), {reach.formula.offset, reach.formula.bytes, reach.formula.guard});
    }
    const unsigned depth = walker.depthOf(each.members.front());
    phase.shared = byDepth.try_emplace(depth, terms, depth).first->second.within(roots);
  }
}

} // namespace gpuc::codegen
