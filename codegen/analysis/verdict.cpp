#include "codegen/analysis/verdict.h"

#include "codegen/normalise/nested_reductions.h"
#include "solver/finding.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Operator.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Term;
using solver::Finding;
using Check = abi::Access::Check;

/// The first input gets `first`, and each of the others `step` more than the one before it.
struct Sample {
  std::int64_t first;
  std::int64_t step;
  /// Whether the steps vary, so that no few inputs nearly cancel each other.
  bool isUneven = false;

  auto operator<=>(const Sample &) const = default;
};

constexpr std::array<Sample, 4> samples{{{37, 6}, {4, 0}, {(1 << 20) + 7, 0}, {1009, -10}}};
constexpr Sample zeros{0, 0};
/// The pitches of a view of several dimensions are far apart.
constexpr Sample farApart{100'003, 10'007, true};

enum class Size : std::uint8_t {
  Pair,  ///< Two items in each dimension.
  Whole, ///< The same, but all of a dimension that is a constant.
  Many   ///< The same, but hundreds of items in the others.
};

/// A launch that is made up, whose indices begin at `start` as far as nothing else is known.
class Trial {
public:
  Trial(const KernelIr &kernel, const abi::Footprint &draft, Sample sample, std::int64_t start,
        Size size, std::optional<std::uint32_t> onlyAlong = std::nullopt) {
    for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d) {
      abi::Axis axis =
          kernel.kernel.knownAxes[d].value_or(abi::Axis{start, size == Size::Many ? 300 : 2});
      axis.count = std::clamp<std::int64_t>(axis.count, 1, size == Size::Pair ? 2 : INT64_MAX);
      if (onlyAlong.value_or(d) != d)
        axis.count = 1;
      space.push_back(axis);
    }
    std::int64_t value = sample.first;
    const auto set = [&](const Term &term, std::int64_t wanted) {
      if (term.kind != Term::Kind::Input)
        return;
      inputs.resize(std::max<std::size_t>(inputs.size(), term.value + 1));
      inputs[term.value] = std::clamp(wanted, minIntN(term.bits), maxIntN(term.bits));
    };
    for (const Term &term : draft.terms) {
      set(term, value);
      if (term.kind == Term::Kind::Input)
        value += sample.step * (sample.isUneven ? 1 + (value % 251) : 1);
      if (term.kind == Term::Kind::Listed)
        for (const auto &[operand, wanted] : {std::pair(term.a, 0), {term.b, 3}, {term.c, 1}})
          set(draft.terms[operand], wanted);
    }
    facts = {space, inputs};
    solver.emplace(draft, facts);
  }

  solver::Facts facts;
  std::optional<solver::Solver> solver;

private:
  std::vector<abi::Axis> space;
  std::vector<std::int64_t> inputs;
};

class Judge {
public:
  Judge(KernelIr &judged, const Footprint &taken)
      : kernel(judged), footprint(taken), draft(taken.draft()) {}

  Doubts run() {
    for (const abi::Phase &each : draft.phases) {
      phase = &each;
      judge(each.accesses);
    }
    phase = nullptr;
    judge(to_vector(seq<std::uint32_t>(draft.accesses.size())));
    return std::move(doubts);
  }

private:
  void judge(ArrayRef<std::uint32_t> accesses) {
    std::map<AreaId, std::vector<std::size_t>> byArea;
    for (const std::uint32_t number : accesses)
      byArea[draft.accesses[number].object].push_back(number);
    for (const auto &[area, all] : byArea) {
      if (none_of(all, [&](std::size_t k) { return draft.accesses[k].writes; }))
        continue;
      if (draft.accesses[all.front()].isToRow)
        judgeRows(area, all);
      else
        judge(area, all);
    }
  }

