// The questions about one item. races.cpp has those about two.
#include "solver/solver.h"

namespace gpuc::solver {

using namespace abi;

namespace {

/// Past this, the fallback checks run.
constexpr std::int64_t effortForBounds = 2'000'000;

} // namespace

Solver::Solver(const Footprint &solved, const Facts &given)
    : footprint(solved), facts(given), item(solved, given.inputs, given.space, logic) {}

Wide Solver::lengthOfScratch(std::size_t number) {
  return logic.rangeOf(item.value(footprint.scratch[number].count)).hi;
}

double Solver::estimateSteps(std::uint32_t depth) {
  // Beyond that, only the counter's type confines it.
  constexpr Wide longest = Wide{1} << 30;
  constexpr double guess = 32;
  std::map<std::int64_t, double> levels;
  for (abi::TermId id = 0; depth != 0 && id < footprint.terms.size(); ++id) {
    if (const abi::Term &term = footprint.terms[id]; term.kind == abi::Term::Kind::Counter) {
      const Wide last = logic.rangeOf(item.value(id)).hi;
      levels[term.value] =
          std::max(levels[term.value], last < longest ? static_cast<double>(last + 1) : guess);
    }
  }
  double steps = levels.size() < depth ? guess : 1;
  for (const auto &[level, count] : levels)
    steps *= count;
  return steps;
}

ByteRange Solver::limitsOf(const Access &access) {
  if (access.end != Access::endOfObject)
    return {access.begin, access.end};
  if (access.role != Access::Role::Scratch)
    return {access.begin - facts.objects[access.object].before, facts.objects[access.object].bytes};
  const std::int64_t unit = footprint.scratch[access.object].unit;
  const Wide length = std::clamp<Wide>(lengthOfScratch(access.object), 0, INT64_MAX / 2 / unit);
  return {access.begin, static_cast<std::int64_t>(length) * unit};
}

FormulaId Solver::leaves(const Access &access, ByteRange limits) {
  const Linear &offset = item.value(access.offset);
  const Linear &bytes = item.value(access.bytes);
  const FormulaId isBefore = logic.atMost(offset, Wide{limits.begin} - 1);
  FormulaId question =
      logic.either(isBefore, logic.atLeast(offset.add(bytes), Wide{limits.end} + 1));
  if (question == Logic::never)
    return question;
  question = logic.both(question, logic.mention(offset));
  question = logic.both(question, logic.atLeast(bytes, 1));
  return logic.both(question, item.holds(access.guard));
}

bool Solver::staysWithin(const Access &access, ByteRange limits) {
  Effort effort{effortForBounds / 16};
  return !logic.solve(leaves(access, limits), effort) && !effort.isSpent();
}

std::vector<std::int64_t> Solver::nameOf(Item &which, const Logic::Solution &solution) {
  const Linear *listed = which.listedValue();
  std::vector<std::int64_t> indices;
  for (const Linear &index : listed ? std::span(listed, 1) : which.indices())
    indices.push_back(static_cast<std::int64_t>(logic.valueOf(index, solution)));
  return indices;
}

Solver::Attempt Solver::tryToRefute(FormulaId question, bool isFallback, Effort &forFallbacks) {
  Effort own{10 * effortForBounds};
  Effort &effort = isFallback ? forFallbacks : own;
  effort.left += effortForBounds / 64;
  std::optional<Logic::Solution> solution = logic.solve(question, effort);
  return {!solution && !effort.isSpent(),
          solution && !solution->isLoose ? std::move(solution) : std::nullopt};
}

Solver::Bounds Solver::checkBounds() {
  Bounds bounds;
  Effort forFallbacks{effortForBounds};
  for (std::size_t k = 0; k < footprint.accesses.size(); ++k) {
    const Access &access = footprint.accesses[k];
    const bool isFallback = access.check == Access::Check::Fallback;
    if (access.check == Access::Check::InKernel ||
        (isFallback && forFallbacks.isSpent() && !bounds.areProved)) {
      bounds.needsInspector |= access.isVerified;
      continue;
    }
    const ByteRange limits = limitsOf(access);
    const auto [isRefuted, solution] =
        tryToRefute(leaves(access, limits), isFallback, forFallbacks);
    if (isRefuted)
      continue;
    const bool isCertain = solution && access.isCertain;
    if (access.isVerified)
      bounds.needsInspector = true;
    else
      bounds.areProved = false;
    if (isFallback && !isCertain)
      continue;
    Finding &finding = bounds.violation.emplace(Finding{Finding::Kind::MayBeOutOfBounds, {k}});
    if (!isCertain)
      break;
    finding.bits = item.overflowIn(*solution);
    finding.kind = finding.bits != 0 ? Finding::Kind::Overflow : Finding::Kind::OutOfBounds;
    finding.items[0] = nameOf(item, *solution);
    finding.end = limits.end;
    const Wide offset = logic.valueOf(item.value(access.offset), *solution);
    const Wide first = offset < limits.begin ? offset : std::max<Wide>(offset, limits.end);
    finding.offset =
        static_cast<std::int64_t>(std::clamp<Wide>(first, INT64_MIN / 2, INT64_MAX / 2));
    break;
  }
  return bounds;
}

Solver::Bounds Solver::checkRequirements() {
  Bounds bounds;
  Effort forFallbacks{effortForBounds};
  for (std::size_t k = 0; k < footprint.requirements.size(); ++k) {
    const Requirement &each = footprint.requirements[k];
    const bool isFallback = each.check != Access::Check::AtLaunch;
    FormulaId question = item.holds(each.broken);
    if (question == Logic::never || (isFallback && forFallbacks.isSpent() && !bounds.areProved))
      continue;
    for (const TermId shown : {each.first, each.second})
      question = logic.both(question, logic.mention(item.value(shown)));
    const auto [isRefuted, solution] = tryToRefute(question, isFallback, forFallbacks);
    if (isRefuted)
      continue;
    bounds.areProved = false;
    const bool isCertain = solution && each.isCertain;
    if (isFallback && !isCertain)
      continue;
    Finding &finding = bounds.violation.emplace(Finding{Finding::Kind::MayBeBroken, {k}});
    if (isCertain) {
      finding.kind = Finding::Kind::Broken;
      finding.items[0] = nameOf(item, *solution);
      finding.offset = static_cast<std::int64_t>(logic.valueOf(item.value(each.first), *solution));
      finding.end = static_cast<std::int64_t>(logic.valueOf(item.value(each.second), *solution));
    }
    break;
  }
  return bounds;
}

bool Solver::neverHolds(TermId condition, Effort &budget) {
  const FormulaId question = item.holds(condition);
  if (question == Logic::never)
    return true;
  const std::int64_t share = std::min(budget.left, effortForBounds / 4);
  Effort effort{share};
  const bool isProved = share > 0 && !logic.solve(question, effort) && !effort.isSpent();
  budget.left -= share - effort.left;
  return isProved;
}

/// A bound below `form` wherever the condition holds, clamped to `range`.
Wide Solver::leastOf(const Linear &form, FormulaId condition, Interval range) {
  Effort effort{effortForBounds / 16};
  // The answer mostly lies at the start or just after it, so the steps grow before they halve.
  for (Wide step = 1; range.lo < range.hi; step *= 16) {
    const Wide guess = range.lo + std::min(step - 1, (range.hi - range.lo - 1) / 2);
    const bool isReached =
        logic.solve(logic.both(logic.atMost(form, guess), condition), effort).has_value();
    if (effort.isSpent())
      break;
    if (isReached)
      range.hi = guess;
    else
      range.lo = guess + 1;
    step = std::min(step, range.hi - range.lo + 1);
  }
  return range.lo;
}

ByteRange Solver::reach(const Access &access, bool isExact) {
  const FormulaId guard = item.holds(access.guard);
  if (guard == Logic::never)
    return {};
  const Wide start = -facts.objects[access.object].before;
  const Wide size = facts.objects[access.object].bytes;
  const Linear &begin = item.value(access.offset);
  const Linear end = begin.add(item.value(access.bytes));
  // Beyond this, an address can wrap back into the buffer.
  if (!Interval{size - (Wide{1} << 64), start + (Wide{1} << 64) - 1}.contains(logic.rangeOf(begin)))
    return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(size)};

