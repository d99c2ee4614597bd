// Linear constraints joined by "and" and "or", and the search for integers that satisfy them.
//
// The search solves the constraints that must hold, and splits into cases only at an "or" that its
// solution breaks. Most conditions of a kernel have no bearing on a question, and cost nothing so.
#pragma once

#include "solver/omega.h"

#include <map>
#include <set>

namespace gpuc::solver {

using FormulaId = std::uint32_t;

class Logic {
public:
  static constexpr FormulaId never = 0;
  static constexpr FormulaId always = 1;

  struct Variable {
    Interval range;
    /// It can be met whatever values the earlier variables have.
    FormulaId definition = always;
    /// Whether it may take values that no run of the kernel gives it.
    bool isLoose = false;
  };

  struct Solution {
    std::map<VariableId, Wide> values;
    /// Whether a loose variable has a part in it.
    bool isLoose = false;
  };

  Logic();

  /// Returns the new variable as a form.
  Linear declare(Interval range, bool isLoose);
  void define(const Linear &variable, FormulaId definition);

  /// An end is `huge` if it overflows.
  [[nodiscard]] Interval rangeOf(const Linear &form) const;
  [[nodiscard]] Wide valueOf(const Linear &form, const Solution &solution) const;
  /// Whether a loose variable is in the form, or in its variables' definitions.
  [[nodiscard]] bool dependsOnLoose(const Linear &form) const;

  FormulaId within(const Linear &form, Interval range);
  FormulaId atLeast(const Linear &form, Wide lo) { return within(form, {lo, huge}); }
  FormulaId atMost(const Linear &form, Wide hi) { return within(form, {-huge, hi}); }
  FormulaId equal(const Linear &a, const Linear &b) { return within(a.add(b, -1), {}); }
  FormulaId outside(const Linear &form, Interval range);
  /// Always holds, and makes a solution give the form a value that meets the definitions.
  FormulaId mention(const Linear &form);
  FormulaId both(FormulaId a, FormulaId b) { return join(Formula::Kind::And, a, b); }
  FormulaId either(FormulaId a, FormulaId b) { return join(Formula::Kind::Or, a, b); }

  std::optional<Solution> solve(FormulaId question, Effort &effort) const;

  std::vector<Variable> variables;

private:
  struct Formula {
    enum class Kind : std::uint8_t { Within, And, Or };
    Kind kind = Kind::Within;
    FormulaId a = 0;
    FormulaId b = 0;
    /// Its constant is 0.
    Linear form = {};
    Interval range = {};
  };
  class Search;

  FormulaId join(Formula::Kind kind, FormulaId a, FormulaId b);
  /// Those of their definitions too.
  [[nodiscard]] std::set<VariableId> variablesOf(FormulaId start) const;
  [[nodiscard]] bool hasLoose(const std::set<VariableId> &some) const;

  std::vector<Formula> formulas;
};

} // namespace gpuc::solver