  void judge(AreaId area, ArrayRef<std::size_t> all) {
    const auto certain =
        filter_to_vector(all, [&](std::size_t k) { return draft.accesses[k].isCertain; });
    std::optional<Finding> finding = trial(samples.front(), 0, Size::Pair)
                                         .solver->glanceForRace({all.data(), all.size()}, phase);
    if (!finding || finding->kind != Finding::Kind::TooManyForms)
      finding = findCertainRace(all);
    if (finding && finding->kind == Finding::Kind::Race && solver::isDoubtful(*finding, draft) &&
        !certain.empty())
      finding = findCertainRace(certain).value_or(*finding);
    // The values of a list of items are guessed, which does not matter to accesses that ignore
    // them.
    if (finding && finding->kind == Finding::Kind::Race &&
        none_of(finding->accesses, [&](std::size_t k) {
          return has(&Terms::Traits::hasItem, k) || has(&Terms::Traits::hasData, k);
        }))
      finding->isGuess = false;
    if (!finding && any_of(all, [&](std::size_t k) { return isAtLarge(k); }))
      finding = findUnprovable(all);
    if (finding && (kernel.team.items != 0 || !solver::isDoubtful(*finding, draft)))
      return report(*finding);
    if (finding)
      reportLater([&] { report(*finding); });
    const bool isUsual = finding || (kernel.team.items == 0 && isBeyondSamples(all));
    // Samples say little of a formula that has both data and parameters in it.
    const auto isUnforeseeable = [&](std::size_t k) {
      const abi::Access &formula = draft.accesses[k];
      return formula.role == abi::Access::Role::Ordinary && !formula.isAtomic &&
             formula.constant == 0 && footprint.dependsOnData(formula) &&
             has(&Terms::Traits::hasInput, k);
    };
    if (isUsual || any_of(all, isUnforeseeable))
      doubts.areas.insert(area);
    doubts.areUsual |= isUsual;
  }

  /// Only a launch knows where the rows lie.
  void judgeRows(AreaId area, ArrayRef<std::size_t> all) {
    const auto holdsForAll = [&](auto test) {
      return all_of(all, [&](std::size_t k) { return test(draft.accesses[k]); });
    };
    if (phase || holdsForAll(std::mem_fn(&abi::Access::isAtomic)) ||
        holdsForAll(
            [](const abi::Access &each) { return each.role == abi::Access::Role::Vouched; }))
      return;
    const Reach &write =
        footprint.reaches[*find_if(all, [&](std::size_t k) { return draft.accesses[k].writes; })];
    doubts.areas.insert(area);
    doubts.areUsual = true;
    reportLater([&] {
      kernel.refuse(*write.access.instruction,
                    "cannot prove that items do not race on '" + footprint.nameOf(write) +
                        "'; keep the rows in one array, and index it through a gpuc::view");
    });
  }

  void reportLater(function_ref<void()> add) {
    std::swap(kernel.errors, doubts.errors);
    add();
    std::swap(kernel.errors, doubts.errors);
  }

  /// Returns true if a sample launch shows a race that only data or hard arithmetic decides.
  bool isBeyondSamples(ArrayRef<std::size_t> all) {

    if (all_of(all, [&](std::size_t k) {
          return draft.accesses[k].isCertain && !has(&Terms::Traits::hasData, k) &&
                 !has(&Terms::Traits::isIntricate, k);
        }))
      return false;
    return any_of(std::array{samples[0], samples[1], samples[3], zeros}, [&](Sample sample) {
      const std::optional<Finding> finding =
          trial(sample, 0, Size::Many).solver->glanceForRace({all.data(), all.size()});
      return finding && solver::isDoubtful(*finding, draft);
    });
  }

  Trial &trial(Sample sample, std::int64_t start, Size size) {
    return trials.try_emplace({sample, start, size}, kernel, draft, sample, start, size)
        .first->second;
  }

  std::optional<Finding> find(Finding::Kind kind, Trial &launch, ArrayRef<std::size_t> accesses) {
    std::optional<Finding> finding =
        launch.solver->glanceForRace({accesses.data(), accesses.size()}, phase);
    return finding && finding->kind == kind ? finding : std::nullopt;
  }

  [[nodiscard]] bool has(bool Terms::Traits::*trait, std::size_t access) const {
    const abi::Access &formula = draft.accesses[access];
    return any_of(std::array{formula.offset, formula.bytes, formula.guard},
                  [&](TermId term) { return footprint.terms.traitsOf(term).*trait; });
  }

