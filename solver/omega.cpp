#include "solver/omega.h"

#include <tuple>
#include <utility>

namespace gpuc::solver {
namespace {

using Rows = std::vector<Row>;

Row negated(Row row) {
  for (Wide &factor : row.factors)
    factor = -factor;
  row.range = {-row.range.hi, -row.range.lo};
  return row;
}

/// The bounds that some rows put on one variable, each written with a positive factor for it.
struct Bounds {
  Rows lower;
  Rows upper;
};

/// A row such as `1000 * j + i == 1001`, whose large factors leave their part few values.
struct Digits {
  std::size_t row = 0;
  /// The factors from this size up are multiples of `radix`.
  Wide smallestLarge = 0;
  Wide radix = 0;
  /// Of their part, over the radix.
  Interval values;
};

class Omega {
public:
  Omega(std::size_t count, Effort &allowed) : variables(count), effort(allowed) {}

  std::optional<Point> solve(Rows rows) {
    effort.spend((rows.size() + 1) * (variables + 8));
    if (effort.isSpent() || !normalise(rows))
      return std::nullopt;
    if (rows.empty())
      return Point(variables);
    const std::vector<Interval> ranges = rangesIn(rows);
    if (const std::optional<Digits> digits = findDigits(rows, ranges))
      return solveByDigits(rows, *digits);

    // The variable with the widest range goes first, so that the digits of an index stay.
    std::optional<std::tuple<Wide, Wide, std::size_t, std::size_t>> best;
    for (std::size_t number = 0; number < rows.size(); ++number) {
      for (std::size_t k = 0; k < variables && rows[number].range.lo == rows[number].range.hi;
           ++k) {
        const std::tuple choice(magnitude(rows[number].factors[k]), ranges[k].lo - ranges[k].hi,
                                number, k);
        if (rows[number].factors[k] != 0 && (!best || choice < *best))
          best = choice;
      }
    }
    if (best) {
      const Row equation = rows[std::get<2>(*best)];
      return solveEquation(std::move(rows), equation, std::get<3>(*best));
    }
    return eliminate(rows, chooseVariable(rows));
  }

private:
  /// `a * b + c`.
  Wide combine(Wide a, Wide b, Wide c) {
    const Wide result = plus(times(a, b), c);
    effort.hasFailed |= isHuge(result);
    return result;
  }

  Wide valueOf(const Row &row, const Point &point) {
    Wide sum = 0;
    for (std::size_t k = 0; k < variables; ++k)
      sum = combine(row.factors[k], point[k], sum);
    return sum;
  }

  /// Divides each row by its factors' divisor, and joins equal ones. False if one cannot hold.
  static bool normalise(Rows &rows) {
    for (Row &row : rows) {
      Wide divisor = 0;
      for (const Wide factor : row.factors)
        divisor = commonDivisor(divisor, factor);
      if (divisor == 0) {
        if (!row.range.contains({}))
          return false;
        row.factors.clear();
        continue;
      }
      if (*std::ranges::find_if(row.factors, [](Wide factor) { return factor != 0; }) < 0)
        row = negated(std::move(row));
      if (divisor == 1)
        continue;
      for (Wide &factor : row.factors)
        factor /= divisor;
      row.range = {isHuge(row.range.lo) ? -huge : divideUp(row.range.lo, divisor),
                   isHuge(row.range.hi) ? huge : divideDown(row.range.hi, divisor)};
    }
    std::ranges::sort(rows, {}, &Row::factors);
    Rows joined;
    joined.reserve(rows.size());
    for (Row &row : rows) {
      if (row.factors.empty())
        continue;
      if (joined.empty() || joined.back().factors != row.factors) {
        joined.push_back(std::move(row));
      } else {
        Interval &range = joined.back().range;
        range = {std::max(range.lo, row.range.lo), std::min(range.hi, row.range.hi)};
      }
      if (joined.back().range.lo > joined.back().range.hi)
        return false;
    }
    rows = std::move(joined);
    return true;
  }

  /// What the rows of a single variable say of each.
  [[nodiscard]] std::vector<Interval> rangesIn(const Rows &rows) const {
    std::vector<Interval> ranges(variables, {-huge, huge});
    for (const Row &row : rows)
      if (std::ranges::count(row.factors, 0) + 1 == std::ssize(row.factors))
        ranges[std::ranges::find(row.factors, 1) - row.factors.begin()] = row.range;
    return ranges;
  }