  Wide first = std::clamp<Wide>(logic.rangeOf(begin).lo, start, size);
  Wide last = std::clamp<Wide>(logic.rangeOf(end).hi, first, size);
  const bool isPlain = guard == Logic::always &&
                       (begin.isConstant() || begin.parts.back().variable < facts.space.size());
  if (isExact && !isPlain) {
    first = leastOf(begin, guard, {first, last});
    last = -leastOf(end.scaled(-1), guard, {-last, -first});
  }
  return {static_cast<std::int64_t>(first), static_cast<std::int64_t>(last)};
}

/// Null unless it is linear in the indices, which are the first variables, and in those of a team's
/// items.
const Linear *Solver::startOf(const Run &run) {
  const Linear &start = item.value(run.starts.front());
  const auto isIndex = [&](Linear::Part part) {
    const Linear alone{0, {{part.variable, 1}}};
    return part.variable < facts.space.size() ||
           std::ranges::any_of(
               footprint.phases,
               [&](const Phase &phase) {
                 return std::ranges::any_of(phase.members,
                                            [&](TermId each) { return item.value(each) == alone; });
               });
  };
  const bool isLinear =
      std::ranges::all_of(start.parts, isIndex) &&
      std::ranges::all_of(run.starts, [&](TermId each) { return item.value(each) == start; });
  return isLinear ? &start : nullptr;
}

