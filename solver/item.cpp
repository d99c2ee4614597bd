#include "solver/item.h"

namespace gpuc::solver {

using namespace abi;

namespace {

using Kind = Term::Kind;

/// No form goes beyond this, so that sums of a few cannot overflow. One that would is replaced by
/// a variable with all of this range, which has every value modulo 2^64.
constexpr Interval anything{-(Wide{1} << 100), Wide{1} << 100};

Interval rangeOfType(unsigned bits, bool isSigned) {
  const Wide size = Wide{1} << bits;
  return isSigned ? Interval{-size / 2, size / 2 - 1} : Interval{0, size - 1};
}

} // namespace

Item::Item(const Footprint &footprint, std::span<const std::int64_t> launchInputs,
           std::span<const Axis> space, Logic &shared, Item *first, const Phase *phase)
    : terms(footprint.terms), inputs(launchInputs), logic(shared), other(first),
      values(terms.size()), conditions(2 * terms.size()) {
  if (phase) {
    ownIndices = first->ownIndices;
    for (const TermId term : phase->shared)
      values[term] = first->value(term);
    return;
  }
  for (const Axis &axis : space)
    ownIndices.push_back(logic.declare({axis.lower, Wide{axis.lower} + axis.count - 1}, false));
  if (const auto found = std::ranges::find(terms, Kind::Listed, &Term::kind); found != terms.end())
    listed = &value(found - terms.begin());
}

const Linear &Item::value(TermId term) {
  if (!values[term]) {
    Linear form = derive(term);
    values[term] = anything.contains(logic.rangeOf(form)) ? std::move(form) : anyOf(anything);
  }
  return *values[term];
}

FormulaId Item::holds(TermId condition, bool truth) {
  std::optional<FormulaId> &known = conditions[2 * condition + (truth ? 1 : 0)];
  if (!known)
    known = deriveCondition(terms[condition], truth);
  return *known;
}

unsigned Item::overflowIn(const Logic::Solution &solution) const {
  for (const Overflow &overflow : overflows)
    if (const Wide wanted = logic.valueOf(overflow.wanted, solution);
        solution.values.contains(overflow.result) &&
        !rangeOfType(overflow.bits, true).contains({wanted, wanted}))
      return overflow.bits;
  return 0;
}

FormulaId Item::deriveCondition(const Term &term, bool truth) {
  if (term.kind == Kind::Constant)
    return (term.value != 0) == truth ? Logic::always : Logic::never;
  if (term.kind == Kind::Not)
    return holds(term.a, !truth);
  if (term.kind == Kind::And || term.kind == Kind::Or) {
    const bool needsBoth = (term.kind == Kind::And) == truth;
    const FormulaId first = holds(term.a, truth);
    if (first == (needsBoth ? Logic::never : Logic::always))
      return first;
    const FormulaId second = holds(term.b, truth);
    return needsBoth ? logic.both(first, second) : logic.either(first, second);
  }
  const Linear &left = value(term.a);
  const Linear excess = left.add(value(term.b), -1);
  if (term.kind == Kind::Less)
    return truth ? logic.atMost(excess, -1) : logic.atLeast(excess, 0);
  return truth ? logic.within(excess, {}) : logic.outside(excess, {});
}

Linear Item::derive(TermId id) {
  const Term &term = terms[id];
  switch (term.kind) {
  case Kind::Constant:
    return {term.value};
  case Kind::Input:
    return {inputs[term.value]};
  case Kind::Index:
    return ownIndices[term.value];
  case Kind::Unknown:
  case Kind::Uniform:
    return other && term.kind == Kind::Uniform ? other->value(id)
                                               : anyOf(rangeOfType(term.bits, true));
  case Kind::Endless:
    return anyOf({0, mostIterations});
  case Kind::Signed:
  case Kind::Unsigned:
    return wrap(value(term.a), term.bits, term.kind == Kind::Signed);
  case Kind::Exact:
    return exact(value(term.a), term.bits);
  case Kind::Power: {
    const Interval exponent = logic.rangeOf(value(term.a));
    if (!Interval{0, 64}.contains(exponent))
      return anyOf({1, Wide{1} << 64});
    const Interval power{Wide{1} << exponent.lo, Wide{1} << exponent.hi};
    return power.lo == power.hi ? Linear{power.lo} : anyOf(power);
  }
  case Kind::Counter:
  case Kind::UpTo:
    return upTo(value(term.a), term.kind == Kind::UpTo);
  case Kind::Add:
  case Kind::Multiply:
  case Kind::BitAnd: {
    const Linear &a = value(term.a);
    const Linear &b = value(term.b);
    return term.kind == Kind::Add        ? a.add(b)
           : term.kind == Kind::Multiply ? product(a, b)
                                         : bitAnd(a, b);
  }
  case Kind::Quotient:
    return division(term).quotient;
  case Kind::Remainder:
    return division(term).remainder;
  case Kind::Select:
    return select(term);
  case Kind::Listed: {
    const Wide lowest = logic.rangeOf(value(term.a)).lo;
    const Wide stride = std::max<Wide>(1, logic.rangeOf(value(term.c)).lo);
    const Wide steps = (logic.rangeOf(value(term.b)).hi - lowest) / stride;
    return Linear{lowest}.add(anyOf({0, std::max<Wide>(0, steps)}), stride);
  }
  case Kind::Not:
  case Kind::Less:
  case Kind::Equal:
  case Kind::And:
  case Kind::Or:
    break;
  }
  return anyOf({0, 1});
}

Linear Item::wrap(const Linear &form, unsigned bits, bool isSigned) {
  const Interval type = rangeOfType(bits, isSigned);
  const Wide period = Wide{1} << bits;
  const auto periodsOf = [&](const Linear &each) {
    const Interval range = logic.rangeOf(each);
    return Interval{divideDown(range.lo - type.lo, period), divideDown(range.hi - type.lo, period)};
  };
  Interval periods = periodsOf(form);
  if (periods.lo == periods.hi)
    return form.add(-periods.lo * period);

  Linear reduced{form.constant};
  for (Linear::Part part : form.parts) {
    part.factor -= divideDown(part.factor + period / 2, period) * period;
    if (part.factor != 0)
      reduced.parts.push_back(part);
  }
  periods = periodsOf(reduced);
  reduced = reduced.add(-periods.lo * period);
  const Wide wraps = periods.hi - periods.lo;
  if (wraps == 0)
    return reduced;
  // Cases keep the factors small. Many wraps of a wide type are a hash, and not worth following.
  const bool hasCases = wraps <= 2 && bits >= 16;
  if (!hasCases && bits > 32)
    return anyOf(type);
  const Linear result = logic.declare(type, false);
  FormulaId definition = Logic::never;
  if (hasCases)
    for (Wide k = 0; k <= wraps; ++k)
      definition = logic.either(definition, logic.equal(result, reduced.add(-k * period)));
  else
    definition = logic.equal(result, reduced.add(logic.declare({0, wraps}, false), -period));
  logic.define(result, definition);
  return result;
}

/// After an overflow the optimiser may keep the low bits, or all of them.
Linear Item::exact(const Linear &form, unsigned bits) {
  const Interval type = rangeOfType(bits, true);
  const Interval range = logic.rangeOf(form);
  if (type.contains(range))
    return form;
  const Linear wrapped = wrap(form, bits, true);
  const Linear result = logic.declare(type.hull(range), false);
  const FormulaId overflowed = logic.outside(form, type);
  const FormulaId keepsLowBits = logic.both(overflowed, logic.equal(result, wrapped));
  logic.define(result, logic.either(logic.equal(result, form), keepsLowBits));
  overflows.push_back({result.parts.front().variable, form, bits});
  return result;
}

Linear Item::product(const Linear &a, const Linear &b) {
  const Interval first = logic.rangeOf(a);
  const Interval second = logic.rangeOf(b);
  if (first.lo == first.hi && (a.isConstant() || !b.isConstant()))
    return b.scaled(first.lo);
  if (second.lo == second.hi)
    return a.scaled(second.lo);

  // A factor with few values, such as a condition's, gives a case for each.
  constexpr Wide mostCases = 4;
  if (second.hi - second.lo < first.hi - first.lo)
    return product(b, a);
  const auto [lo, hi] = std::minmax({times(first.lo, second.lo), times(first.lo, second.hi),
                                     times(first.hi, second.lo), times(first.hi, second.hi)});
  if (!anything.contains({lo, hi}))
    return anyOf(anything);
  if (first.hi - first.lo >= mostCases)
    return anyOf({lo, hi});
  const Linear result = logic.declare({lo, hi}, false);
  FormulaId definition = Logic::never;
  for (Wide factor = first.lo; factor <= first.hi; ++factor) {
    const FormulaId isFactor = logic.within(a, {factor, factor});
    definition =
        logic.either(definition, logic.both(isFactor, logic.equal(result, b.scaled(factor))));
  }
  logic.define(result, definition);
  return result;
}

const Item::Division &Item::division(const Term &term) {
  const std::pair key(term.a, term.b);
  if (const auto found = divisions.find(key); found != divisions.end())
    return found->second;
  const Linear &dividend = value(term.a);
  return divisions[key] = divide(dividend, value(term.b));
}

Item::Division Item::divide(const Linear &a, const Linear &b) {
  const Interval range = logic.rangeOf(a);
  const Interval divisors = logic.rangeOf(b);
  const Wide most = std::max<Wide>(1, std::max(-divisors.lo, divisors.hi)) - 1;
  const Interval rests{std::max(-most, std::min<Wide>(range.lo, 0)),
                       std::min(most, std::max<Wide>(range.hi, 0))};
  if (divisors.lo != divisors.hi || divisors.lo == 0) {
    const Wide largest = std::max(-range.lo, range.hi);
    return {anyOf({range.lo >= 0 && divisors.lo >= 0 ? 0 : -largest, largest}), anyOf(rests)};
  }

  const Wide divisor = divisors.lo;
  if (a.constant % divisor == 0 &&
      std::ranges::all_of(a.parts, [&](Linear::Part part) { return part.factor % divisor == 0; })) {
    Linear quotient{a.constant / divisor, a.parts};
    for (Linear::Part &part : quotient.parts)
      part.factor /= divisor;
    return {quotient, {}};
  }
  const auto [lo, hi] = std::minmax({range.lo / divisor, range.hi / divisor});
  if (lo == hi)
    return {{lo}, a.add(-lo * divisor)};
  const Division result{logic.declare({lo, hi}, false), logic.declare(rests, false)};
  FormulaId definition = logic.equal(a, result.remainder.add(result.quotient, divisor));
  if (range.lo < 0 && range.hi > 0) {
    const auto hasSign = [&](Wide sign) {
      const FormulaId dividend = logic.atLeast(a.scaled(sign), 0);
      return logic.both(dividend, logic.atLeast(result.remainder.scaled(sign), 0));
    };
    const FormulaId isPositive = hasSign(1);
    definition = logic.both(definition, logic.either(isPositive, hasSign(-1)));
  }
  logic.define(result.quotient, definition);
  logic.define(result.remainder, definition);
  return result;
}

/// Neither operand is negative. Each run of ones in a mask is the difference of two remainders.
Linear Item::bitAnd(const Linear &a, const Linear &b) {
  const Interval first = logic.rangeOf(a);
  const Interval second = logic.rangeOf(b);
  if (first.lo == first.hi && second.lo == second.hi)
    return {first.lo & second.lo};
  if (first.lo == first.hi)
    return bitAnd(b, a);
  constexpr int mostEdges = 4;
  const Wide edges = second.lo ^ (second.lo << 1);
  if (second.lo != second.hi || !Interval{0, Wide{1} << 64}.contains(second) ||
      __builtin_popcountll(static_cast<std::uint64_t>(edges)) > mostEdges)
    return anyOf({0, std::max<Wide>(0, std::min(first.hi, second.hi))});
  Linear sum;
  for (unsigned bit = 1; bit <= 64; ++bit)
    if ((edges >> bit & 1) != 0)
      sum = sum.add(wrap(a, bit, false), (second.lo >> bit & 1) != 0 ? -1 : 1);
  if (logic.rangeOf(sum).lo >= 0)
    return sum;
  const Linear result = logic.declare({0, std::min(first.hi, second.hi)}, false);
  logic.define(result, logic.equal(result, sum));
  return result;
}

Linear Item::select(const Term &term) {
  const FormulaId yes = holds(term.a);
  if (yes <= Logic::always)
    return value(yes == Logic::always ? term.b : term.c);
  const Linear &first = value(term.b);
  const Linear &second = value(term.c);
  if (first == second)
    return first;
  Interval range = logic.rangeOf(first).hull(logic.rangeOf(second));
  if (const Term &test = terms[term.a]; test.kind == Kind::Less) {
    if (test.a == term.b && test.b == term.c)
      range.hi = std::min(logic.rangeOf(first).hi, logic.rangeOf(second).hi);
    if (test.a == term.c && test.b == term.b)
      range.lo = std::max(logic.rangeOf(first).lo, logic.rangeOf(second).lo);
  }
  const Linear result = logic.declare(range, false);
  const FormulaId no = holds(term.a, false);
  const FormulaId takesFirst = logic.both(yes, logic.equal(result, first));
  logic.define(result, logic.either(takesFirst, logic.both(no, logic.equal(result, second))));
  return result;
}

Linear Item::upTo(const Linear &limit, bool isLoose) {
  const Interval range = logic.rangeOf(limit);
  if (range.hi <= 0)
    return {};
  const Linear result = logic.declare({0, range.hi}, isLoose);
  const FormulaId isFirst = range.lo < 0 ? logic.atMost(result, 0) : Logic::never;
  logic.define(result, logic.either(logic.atLeast(limit.add(result, -1), 0), isFirst));
  return result;
}

} // namespace gpuc::solver
