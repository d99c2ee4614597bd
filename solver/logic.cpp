#include "solver/logic.h"

namespace gpuc::solver {

class Logic::Search {
public:
  Search(const Logic &searched, Effort &allowed) : logic(searched), effort(allowed) {}

  std::optional<Solution> run(FormulaId question) {
    Case start;
    assume(start, question);
    const std::set<VariableId> involved = logic.variablesOf(question);
    effort.spend(64 * involved.size());
    for (const VariableId variable : involved)
      assume(start, logic.variables[variable].definition);
    std::optional<Solution> solution = settle(start) ? refine(start) : std::nullopt;
    if (solution)
      solution->isLoose = logic.hasLoose(involved);
    return solution;
  }

private:
  using Kind = Formula::Kind;

  struct Case {
    std::set<FormulaId> assumed;
    std::vector<FormulaId> constraints;
    std::vector<FormulaId> choices;
    /// Of the constraints.
    Solution solution;
  };

  /// The operands of a chain of `kind`.
  void flatten(FormulaId id, Kind kind, std::set<FormulaId> &seen, std::vector<FormulaId> &leaves) {
    if (!seen.insert(id).second)
      return;
    const Formula &formula = logic.formulas[id];
    if (formula.kind != kind)
      return leaves.push_back(id);
    flatten(formula.a, kind, seen, leaves);
    flatten(formula.b, kind, seen, leaves);
  }

  void assume(Case &current, FormulaId id) {
    std::vector<FormulaId> leaves;
    flatten(id, Kind::And, current.assumed, leaves);
    for (const FormulaId leaf : leaves)
      (logic.formulas[leaf].kind == Kind::Or ? current.choices : current.constraints)
          .push_back(leaf);
  }

  /// Solves the constraints, and ignores the choices.
  bool settle(Case &current) {
    std::map<VariableId, std::size_t> columns;
    for (const FormulaId id : current.constraints)
      for (const Linear::Part &part : logic.formulas[id].form.parts)
        columns.emplace(part.variable, columns.size());
    effort.spend(current.assumed.size() * 8 + current.constraints.size() * columns.size());
    if (effort.isSpent())
      return false;
    std::vector<Row> rows;
    const auto addRow = [&](Interval range) -> std::vector<Wide> & {
      return rows.emplace_back(Row{std::vector<Wide>(columns.size()), range}).factors;
    };
    for (const auto &[variable, column] : columns)
      addRow(logic.variables[variable].range)[column] = 1;
    for (const FormulaId id : current.constraints) {
      std::vector<Wide> &factors = addRow(logic.formulas[id].range);
      for (const Linear::Part &part : logic.formulas[id].form.parts)
        factors[columns[part.variable]] = part.factor;
    }
    const std::optional<Point> point = findIntegerPoint(std::move(rows), columns.size(), effort);
    if (!point)
      return false;
    for (const auto &[variable, column] : columns)
      current.solution.values[variable] = (*point)[column];
    return true;
  }

  bool holds(FormulaId id, const Solution &solution, std::map<FormulaId, bool> &known) {
    const Formula &formula = logic.formulas[id];
    effort.spend(8);
    if (formula.kind == Kind::Within) {
      const Wide value = logic.valueOf(formula.form, solution);
      return formula.range.contains({value, value});
    }
    if (const auto found = known.find(id); found != known.end())
      return found->second;
    const bool first = holds(formula.a, solution, known);
    const bool result =
        first == (formula.kind == Kind::Or) ? first : holds(formula.b, solution, known);
    return known[id] = result;
  }

  /// The ways of meeting a choice that the case's constraints allow.
  std::vector<Case> split(const Case &current, FormulaId choice) {
    std::set<FormulaId> seen;
    std::vector<FormulaId> alternatives;
    flatten(choice, Kind::Or, seen, alternatives);
    std::vector<Case> cases;
    for (const FormulaId alternative : alternatives) {
      Case next = current;
      std::erase(next.choices, choice);
      assume(next, alternative);
      if (settle(next))
        cases.push_back(std::move(next));
    }
    return cases;
  }