ByteRange Solver::filled(const Run &run) {
  constexpr Interval addresses{-(Wide{1} << 60), Wide{1} << 60};
  const Linear *start = startOf(run);
  if (!start || !addresses.contains(logic.rangeOf(*start)))
    return {};

  // From the shortest step up, each must start within what the shorter ones have filled.
  std::vector<Linear::Part> steps = start->parts;
  std::ranges::sort(steps, {}, [](Linear::Part part) { return magnitude(part.factor); });
  Wide bytes = run.bytes;
  for (const auto &[variable, step] : steps) {
    const Interval range = logic.variables[variable].range;
    if (magnitude(step) > bytes && range.hi > range.lo)
      return {};
    bytes += magnitude(step) * (range.hi - range.lo);
  }
  const Wide begin = logic.rangeOf(*start).lo;
  return {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(begin + bytes)};
}

std::optional<Stepping> Solver::steppingOf(std::uint32_t object) {
  // With these limits, no address wraps.
  constexpr Interval offsets{-(Wide{1} << 56), Wide{1} << 56};
  constexpr Wide longestStride = Wide{1} << 40;
  std::optional<Stepping> all;
  for (const Access &access : footprint.accesses) {
    if (access.object != object || access.role == Access::Role::Subscript ||
        item.holds(access.guard) == Logic::never)
      continue;
    const Linear &offset = item.value(access.offset);
    Stepping own;
    Linear rest{offset.constant};
    for (const Linear::Part part : offset.parts) {
      if (magnitude(part.factor) > longestStride)
        return std::nullopt;
      if (part.variable < facts.space.size())
        own.strides[part.variable] = static_cast<std::int64_t>(part.factor);
      else
        rest.parts.push_back(part);
    }
    const Interval bytes{logic.rangeOf(rest).lo,
                         logic.rangeOf(rest.add(item.value(access.bytes))).hi};
    if (!offsets.contains(bytes) || !offsets.contains(logic.rangeOf(offset)) ||
        (all && all->strides != own.strides))
      return std::nullopt;
    own.bytes = {static_cast<std::int64_t>(bytes.lo), static_cast<std::int64_t>(bytes.hi)};
    if (all)
      own.bytes = {std::min(own.bytes.begin, all->bytes.begin),
                   std::max(own.bytes.end, all->bytes.end)};
    all = own;
  }
  return all;
}

bool Solver::isDense(const Run &run, std::int64_t alignment) {
  const Linear *start = startOf(run);
  return start && start->parts.size() == 1 && start->parts.front().factor == run.bytes &&
         start->constant % alignment == 0;
}

} // namespace gpuc::solver
