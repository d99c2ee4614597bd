// Safety rule 2: whether two items can touch one byte, of which one writes it.
//
// Accesses whose addresses differ only by constants form a *family*. Two families are first asked
// about as wholes, each taken to touch all the bytes from its first access to its last. Only where
// that shows a race are they halved, down to single accesses, for which the answer is exact.
//
// A kernel of teams is asked about once with teams as its items, and then once for each phase.
#include "solver/solver.h"

#include <numeric>
#include <set>

namespace gpuc::solver {

using namespace abi;

namespace {

using Role = Access::Role;

/// About a second.
constexpr std::int64_t effortForKernel = 200'000'000;
constexpr std::int64_t effortForAccess = 100'000;

struct Member {
  /// From the family's form, which has no constant.
  Wide begin = 0;
  Wide end = 0;
  TermId guard = 0;
  std::size_t access = 0;

  auto operator<=>(const Member &) const = default;
};

struct Family {
  const Access *model = nullptr;
  Linear form;
  Interval range;
  std::vector<Member> members;
};

/// Neighbouring members of a family.
struct Slice {
  const Family *family = nullptr;
  std::span<const Member> members;

  [[nodiscard]] bool isSingle() const { return members.size() == 1; }
  [[nodiscard]] Wide begin() const { return members.front().begin; }
  [[nodiscard]] Wide end() const { return std::ranges::max(members, {}, &Member::end).end; }
  [[nodiscard]] std::array<Slice, 2> halves() const {
    const std::size_t half = members.size() / 2;
    return {{{family, members.first(half)}, {family, members.subspan(half)}}};
  }
};

/// A region's part is a team's as a whole, and its items can race within it.
bool mayConflict(const Access &a, const Access &b, bool isInPhase) {
  if ((!a.writes && !b.writes) ||
      (a.constant != 0 && a.constant == b.constant && a.object == b.object))
    return false;
  // Any other update of a counter could make it give out a slot twice.
  if (a.role == Role::Counted || b.role == Role::Counted)
    return a.object != b.object || (a.role != b.role && !(a.isAtomic && b.isAtomic));
  if (a.isAtomic && b.isAtomic)
    return false;
  if (isInPhase)
    return a.role != Role::Subscript && b.role != Role::Subscript &&
           (a.role != Role::Vouched || b.role != Role::Vouched);
  if (a.role == Role::Subscript || b.role == Role::Subscript)
    return a.role == b.role && a.object == b.object;
  return a.role != b.role || a.role == Role::Ordinary ||
         (a.role == Role::Owned && a.object != b.object);
}

FormulaId overlap(Logic &logic, const Linear &a, const Linear &aBytes, const Linear &b,
                  const Linear &bBytes) {
  const Linear distance = b.add(a, -1);
  const FormulaId startsBeforeEnd = logic.atMost(distance.add(aBytes, -1), -1);
  return logic.both(startsBeforeEnd, logic.atLeast(distance.add(bBytes), 1));
}

} // namespace

class Solver::RaceFinder {
public:
  /// With a phase, it asks about two items of one team.
  RaceFinder(Solver &owner, const Phase *within, std::vector<bool> inspected = {})
      : solver(owner), footprint(owner.footprint), facts(owner.facts), logic(owner.logic),
        phase(within), left(std::move(inspected)), identity(identityOf(owner.item)) {}

  std::optional<Finding> run(std::span<const std::size_t> accesses, std::int64_t patience) {
    effort.left = patience + effortForAccess * static_cast<std::int64_t>(accesses.size());
    std::map<std::int64_t, std::vector<std::size_t>> byMemory;
    for (const std::size_t k : accesses)
      if ((phase || footprint.accesses[k].role != Role::Scratch) && !footprint.accesses[k].isToRow)
        byMemory[placeOf(footprint.accesses[k]).memory].push_back(k);
    for (const auto &[memory, sharing] : byMemory) {
      if (std::ranges::none_of(sharing,
                               [&](std::size_t k) { return footprint.accesses[k].writes; }))
        continue;
      if ((!phase && findWrittenValue(memory, sharing)) || searchMemory(sharing)) {
        finding.isInPhase = phase != nullptr;
        return finding;
      }
    }
    return std::nullopt;
  }

private:
  /// What tells an item from the others that it may race with.
  std::vector<Linear> identityOf(Item &item) const {
    if (!phase)
      return {item.indices().begin(), item.indices().end()};
    std::vector<Linear> members;
    members.reserve(phase->members.size());
    for (const TermId member : phase->members)
      members.push_back(item.value(member));
    return members;
  }