  /// Flat indices make such rows. Solving one for a variable would spread its large factors over
  /// all the others, and taking it apart gets rid of them.
  std::optional<Digits> findDigits(const Rows &rows, const std::vector<Interval> &ranges) {
    constexpr Wide mostValues = 3;
    std::optional<Digits> best;
    for (std::size_t number = 0; number < rows.size(); ++number) {
      const Row &row = rows[number];
      for (const Wide threshold : row.factors) {
        if (magnitude(threshold) <= std::max<Wide>(1, row.range.hi - row.range.lo))
          continue;
        effort.spend(variables);
        Digits digits{number, magnitude(threshold), 0, {}};
        Interval rest = row.range;
        bool hasSmall = false;
        int large = 0;
        for (std::size_t k = 0; k < variables; ++k) {
          const Wide factor = row.factors[k];
          if (magnitude(factor) >= digits.smallestLarge) {
            digits.radix = commonDivisor(digits.radix, factor);
            ++large;
          } else if (factor != 0) {
            const auto [lo, hi] =
                std::minmax({times(-factor, ranges[k].lo), times(-factor, ranges[k].hi)});
            rest = {plus(rest.lo, lo), plus(rest.hi, hi)};
            hasSmall = true;
          }
        }
        if (!hasSmall || isHuge(rest.lo) || isHuge(rest.hi))
          continue;
        digits.values = {divideUp(rest.lo, digits.radix), divideDown(rest.hi, digits.radix)};
        // Cases for a single variable cost more than they save.
        if (const Wide spread = digits.values.hi - digits.values.lo;
            spread < (large == 1 ? 1 : mostValues) &&
            (!best || spread < best->values.hi - best->values.lo))
          best = digits;
      }
    }
    return best;
  }

  std::optional<Point> solveByDigits(const Rows &rows, const Digits &digits) {
    for (Wide value = digits.values.lo; value <= digits.values.hi; ++value) {
      Rows parted = rows;
      Row large{std::vector<Wide>(variables), {value, value}};
      Row &small = parted[digits.row];
      for (std::size_t k = 0; k < variables; ++k)
        if (magnitude(small.factors[k]) >= digits.smallestLarge)
          large.factors[k] = std::exchange(small.factors[k], 0) / digits.radix;
      small.range = {combine(-value, digits.radix, small.range.lo),
                     combine(-value, digits.radix, small.range.hi)};
      parted.push_back(std::move(large));
      if (std::optional<Point> point = solve(std::move(parted)))
        return point;
    }
    return std::nullopt;
  }

  /// Changes one variable so that the equation's other factors shrink below its own. Where that is
  /// 1, they vanish, and the equation fixes the variable.
  std::optional<Point> solveEquation(Rows rows, const Row &equation, std::size_t pivot) {
    const Wide own = equation.factors[pivot];
    Row change{std::vector<Wide>(variables), {}};
    for (std::size_t k = 0; k < variables; ++k)
      change.factors[k] = k == pivot ? 0 : -(equation.factors[k] / own);
    const bool isFixed = magnitude(own) == 1;
    const Wide fixed = isFixed ? own * equation.range.lo : 0;

    for (Row &row : rows) {
      const Wide factor = row.factors[pivot];
      for (std::size_t k = 0; factor != 0 && k < variables; ++k)
        row.factors[k] = combine(factor, change.factors[k], row.factors[k]);
      if (!isFixed)
        continue;
      row.factors[pivot] = 0;
      for (Wide *end : {&row.range.lo, &row.range.hi})
        if (!isHuge(*end))
          *end = combine(-factor, fixed, *end);
    }
    std::optional<Point> point = solve(std::move(rows));
    if (point)
      (*point)[pivot] = plus(isFixed ? fixed : (*point)[pivot], valueOf(change, *point));
    return point;
  }

  /// Best is one whose pairing is exact, and then one that makes few rows.
  [[nodiscard]] std::size_t chooseVariable(const Rows &rows) const {
    std::tuple<Wide, std::size_t, std::size_t> best{huge, 0, 0};
    for (std::size_t k = 0; k < variables; ++k) {
      std::size_t counts[2] = {};
      Wide largest[2] = {1, 1};
      for (const Row &row : rows) {
        const Wide factor = row.factors[k];
        for (const bool isUpper : {false, true}) {
          if (factor == 0 || isHuge(isUpper == (factor > 0) ? row.range.hi : row.range.lo))
            continue;
          ++counts[isUpper];
          largest[isUpper] = std::max(largest[isUpper], magnitude(factor));
        }
      }
      if (counts[0] + counts[1] != 0)
        best = std::min(best, {std::min(largest[0], largest[1]), counts[0] * counts[1], k});
    }
    return std::get<2>(best);
  }

  /// Without a margin, all that the bounds imply; with one, what leaves room for an integer.
  Rows pairUp(Rows rows, const Bounds &bounds, std::size_t variable, bool hasMargin) {
    effort.spend(bounds.lower.size() * bounds.upper.size() * variables);
    for (const Row &lower : bounds.lower) {
      for (const Row &upper : bounds.upper) {
        if (effort.isSpent())
          return {};
        const Wide a = lower.factors[variable];
        const Wide b = upper.factors[variable];
        if (lower.factors == upper.factors && !hasMargin)
          continue;
        Row &row = rows.emplace_back(Row{std::vector<Wide>(variables), {0, huge}});
        for (std::size_t k = 0; k < variables; ++k)
          row.factors[k] = combine(b, lower.factors[k], times(-a, upper.factors[k]));
        const Wide margin = hasMargin ? times(a - 1, b - 1) : 0;
        row.range.lo = combine(b, lower.range.lo, combine(-a, upper.range.hi, margin));
      }
    }
    return rows;
  }