  std::optional<Finding> findCertainRace(ArrayRef<std::size_t> all) {
    // Every team has scratch of its own, so a guard against the end of the data excuses no race.
    const bool isScratch = draft.accesses[all.front()].role == abi::Access::Role::Scratch;
    const std::int64_t elsewhere = isScratch ? 0 : 64;
    for (const Size size : {Size::Whole, Size::Pair}) {
      const bool isWhole = size == Size::Whole;
      const auto accesses = filter_to_vector(all, [&](std::size_t k) {
        return !footprint.dependsOnData(draft.accesses[k]) &&
               !footprint.terms.traitsOf(draft.accesses[k].bytes).hasInput &&
               (isScratch && !isWhole
                    ? !footprint.terms.traitsOf(draft.accesses[k].offset).dependsOnLaunch
                    : !has(isWhole ? &Terms::Traits::hasInput : &Terms::Traits::dependsOnLaunch,
                           k));
      });
      const auto races = [&](Sample sample, std::int64_t start) {
        return find(Finding::Kind::Race, trial(sample, start, size), accesses);
      };
      std::optional<Finding> finding = races(samples.front(), 0);
      // A parameter that shifts a guard is often 0, and one that is a size then stops the write.
      const auto isSafeAtZero = [&] {
        return isScratch && !races(zeros, 0) &&
               !trial(zeros, 0, size).solver->staysWithin(draft.accesses[finding->accesses[0]], {});
      };
      const auto racesAlong = [&](std::uint32_t dimension) {
        Trial thin(kernel, draft, samples.front(), 0, size, dimension);
        return find(Finding::Kind::Race, thin, accesses).has_value();
      };
      if (finding && kernel.item->hasFnAttribute(abi::thinSpaceAttribute) &&
          !all_of(seq(kernel.kernel.rank), racesAlong))
        continue;
      if (finding && races(samples.front(), elsewhere) && !isSafeAtZero() &&
          (isWhole || (races(farApart, 0) &&
                       all_of(samples, [&](Sample each) { return races(each, 0).has_value(); }))))
        return finding;
    }
    return std::nullopt;
  }

  /// Whether data decides an address, and no choice of parameters can keep the items apart.
  bool isAtLarge(std::size_t access) {
    constexpr std::int64_t far = std::int64_t{1} << 28;
    const abi::Access &formula = draft.accesses[access];
    const Terms::Traits &offset = footprint.terms.traitsOf(formula.offset);
    return (offset.hasUnknown || footprint.terms.traitsOf(formula.bytes).hasUnknown) &&
           (!offset.hasItem || !has(&Terms::Traits::hasInput, access) ||
            !trial(samples[1], 0, Size::Pair).solver->staysWithin(formula, {-far, far}));
  }

  std::optional<Finding> findUnprovable(ArrayRef<std::size_t> all) {
    std::optional<Finding> finding;
    for (const Sample sample : reverse(samples)) {
      finding = find(Finding::Kind::Unproved, trial(sample, 0, Size::Pair), all);
      if (!finding)
        finding = find(Finding::Kind::Unproved, trial(sample, 1, Size::Pair), all);
      if (!finding || none_of(finding->accesses, [&](std::size_t k) { return isAtLarge(k); }))
        return std::nullopt;
    }
    return finding;
  }

  void report(Finding finding) {
    // Which element it is depends on values that are only samples.
    finding.knowsElement = none_of(finding.accesses, [&](std::size_t k) {
      return footprint.terms.traitsOf(draft.accesses[k].offset).hasInput;
    });
    const solver::Explanation words = explain(finding, draft, {});
    std::vector<abi::Note> notes;
    for (const auto &[access, deed] : zip(finding.accesses, words.accesses))
      if (!deed.empty())
        notes.push_back(
            {kernel.locate(*footprint.reaches[access].access.instruction), deed + " here"});
    notes.push_back({notes.front().location, words.fix});
    // Only luck keeps items apart that write to one place on a condition.
    const abi::Access &write = draft.accesses[finding.accesses[0]];
    const Terms::Traits &place = footprint.terms.traitsOf(write.offset);
    const bool isRace = finding.kind == Finding::Kind::Race &&
                        (!solver::isDoubtful(finding, draft) ||
                         !(place.hasItem || place.hasUnknown || place.hasData));
    kernel.refuse(*footprint.reaches[finding.accesses[0]].access.instruction, words.summary,
                  std::move(notes),
                  isRace ? abi::Diagnostic::Cause::Race : abi::Diagnostic::Cause::Limit);
  }