  std::vector<std::int64_t> nameOf(Item &item, const Logic::Solution &solution) {
    if (!phase)
      return solver.nameOf(item, solution);
    std::vector<std::int64_t> indices;
    for (const Linear &member : identityOf(item))
      indices.push_back(static_cast<std::int64_t>(logic.valueOf(member, solution)));
    return indices;
  }

  [[nodiscard]] Place placeOf(const Access &access) const {
    if (access.role == Role::Scratch)
      return {-1 - std::int64_t{access.object}, 0, 0};
    if (facts.objects.empty())
      return {access.object, 0, 0};
    const Place place = facts.objects[access.object];
    return access.role == Role::Subscript ? Place{place.memory, 0, 0} : place;
  }

  Linear addressOf(Item &item, const Access &access) const {
    return item.value(access.offset).add(placeOf(access).position);
  }

  /// An access that leaves its object fails, and touches nothing.
  FormulaId runs(Item &item, const Access &access) {
    FormulaId result = item.holds(access.guard);
    const Linear &bytes = item.value(access.bytes);
    result = logic.both(result, logic.atLeast(bytes, 1));
    if (access.role == Role::Subscript ||
        (facts.objects.empty() && access.end == Access::endOfObject))
      return result;
    const ByteRange limits = solver.limitsOf(access);
    const Linear &offset = item.value(access.offset);
    result = logic.both(result, logic.atLeast(offset, limits.begin));
    return logic.both(result, logic.atMost(offset.add(bytes), limits.end));
  }

  bool findWrittenValue(std::int64_t memory, std::span<const std::size_t> accesses) {
    for (std::size_t v = 0; v < facts.values.size(); ++v) {
      const Place &value = facts.values[v];
      for (const std::size_t k : accesses) {
        const Access &access = footprint.accesses[k];
        if (value.memory != memory || !access.writes || access.role == Role::Subscript)
          continue;
        const Linear address = addressOf(solver.item, access);
        const FormulaId hits = overlap(logic, address, solver.item.value(access.bytes),
                                       {value.position}, {value.bytes});
        if (logic.solve(logic.both(hits, runs(solver.item, access)), effort) || effort.isSpent()) {
          finding = {Finding::Kind::WritesValue, {k, v}};
          return true;
        }
      }
    }
    return false;
  }

  std::vector<Family> formFamilies(std::span<const std::size_t> accesses) {
    using Key =
        std::tuple<bool, std::uint32_t, Role, bool, bool, std::uint32_t, std::vector<Linear::Part>>;
    std::map<Key, std::size_t> numbers;
    std::vector<Family> families;
    for (const std::size_t k : accesses) {
      const Access &access = footprint.accesses[k];
      if (!left.empty() && left[access.object])
        continue;
      const Linear address = addressOf(solver.item, access);
      const Key key{access.writes,   access.object,   access.role,  access.isAtomic,
                    access.isShared, access.constant, address.parts};
      const auto [entry, isNew] = numbers.try_emplace(key, families.size());
      if (const Linear form{0, address.parts}; isNew)
        families.push_back({&access, form, logic.rangeOf(form), {}});
      const Wide bytes = logic.rangeOf(solver.item.value(access.bytes)).hi;
      families[entry->second].members.push_back(
          {address.constant, address.constant + bytes, access.guard, k});
    }
    for (Family &family : families)
      std::ranges::sort(family.members);
    return families;
  }

