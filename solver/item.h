// One item of one launch: gives each term of a footprint its linear form, or its condition.
//
// What is not linear becomes a variable of its own, with a definition. A question about two items
// has two of these over one `Logic`.
#pragma once

#include "abi/footprint.h"
#include "solver/logic.h"

#include <span>

namespace gpuc::solver {

class Item {
public:
  /// `first`, if any, is the other item, with which this one shares what is uniform. Within a
  /// `phase`, they are two items of one team, and share all that is the team's.
  Item(const abi::Footprint &footprint, std::span<const std::int64_t> launchInputs,
       std::span<const abi::Axis> space, Logic &shared, Item *first = nullptr,
       const abi::Phase *phase = nullptr);

  /// The reference lives as long as the item.
  const Linear &value(abi::TermId term);
  FormulaId holds(abi::TermId condition, bool truth = true);

  /// What tells this item from every other: its indices, and the value of `gpuc::indices`.
  [[nodiscard]] std::span<const Linear> indices() const { return ownIndices; }
  [[nodiscard]] const Linear *listedValue() const { return listed; }

  /// The width of a signed integer that overflows in a solution; 0 if none does.
  [[nodiscard]] unsigned overflowIn(const Logic::Solution &solution) const;

private:
  struct Division {
    Linear quotient;
    Linear remainder;
  };
  struct Overflow {
    VariableId result = 0;
    Linear wanted;
    unsigned bits = 0;
  };

  Linear derive(abi::TermId id);
  FormulaId deriveCondition(const abi::Term &term, bool truth);
  Linear anyOf(Interval range) { return logic.declare(range, true); }
  Linear wrap(const Linear &form, unsigned bits, bool isSigned);
  Linear exact(const Linear &form, unsigned bits);
  Linear product(const Linear &a, const Linear &b);
  const Division &division(const abi::Term &term);
  Division divide(const Linear &a, const Linear &b);
  Linear bitAnd(const Linear &a, const Linear &b);
  Linear select(const abi::Term &term);
  Linear upTo(const Linear &limit, bool isLoose);

  const std::vector<abi::Term> &terms;
  std::span<const std::int64_t> inputs;
  Logic &logic;
  Item *other;
  std::vector<Linear> ownIndices;
  std::vector<std::optional<Linear>> values;
  /// Two for each term.
  std::vector<std::optional<FormulaId>> conditions;
  std::map<std::pair<abi::TermId, abi::TermId>, Division> divisions;
  std::vector<Overflow> overflows;
  const Linear *listed = nullptr;
};

} // namespace gpuc::solver
