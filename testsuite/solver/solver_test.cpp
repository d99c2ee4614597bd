// The solver against enumeration.
#include "solver/solver.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

namespace gpuc::solver {
namespace {

using namespace abi;
using Kind = Term::Kind;

struct Random {
  int operator()(int lo, int hi) { return std::uniform_int_distribution(lo, hi)(engine); }
  std::mt19937 engine{11}; // NOLINT(bugprone-random-generator-seed)
};

TEST(Omega, AgreesWithEnumeration) {
  Random between;
  int solvable = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::vector<Row> rows{{{1, 0, 0}, {-4, 4}}, {{0, 1, 0}, {-4, 4}}, {{0, 0, 1}, {-4, 4}}};
    for (int k = between(1, 3); k > 0; --k) {
      const int lo = between(-30, 30);
      rows.push_back({{between(-13, 13), between(-13, 13), between(-13, 13)},
                      {lo, between(0, 3) == 0 ? huge : lo + between(0, 5)}});
    }
    const auto satisfies = [&](const Point &point) {
      return std::ranges::all_of(rows, [&](const Row &row) {
        const Wide sum =
            std::inner_product(point.begin(), point.end(), row.factors.begin(), Wide{});
        return row.range.contains({sum, sum});
      });
    };
    bool exists = false;
    for (int k = 0; k < 9 * 9 * 9 && !exists; ++k)
      exists = satisfies({k % 9 - 4, k / 9 % 9 - 4, k / 81 - 4});
    Effort effort{10'000'000};
    const std::optional<Point> point = findIntegerPoint(rows, 3, effort);
    ASSERT_FALSE(effort.isSpent()) << round;
    ASSERT_EQ(point.has_value(), exists) << round;
    ASSERT_TRUE(!point || satisfies(*point)) << round;
    solvable += exists ? 1 : 0;
  }
  EXPECT_GT(solvable, 5000);
  EXPECT_LT(solvable, 15'000);
}

/// Random formulas over two indices, with a plain interpreter for them.
class Formulas {
public:
  explicit Formulas(Random &random) : between(random) {}

  TermId constant(std::int64_t value) { return add({.value = value}); }
  TermId index(int d) { return add({.kind = Kind::Index, .value = d}); }
  TermId binary(Kind kind, TermId a, TermId b) { return add({kind, 0, a, b}); }

  TermId integer(int depth) { // NOLINT(misc-no-recursion)
    if (depth == 0)
      return between(0, 3) == 0 ? constant(between(-9, 9)) : index(between(0, 1));
    const TermId a = integer(depth - 1);
    switch (between(0, 9)) {
    case 0:
      return binary(Kind::Quotient, a, constant(between(1, 5) * (between(0, 3) == 0 ? -1 : 1)));
    case 1:
      return binary(Kind::Remainder, a, constant(between(1, 9)));
    case 2:
      return add({between(0, 1) == 0 ? Kind::Signed : Kind::Unsigned,
                  static_cast<std::uint8_t>(between(0, 1) == 0 ? between(2, 5) : 32), a});
    case 3: {
      const TermId natural = add({Kind::Unsigned, 16, a});
      return binary(Kind::BitAnd, natural, constant(between(0, 15)));
    }
    case 4: {
      const TermId test = condition(depth - 1);
      return add({Kind::Select, 0, test, a, integer(depth - 1)});
    }
    case 5:
    case 6:
      return binary(Kind::Multiply, a, constant(between(-7, 7)));
    default:
      return binary(Kind::Add, a, integer(depth - 1));
    }
  }

  TermId condition(int depth) { // NOLINT(misc-no-recursion)
    const int choice = between(0, depth == 0 ? 2 : 5);
    const TermId a = choice < 3 ? integer(depth) : condition(depth - 1);
    if (choice == 3)
      return add({Kind::Not, 0, a});
    if (choice < 3)
      return binary(choice == 0 ? Kind::Equal : Kind::Less, a, integer(depth));
    return binary(choice == 4 ? Kind::And : Kind::Or, a, condition(depth - 1));
  }

  [[nodiscard]] std::vector<std::int64_t> evaluate(std::array<std::int64_t, 2> item) const {
    std::vector<std::int64_t> values(footprint.terms.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      const Term &term = footprint.terms[k];
      const std::int64_t a = values[term.a];
      const std::int64_t b = values[term.b];
      const std::int64_t period = std::int64_t{1} << term.bits;
      const std::map<Kind, std::int64_t> results{
          {Kind::Constant, term.value},
          {Kind::Index, item[term.value & 1]},
          {Kind::Unsigned, a & (period - 1)},
          {Kind::Signed, ((a + period / 2) & (period - 1)) - period / 2},
          {Kind::Add, a + b},
          {Kind::Multiply, term.kind == Kind::Multiply ? a * b : 0},
          {Kind::Quotient, b == 0 ? 0 : a / b},
          {Kind::Remainder, b == 0 ? 0 : a % b},
          {Kind::BitAnd, a & b},
          {Kind::Less, a < b},
          {Kind::Equal, a == b},
          {Kind::Not, a == 0},
          {Kind::And, a & b},
          {Kind::Or, a | b},
          {Kind::Select, a != 0 ? b : values[term.c]}};
      values[k] = results.at(term.kind);
    }
    return values;
  }