  bool extend(Point &point, const Bounds &bounds, std::size_t variable) {
    Interval room{-huge, huge};
    point[variable] = 0;
    for (const Row &row : bounds.lower)
      room.lo =
          std::max(room.lo, divideUp(row.range.lo - valueOf(row, point), row.factors[variable]));
    for (const Row &row : bounds.upper)
      room.hi =
          std::min(room.hi, divideDown(row.range.hi - valueOf(row, point), row.factors[variable]));
    if (room.lo > room.hi)
      return false;
    point[variable] = room.nearestToZero();
    return true;
  }

  std::optional<Point> eliminate(const Rows &rows, std::size_t variable) {
    Rows others;
    Bounds bounds;
    for (const Row &row : rows) {
      if (row.factors[variable] == 0) {
        others.push_back(row);
        continue;
      }
      const Row bound = row.factors[variable] > 0 ? row : negated(row);
      if (!isHuge(bound.range.lo))
        bounds.lower.push_back(bound);
      if (!isHuge(bound.range.hi))
        bounds.upper.push_back(bound);
    }
    std::optional<Point> point = solve(pairUp(others, bounds, variable, false));
    if (!point || extend(*point, bounds, variable))
      return point;
    point = solve(pairUp(std::move(others), bounds, variable, true));
    if (point && extend(*point, bounds, variable))
      return point;
    return splinter(rows, bounds, variable);
  }

  /// A solution that the margin has cut off lies close to one of the lower bounds.
  std::optional<Point> splinter(const Rows &rows, const Bounds &bounds, std::size_t variable) {
    Wide largest = 1;
    for (const Row &upper : bounds.upper)
      largest = std::max(largest, upper.factors[variable]);
    Rows slices;
    Wide cases = 0;
    for (Row slice : bounds.lower) {
      const Wide own = slice.factors[variable];
      const Wide last = divideDown(combine(largest, own, -largest - own), largest);
      slice.range.hi = std::min(slice.range.hi, slice.range.lo + last);
      cases = plus(cases, slice.range.hi - slice.range.lo + 1);
      slices.push_back(std::move(slice));
    }
    // Every value of a narrow row covers all solutions too, and may be less work.
    const Row &narrowest = *std::ranges::min_element(
        rows, {}, [](const Row &row) { return row.range.hi - row.range.lo; });
    if (narrowest.range.hi - narrowest.range.lo < cases)
      slices = {narrowest};

    for (const Row &slice : slices) {
      for (Wide value = slice.range.lo; value <= slice.range.hi && !effort.isSpent(); ++value) {
        Rows narrowed = rows;
        narrowed.push_back({slice.factors, {value, value}});
        if (std::optional<Point> point = solve(std::move(narrowed)))
          return point;
      }
    }
    return std::nullopt;
  }

  std::size_t variables;
  Effort &effort;
};

} // namespace

std::optional<Point> findIntegerPoint(std::vector<Row> rows, std::size_t variables,
                                      Effort &effort) {
  // It also bounds the memory that the rows of all open steps take.
  constexpr std::size_t mostAtOnce = 8'000'000;
  const auto allowance = static_cast<std::int64_t>(
      std::min(mostAtOnce, 500'000 + 64 * variables * variables * rows.size()));
  Effort share{allowance};
  std::optional<Point> point = Omega(variables, share).solve(rows);
  effort.spend(allowance - share.left);
  if (!share.isSpent() || effort.isSpent())
    return effort.isSpent() ? std::nullopt : point;

  // Large factors, as from an index that wraps, make the pairing overflow or the cases too many.
  // Halving the narrowest range fixes one variable after another.
  const auto narrowest = std::ranges::min_element(rows, {}, [](const Row &row) {
    return row.range.lo == row.range.hi ? huge : row.range.hi - row.range.lo;
  });
  const Interval range = narrowest->range;
  if (range.lo == range.hi || isHuge(range.lo) || isHuge(range.hi))
    effort.hasFailed = true;
  const Wide middle = divideDown(range.lo + range.hi, 2);
  for (const Interval half : {Interval{range.lo, middle}, Interval{middle + 1, range.hi}}) {
    narrowest->range = half;
    if (point = effort.isSpent() ? std::nullopt : findIntegerPoint(rows, variables, effort); point)
      break;
  }
  return point;
}

} // namespace gpuc::solver
