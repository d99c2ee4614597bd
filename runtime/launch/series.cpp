#include "runtime/launch/series.h"

#include <gpuc/error.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace gpuc::runtime {
namespace {

using abi::Axis;
using abi::Term;
using abi::TermId;
using Kind = Term::Kind;

/// With numbers below this, no series overflows, and no space in one outgrows the fast variant.
constexpr std::int64_t largestIndex = std::int64_t{1} << 30;
constexpr std::int64_t largestInput = std::int64_t{1} << 48;
constexpr std::size_t mostSeries = 32;

/// The solver takes the limits of a list of indices, and the sizes of scratch, for constants.
bool allowsSeries(const abi::Footprint &footprint) {
  return footprint.teamItems == 0 &&
         std::ranges::find(footprint.terms, Kind::Listed, &Term::kind) == footprint.terms.end();
}

std::vector<Axis> spaceIn(std::span<const std::int64_t> key, const abi::Descriptor &kernel) {
  std::vector<Axis> space;
  for (std::size_t d = 0, at = kernel.footprint.inputs.size(); d < kernel.rank; ++d, at += 2)
    space.push_back({key[at], key[at + 1]});
  return space;
}

/// A kernel whose one launch may do whatever any launch of a series does.
class Generalised {
public:
  Generalised(const abi::Descriptor &kernel, const Progression &launches)
      : descriptor(kernel), keys(launches), footprint(descriptor.footprint) {
    const std::size_t ownTerms = footprint.terms.size();
    const auto bits = static_cast<std::uint8_t>(std::countr_zero<std::uint64_t>(keys.length));
    turn = add(Kind::Add, add({.kind = Kind::Uniform, .bits = bits}), constant(keys.length / 2));
    // The solver follows operands wherever they lie, so the terms keep their numbers.
    for (std::size_t k = 0; k < ownTerms; ++k) {
      if (const Term input = footprint.terms[k];
          input.kind == Kind::Input && keys.step[input.value] != 0) {
        const TermId value = changing(input.value);
        footprint.terms[k] = footprint.terms[value];
      }
    }
  }

  /// False if one of the spaces is empty or huge.
  bool uniteSpaces() {
    space = spaceIn(keys.first, descriptor);
    const std::vector<Axis> last = spaceIn(keys.at(keys.length - 1), descriptor);
    for (std::uint32_t d = 0; d < space.size(); ++d) {
      if (space[d] == last[d])
        continue;
      const std::int64_t lower = std::min(space[d].lower, last[d].lower);
      const std::int64_t upper =
          std::max(space[d].lower + space[d].count, last[d].lower + last[d].count);
      if (last[d].count < 1 || lower < -largestIndex / 2 || upper > largestIndex / 2)
        return false;
      space[d] = {lower, upper - lower};
      confineItems(d);
    }
    return true;
  }

  /// Whether each dense run starts at a linear form of the indices and the turn. If the first two
  /// launches have theirs aligned, all have then.
  [[nodiscard]] bool hasLinearRuns(const solver::Facts &facts) const {
    solver::Logic logic;
    solver::Item item(footprint, facts.inputs, facts.space, logic);
    const solver::VariableId own = item.value(turn).parts.front().variable;
    const auto isKnown = [&](solver::Linear::Part part) {
      return part.variable < space.size() || part.variable == own;
    };
    for (const abi::Run &run : footprint.denseRuns)
      for (const TermId start : run.starts)
        if (!std::ranges::all_of(item.value(start).parts, isKnown))
          return false;
    return true;
  }

  abi::Descriptor descriptor;
  std::vector<Axis> space;

private:
  TermId add(Term term) {
    footprint.terms.push_back(term);
    return footprint.terms.size() - 1;
  }
  TermId add(Kind kind, TermId a, TermId b = 0) { return add({.kind = kind, .a = a, .b = b}); }
  TermId constant(std::int64_t value) { return add({.value = value}); }
  TermId changing(std::size_t position) {
    const TermId advance = add(Kind::Multiply, constant(keys.step[position]), turn);
    return add(Kind::Add, constant(keys.first[position]), advance);
  }

  /// Lets only those items of the united space run that the turn's own space has.
  void confineItems(std::uint32_t dimension) {
    const std::size_t position = footprint.inputs.size() + std::size_t{2} * dimension;
    const TermId index = add({.kind = Kind::Index, .value = dimension});
    const TermId lower = changing(position);
    const TermId upper = add(Kind::Add, lower, changing(position + 1));
    const TermId hasBegun = add(Kind::Not, add(Kind::Less, index, lower));
    const TermId exists = add(Kind::And, hasBegun, add(Kind::Less, index, upper));
    for (abi::Access &access : footprint.accesses)
      access.guard = add(Kind::And, access.guard, exists);
    for (abi::Requirement &requirement : footprint.requirements)
      requirement.broken = add(Kind::And, requirement.broken, exists);
    footprint.covers.clear();
  }