  KernelIr &kernel;
  const Footprint &footprint;
  abi::Footprint draft;
  /// The one whose items are being judged; null for the items of the space.
  const abi::Phase *phase = nullptr;
  std::map<std::tuple<Sample, std::int64_t, Size>, Trial> trials;
  Doubts doubts;
};

} // namespace

Doubts refuseRaces(KernelIr &kernel, const PointsTo &pointsTo, const Footprint &footprint) {
  if (any_of(kernel.kernel.knownAxes, [](const auto &axis) { return axis && axis->count <= 0; }))
    return {};
  Doubts doubts = Judge(kernel, footprint).run();
  // Raw pointers are often slices of one pool, and the rows of a table may lie anywhere.
  const auto isPooled = [&](const Reach &reach) {
    return pointsTo.areas[reach.formula.object].isAllocation();
  };
  const auto mayBeShared = [&](const Reach &reach) {
    return pointsTo.areas[reach.formula.object].kind == Area::Kind::Buffer &&
           reach.formula.role == abi::Access::Role::Ordinary;
  };
  const auto isGather = [&](const Reach &reach) {
    return mayBeShared(reach) && footprint.dependsOnData(reach.formula) &&
           !pointsTo.areas[reach.formula.object].pointer.type->isOwned;
  };
  const auto writes = [&](const Reach &reach) {
    return reach.formula.writes && mayBeShared(reach);
  };
  const std::vector<Reach> &all = footprint.reaches;
  if (!doubts.areas.empty() ||
      (any_of(all, isPooled) && any_of(all, isGather) && any_of(all, writes)))
    for (const Reach &reach : all)
      if (mayBeShared(reach) && !doubts.areas.contains(reach.formula.object))
        doubts.ifShared.insert(reach.formula.object);
  // Until its index data has passed, a launch runs the general variant, whose sums are in order.
  const bool mayReorder = any_of(kernel.instructions(), [](const Instruction *each) {
    return isInNestedReduction(*each) || (isa<FPMathOperator>(each) && each->hasAllowReassoc());
  });
  for (const Reach &reach : all)
    if (kernel.target.isGpu && kernel.safety.checksBounds && isPooled(reach) && isGather(reach) &&
        !reach.formula.isToRow &&
        !(mayReorder && footprint.terms.traitsOf(reach.formula.offset).depth != 0))
      doubts.gathers.insert(reach.access.pointer);
  return doubts;
}

void chooseChecks(const KernelIr &kernel, Footprint &footprint) {
  // An index that a parameter confines stays below this. One that only its type confines, such as
  // a byte, does not: its table may well be shorter.
  constexpr Sample small{64, 0};
  constexpr std::int64_t fewElements = 200;
  const abi::Footprint draft = footprint.draft();
  Trial launch(kernel, draft, small, 0, Size::Pair);
  const auto isPlain = [&](TermId term) { return footprint.terms.isPlain(term); };
  const auto isConfined = [&](abi::Access formula) {
    // A condition that the sample does not meet, such as an option's, would prove anything.
    if (launch.solver->staysWithin(formula, {}))
      formula.guard = Terms::one;
    const bool isBuffer = formula.end == abi::Access::endOfObject;
    return launch.solver->staysWithin(
        formula, {formula.begin, isBuffer ? fewElements * formula.unit : formula.end});
  };
  const auto checkOf = [&](const Reach &reach) {
    const abi::Access &formula = reach.formula;
    if (reach.isExact)
      return Check::AtLaunch;
    if (formula.check == Check::InKernel || reach.isTrusted || formula.isToRow ||
        formula.role == abi::Access::Role::Owned ||
        reach.access.instruction->getFunction() != kernel.item ||
        (footprint.dependsOnData(formula) && !isConfined(formula)))
      return Check::InKernel;
    return formula.isCertain &&
                   all_of(std::array{formula.offset, formula.bytes, formula.guard}, isPlain)
               ? Check::AtLaunch
               : Check::Fallback;
  };
  // One check serves all the areas that an access may go to.
  std::map<const Use *, Check> checks;
  for (const Reach &reach : footprint.reaches)
    checks[reach.access.pointer] = std::max(checks[reach.access.pointer], checkOf(reach));
  for (Reach &reach : footprint.reaches)
    reach.formula.check = checks[reach.access.pointer];
}

} // namespace gpuc::codegen