  bool searchMemory(std::span<const std::size_t> accesses) {
    const std::vector<Family> families = formFamilies(accesses);

    std::set<std::vector<Linear::Part>> forms;
    for (const Family &family : families) {
      if ((family.model->role == Role::Ordinary || family.model->role == Role::Scratch) &&
          !family.model->isAtomic)
        forms.insert(family.form.parts);
      if (forms.size() > mostIndexForms) {
        finding = {Finding::Kind::TooManyForms, {family.members.front().access}};
        return true;
      }
    }
    for (const Family &a : families) {
      for (const Family &b : families) {
        if (!a.model->writes || (b.model->writes && &b < &a) ||
            !mayConflict(*a.model, *b.model, phase != nullptr))
          continue;
        if (search({&a, a.members}, {&b, b.members}))
          return true;
      }
    }
    return false;
  }

  /// Whether the form's steps are so far apart that an address tells the value of each variable,
  /// and with them the item. It settles the usual loops without a search.
  bool tellsItem(const Linear &form, Wide width) {
    const auto has = [&](const Linear &wanted) {
      return std::ranges::find(form.parts, wanted.parts.front().variable,
                               &Linear::Part::variable) != form.parts.end();
    };
    const auto sizeOf = [&](VariableId variable) {
      return logic.variables[variable].range.hi - logic.variables[variable].range.lo;
    };
    const Linear *listed = phase ? nullptr : solver.item.listedValue();
    if (!(listed && has(*listed)) && !std::ranges::all_of(identity, [&](const Linear &index) {
          return index.isConstant() || has(index) || sizeOf(index.parts.front().variable) == 0;
        }))
      return false;
    std::vector<Linear::Part> steps = form.parts;
    std::ranges::sort(steps, {}, [](Linear::Part part) { return magnitude(part.factor); });
    for (const auto &[variable, step] : steps) {
      if (magnitude(step) < width && sizeOf(variable) != 0)
        return false;
      width += magnitude(step) * sizeOf(variable);
    }
    return true;
  }

  Item &otherItem() {
    if (second)
      return *second;
    second.emplace(footprint, facts.inputs, facts.space, logic, &solver.item, phase);
    const std::vector<Linear> other = identityOf(*second);
    for (std::size_t d = 0; d < identity.size(); ++d)
      differ = logic.either(differ, logic.outside(identity[d].add(other[d], -1), {}));
    if (const Linear *listed = solver.item.listedValue(); listed && !phase)
      differ = logic.both(differ, logic.outside(listed->add(*second->listedValue(), -1), {}));
    return *second;
  }

  struct Side {
    Linear address;
    Linear bytes;
    FormulaId runs = Logic::always;
  };

  Side sideOf(Item &item, const Slice &slice) {
    const Access &first = footprint.accesses[slice.members.front().access];
    if (slice.isSingle())
      return {addressOf(item, first), item.value(first.bytes), runs(item, first)};
    const bool shareGuard = std::ranges::all_of(
        slice.members, [&](const Member &member) { return member.guard == first.guard; });
    return {addressOf(item, first),
            {slice.end() - slice.begin()},
            shareGuard ? item.holds(first.guard) : Logic::always};
  }

  bool search(const Slice &a, const Slice &b) {
    const Wide aEnd = a.end();
    const Wide bEnd = b.end();
    if (a.family->range.hi + aEnd <= b.family->range.lo + b.begin() ||
        b.family->range.hi + bEnd <= a.family->range.lo + a.begin())
      return false;
    const bool isShared = a.family->model->isShared || b.family->model->isShared;
    if (!isShared && a.family->form == b.family->form &&
        tellsItem(a.family->form, std::max(aEnd, bEnd) - std::min(a.begin(), b.begin())))
      return false;

    const Side one = sideOf(solver.item, a);
    const Side two = sideOf(otherItem(), b);
    FormulaId question = overlap(logic, one.address, one.bytes, two.address, two.bytes);
    for (const FormulaId condition : {one.runs, two.runs, isShared ? Logic::always : differ,
                                      logic.mention(one.address), logic.mention(two.address)})
      question = logic.both(question, condition);
    const std::optional<Logic::Solution> solution = logic.solve(question, effort);
    if (!solution && !effort.isSpent())
      return false;
    finding = {Finding::Kind::TooHard, {a.members.front().access, b.members.front().access}};
    if (!solution)
      return true;
    if (a.isSingle() && b.isSingle()) {
      describe(*solution, one, two);
      return true;
    }

    if (a.members.data() == b.members.data() && a.members.size() == b.members.size()) {
      const auto [low, high] = a.halves();
      return search(low, low) || search(high, high) || search(low, high);
    }
    if (a.members.size() > b.members.size())
      return std::ranges::any_of(a.halves(), [&](const Slice &half) { return search(half, b); });
    return std::ranges::any_of(b.halves(), [&](const Slice &half) { return search(a, half); });
  }