  const Progression &keys;
  abi::Footprint &footprint;
  TermId turn = 0;
};

/// It gives up early on a hard question, which the single launches may never raise.
bool isSafe(const abi::Footprint &footprint, const solver::Facts &facts) {
  solver::Solver solver(footprint, facts);
  std::vector<std::size_t> all(footprint.accesses.size());
  std::iota(all.begin(), all.end(), 0);
  return solver.checkRequirements().areProved && solver.checkBounds().areProved &&
         !solver.glanceForRace(all);
}

std::optional<Verdict> judgeAll(const abi::Descriptor &kernel, const Progression &keys,
                                const Arrangement &arrangement, bool needsAlignment) {
  const auto factsOf = [&](std::span<const std::int64_t> key, std::span<const Axis> space) {
    return solver::Facts{space, key.first(kernel.footprint.inputs.size()), arrangement.objects,
                         arrangement.values};
  };
  const auto isAligned = [&](std::int64_t turn) {
    const std::vector<std::int64_t> key = keys.at(turn);
    return solve(kernel, factsOf(key, spaceIn(key, kernel)), arrangement).areRunsAligned;
  };
  Generalised all(kernel, keys);
  if (!all.uniteSpaces())
    return std::nullopt;
  const solver::Facts facts = factsOf(keys.first, all.space);
  if (!isSafe(all.descriptor.footprint, facts))
    return std::nullopt;
  try {
    Verdict verdict = solve(all.descriptor, facts, arrangement);
    if (!kernel.footprint.denseRuns.empty())
      verdict.areRunsAligned = all.hasLinearRuns(facts) && isAligned(0) && isAligned(1);
    // A slower variant may cost far more than the solver does.
    if ((verdict.areRunsAligned || !needsAlignment) && !verdict.needsInspector())
      return verdict;
  } catch (const error &) { // NOLINT(bugprone-empty-catch): each launch gets its own verdict.
  }
  return std::nullopt;
}

} // namespace

const Series *SeriesFinder::find(std::span<const std::int64_t> key) const {
  for (std::size_t k = known.size(); k-- > 0;)
    if (known[k].keys.first.size() == key.size() && known[k].keys.contains(key))
      return &known[k];
  return nullptr;
}

/// Only the first `changeable` integers may differ from those of the last key.
bool SeriesFinder::continuesStreak(const std::vector<std::int64_t> &key, std::size_t changeable) {
  std::vector<std::int64_t> taken(key.size());
  bool isStep = key.size() == lastKey.size() && key != lastKey;
  for (std::size_t k = 0; isStep && k < key.size(); ++k) {
    const auto isModest = [](std::int64_t value) {
      return -largestInput < value && value < largestInput;
    };
    if (key[k] == lastKey[k])
      continue;
    isStep = k < changeable && isModest(key[k]) && isModest(lastKey[k]);
    taken[k] = isStep ? key[k] - lastKey[k] : 0;
  }
  streak = !isStep ? 0 : taken == step ? streak + 1 : 1;
  step = std::move(taken);
  lastKey = key;
  return streak > 1;
}

void SeriesFinder::note(const abi::Descriptor &descriptor, const std::vector<std::int64_t> &key,
                        const Arrangement &arrangement, const Verdict &verdict) {
  if (!verdict.areBoundsProved || verdict.needsInspector() || find(key))
    return;
  const std::size_t changeable =
      descriptor.footprint.inputs.size() + std::size_t{2} * descriptor.rank;
  const bool continues = continuesStreak(key, changeable);
  needsAlignment = verdict.areRunsAligned || (continues && needsAlignment);
  if (streak < patience || !allowsSeries(descriptor.footprint))
    return;

  // The end of the loop is unknown, and beyond it lie accesses out of bounds.
  for (std::int64_t length = nextLength; length >= shortest; length /= growth) {
    Progression keys{key, step, length};
    if (std::optional<Verdict> all = judgeAll(descriptor, keys, arrangement, needsAlignment)) {
      if (known.size() == mostSeries)
        known.erase(known.begin());
      lastKey = keys.at(length - 1);
      known.push_back({std::move(keys), std::move(*all)});
      nextLength = std::min(length * growth, longest);
      patience = shortest / 2;
      return;
    }
  }
  nextLength = shortest;
  streak = 0;
  patience *= 2;
}

std::vector<std::int64_t> Progression::at(std::int64_t t) const {
  std::vector<std::int64_t> list = first;
  for (std::size_t k = 0; k < step.size(); ++k)
    list[k] += t * step[k];
  return list;
}

bool Progression::contains(std::span<const std::int64_t> list) const {
  if (length == 1)
    return std::ranges::mismatch(list, first).in1 == list.end();
  const std::size_t leader =
      std::ranges::find_if(step, [](std::int64_t each) { return each != 0; }) - step.begin();
  const auto [lowest, highest] =
      std::minmax({first[leader], first[leader] + (length - 1) * step[leader]});
  if (list[leader] < lowest || list[leader] > highest)
    return false;
  const std::int64_t t = (list[leader] - first[leader]) / step[leader];
  for (std::size_t k = 0; k < list.size(); ++k)
    if (list[k] != first[k] + t * step[k])
      return false;
  return true;
}

} // namespace gpuc::runtime