  /// Splits where the fewest cases remain, so that a dead end is not met once for each way of
  /// settling what has nothing to do with it.
  std::optional<Solution> refine(Case current) {
    while (!effort.isSpent()) {
      std::optional<std::vector<Case>> fewest;
      std::map<FormulaId, bool> known;
      for (const FormulaId choice : current.choices) {
        if (holds(choice, current.solution, known))
          continue;
        std::vector<Case> cases = split(current, choice);
        if (!fewest || cases.size() < fewest->size())
          fewest = std::move(cases);
        if (fewest->size() <= 1)
          break;
      }
      if (!fewest)
        return std::move(current.solution);
      if (fewest->empty())
        break;
      for (std::size_t k = 0; k + 1 < fewest->size(); ++k)
        if (std::optional<Solution> solution = refine(std::move((*fewest)[k])))
          return solution;
      current = std::move(fewest->back());
    }
    return std::nullopt;
  }

  const Logic &logic;
  Effort &effort;
};

Logic::Logic() : formulas{{.range = {1, 1}}, {}} {}

Linear Logic::declare(Interval range, bool isLoose) {
  variables.push_back({range, always, isLoose});
  return {0, {{static_cast<VariableId>(variables.size() - 1), 1}}};
}

void Logic::define(const Linear &variable, FormulaId definition) {
  variables[variable.parts.front().variable].definition = definition;
}

Interval Logic::rangeOf(const Linear &form) const {
  Interval sum{form.constant, form.constant};
  for (const Linear::Part &part : form.parts) {
    const Interval range = variables[part.variable].range;
    const Wide first = times(part.factor, range.lo);
    const Wide last = times(part.factor, range.hi);
    sum = {plus(sum.lo, std::min(first, last)), plus(sum.hi, std::max(first, last))};
    if (isHuge(part.factor))
      return {-huge, huge};
  }
  return isHuge(sum.lo) || isHuge(sum.hi) ? Interval{-huge, huge} : sum;
}

Wide Logic::valueOf(const Linear &form, const Solution &solution) const {
  Wide sum = form.constant;
  for (const Linear::Part &part : form.parts) {
    const auto found = solution.values.find(part.variable);
    sum = plus(sum, times(part.factor, found != solution.values.end()
                                           ? found->second
                                           : variables[part.variable].range.nearestToZero()));
  }
  return sum;
}

std::set<VariableId> Logic::variablesOf(FormulaId start) const {
  std::set<VariableId> found;
  std::set<FormulaId> seen;
  for (std::vector<FormulaId> open{start}; !open.empty();) {
    const FormulaId next = open.back();
    open.pop_back();
    if (!seen.insert(next).second)
      continue;
    const Formula &formula = formulas[next];
    if (formula.kind != Formula::Kind::Within)
      open.insert(open.end(), {formula.a, formula.b});
    for (const Linear::Part &part : formula.form.parts)
      if (found.insert(part.variable).second)
        open.push_back(variables[part.variable].definition);
  }
  return found;
}

bool Logic::hasLoose(const std::set<VariableId> &some) const {
  return std::ranges::any_of(some, [&](VariableId each) { return variables[each].isLoose; });
}

bool Logic::dependsOnLoose(const Linear &form) const {
  return std::ranges::any_of(form.parts, [&](const Linear::Part &part) {
    const Variable &variable = variables[part.variable];
    return variable.isLoose || hasLoose(variablesOf(variable.definition));
  });
}

FormulaId Logic::within(const Linear &form, Interval range) {
  const Interval possible = rangeOf(form);
  if (range.contains(possible))
    return always;
  if (range.hi < possible.lo || possible.hi < range.lo || range.hi < range.lo)
    return never;
  formulas.push_back({.form = {0, form.parts},
                      .range = {range.lo <= possible.lo ? -huge : range.lo - form.constant,
                                range.hi >= possible.hi ? huge : range.hi - form.constant}});
  return formulas.size() - 1;
}

FormulaId Logic::mention(const Linear &form) {
  const Linear bare{0, form.parts};
  formulas.push_back({.form = bare, .range = rangeOf(bare)});
  return formulas.size() - 1;
}

FormulaId Logic::outside(const Linear &form, Interval range) {
  const FormulaId below = atMost(form, range.lo - 1);
  return either(below, atLeast(form, range.hi + 1));
}

FormulaId Logic::join(Formula::Kind kind, FormulaId a, FormulaId b) {
  const FormulaId neutral = kind == Formula::Kind::And ? always : never;
  if (a == neutral || a == b)
    return b;
  if (b == neutral)
    return a;
  if (a <= always || b <= always)
    return std::min(a, b);
  formulas.push_back({kind, a, b});
  return formulas.size() - 1;
}

std::optional<Logic::Solution> Logic::solve(FormulaId question, Effort &effort) const {
  return question == never ? std::nullopt : Search(*this, effort).run(question);
}

} // namespace gpuc::solver