  void describe(const Logic::Solution &solution, const Side &one, const Side &two) {
    const auto isLoose = [&](const Side &side) {
      return logic.dependsOnLoose(side.address) || logic.dependsOnLoose(side.bytes);
    };
    finding.bits = std::max(solver.item.overflowIn(solution), second->overflowIn(solution));
    finding.kind = isLoose(one) || isLoose(two) ? Finding::Kind::Unproved
                   : finding.bits != 0          ? Finding::Kind::Overflow
                                                : Finding::Kind::Race;
    finding.isGuess = solution.isLoose;
    finding.items = {nameOf(solver.item, solution), nameOf(*second, solution)};
    finding.offset = static_cast<std::int64_t>(
        std::max(logic.valueOf(one.address, solution), logic.valueOf(two.address, solution)) -
        placeOf(footprint.accesses[finding.accesses[0]]).position);
    if (finding.kind == Finding::Kind::Overflow && solver.item.overflowIn(solution) == 0) {
      std::swap(finding.items[0], finding.items[1]);
      std::swap(finding.accesses[0], finding.accesses[1]);
    }
  }

  Solver &solver;
  const Footprint &footprint;
  const Facts &facts;
  Logic &logic;
  const Phase *phase;
  std::vector<bool> left;
  std::vector<Linear> identity;
  Effort effort;
  std::optional<Item> second;
  FormulaId differ = Logic::never;
  Finding finding;
};

std::optional<Finding> Solver::glanceForRace(std::span<const std::size_t> accesses,
                                             const Phase *phase) {
  return RaceFinder(*this, phase).run(accesses, effortForKernel / 32);
}

bool isDoubtful(const Finding &finding, const Footprint &footprint) {
  using enum Finding::Kind;
  if (finding.kind != Race && finding.kind != Overflow)
    return finding.kind == Unproved || finding.kind == TooManyForms || finding.kind == TooHard;
  return finding.isGuess || std::ranges::any_of(finding.accesses, [&](std::size_t k) {
           return !footprint.accesses[k].isCertain;
         });
}

std::optional<Finding> Solver::findRace(const std::vector<bool> &left) {
  for (const Phase &phase : footprint.phases) {
    const std::vector<std::size_t> own(phase.accesses.begin(), phase.accesses.end());
    if (std::optional<Finding> finding = RaceFinder(*this, &phase).run(own, effortForKernel))
      return finding;
  }
  std::vector<std::size_t> all(footprint.accesses.size());
  std::iota(all.begin(), all.end(), 0);
  return RaceFinder(*this, nullptr, left).run(all, effortForKernel);
}

bool Solver::mayMeet(const Access &a, const Phase &aPhase, const Access &b, const Phase &bPhase) {
  Item other(footprint, facts.inputs, facts.space, logic, &item);
  FormulaId question = Logic::never;
  for (std::size_t d = 0; d < aPhase.members.size(); ++d) {
    const Linear &own = item.value(aPhase.members[d]);
    question =
        logic.either(question, logic.outside(own.add(other.value(bPhase.members[d]), -1), {}));
  }
  const Linear &first = item.value(a.offset);
  const Linear &second = other.value(b.offset);
  for (const FormulaId condition :
       {overlap(logic, first, item.value(a.bytes), second, other.value(b.bytes)),
        logic.mention(first), logic.mention(second)})
    question = logic.both(question, condition);
  Effort effort{effortForAccess};
  return logic.solve(question, effort) || effort.isSpent();
}

} // namespace gpuc::solver