  Footprint footprint;

private:
  TermId add(Term term) {
    footprint.terms.push_back(term);
    return footprint.terms.size() - 1;
  }

  Random &between;
};

TEST(Solver, FindsJustTheRacesAndViolationsThatEnumerationDoes) {
  Random between;
  std::array<int, 2> counts{};
  constexpr int rounds = 3000;
  for (int round = 0; round < rounds; ++round) {
    Formulas formulas(between);
    for (int k = between(1, 3); k > 0; --k) {
      const TermId offset = formulas.integer(between(1, 3));
      formulas.footprint.accesses.push_back(
          {.offset = formulas.binary(Kind::Add, offset, formulas.constant(between(0, 40))),
           .bytes = formulas.constant(between(1, 2)),
           .guard = formulas.condition(between(0, 1)),
           .writes = between(0, 1) == 0});
    }
    const std::array<Axis, 2> space{
        {{between(-3, 3), between(1, 3)}, {between(-3, 3), between(1, 4)}}};
    const std::array<Place, 1> objects{{{0, 0, between(20, 60)}}};

    bool leaves = false;
    std::map<std::int64_t, std::pair<std::set<std::int64_t>, bool>> itemsAndWrite;
    for (std::int64_t k = 0; k < space[0].count * space[1].count; ++k) {
      const auto values = formulas.evaluate(
          {space[0].lower + k / space[1].count, space[1].lower + k % space[1].count});
      for (const Access &access : formulas.footprint.accesses) {
        const std::int64_t end = values[access.offset] + values[access.bytes];
        const bool isInside = values[access.offset] >= 0 && end <= objects[0].bytes;
        leaves |= values[access.guard] != 0 && !isInside;
        for (auto byte = values[access.offset]; values[access.guard] != 0 && isInside && byte < end;
             ++byte) {
          itemsAndWrite[byte].first.insert(k);
          itemsAndWrite[byte].second |= access.writes;
        }
      }
    }
    const bool races = std::ranges::any_of(itemsAndWrite, [](const auto &entry) {
      return entry.second.second && entry.second.first.size() > 1;
    });

    Solver solver(formulas.footprint, {space, {}, objects});
    const Solver::Bounds bounds = solver.checkBounds();
    ASSERT_EQ(bounds.areProved, !leaves) << round;
    ASSERT_EQ(bounds.violation.has_value(), leaves) << round;
    const std::optional<Finding> race = solver.findRace();
    ASSERT_EQ(race.has_value(), races) << round;
    if (race) {
      ASSERT_EQ(race->kind, Finding::Kind::Race) << round;
      ASSERT_NE(race->items[0], race->items[1]) << round;
      ASSERT_GT(itemsAndWrite[race->offset].first.size(), 1U) << round;
    }
    counts = {counts[0] + (leaves ? 1 : 0), counts[1] + (races ? 1 : 0)};
  }
  for (const int count : counts)
    EXPECT_TRUE(rounds / 10 < count && count < rounds * 9 / 10) << count;
}

TEST(Solver, ARunFillsItsRangeOnlyWithoutGaps) {
  Random between;
  int dense = 0;
  for (int round = 0; round < 5000; ++round) {
    Formulas formulas(between);
    TermId start = formulas.constant(between(-12, 12));
    for (const int d : {0, 1}) {
      const TermId step = formulas.constant(between(-12, 12));
      start = formulas.binary(Kind::Add, start,
                              formulas.binary(Kind::Multiply, formulas.index(d), step));
    }
    const std::array<Axis, 2> space{
        {{between(-3, 3), between(1, 5)}, {between(-3, 3), between(1, 5)}}};
    const abi::Run run{0, {start}, between(1, 4)};
    std::set<std::int64_t> bytes;
    for (std::int64_t k = 0; k < space[0].count * space[1].count; ++k) {
      const std::int64_t offset = formulas.evaluate(
          {space[0].lower + k / space[1].count, space[1].lower + k % space[1].count})[start];
      for (std::int64_t byte = 0; byte < run.bytes; ++byte)
        bytes.insert(offset + byte);
    }
    const ByteRange filled = Solver(formulas.footprint, {space, {}}).filled(run);
    const bool hasNoGap = *bytes.rbegin() - *bytes.begin() + 1 == std::ssize(bytes);
    ASSERT_EQ(filled.end - filled.begin, hasNoGap ? std::ssize(bytes) : 0) << round;
    ASSERT_TRUE(!hasNoGap || filled.begin == *bytes.begin()) << round;
    dense += hasNoGap ? 1 : 0;
  }
  EXPECT_GT(dense, 250);
}

} // namespace
} // namespace gpuc::solver
