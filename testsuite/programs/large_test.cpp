// Kernels of the size that generators write. They are cut into pieces, and must equal serial loops.
#include "testsuite/support/checks.h"

#include <array>

// clang-format off
#define TEN(F, k) F(k##0) F(k##1) F(k##2) F(k##3) F(k##4) F(k##5) F(k##6) F(k##7) F(k##8) F(k##9)
#define HUNDRED(F, k) TEN(F, k##0) TEN(F, k##1) TEN(F, k##2) TEN(F, k##3) TEN(F, k##4) \
                      TEN(F, k##5) TEN(F, k##6) TEN(F, k##7) TEN(F, k##8) TEN(F, k##9)
#define FROM_100_TO_799(F) HUNDRED(F, 1) HUNDRED(F, 2) HUNDRED(F, 3) HUNDRED(F, 4) HUNDRED(F, 5) \
                           HUNDRED(F, 6) HUNDRED(F, 7)
// clang-format on

namespace {

using Words = std::vector<unsigned>;

constexpr int n = 3000;

// `optnone` spares only the host, whose optimiser would take a minute.

// The cases have gaps and either sign, and some fall through.
#define CASE(k)                                                                                    \
  case 3 * (k) - 1500:                                                                             \
    s += x[(i + (k)) % x.size()] * x[x[(k)]];                                                      \
    if ((k) % 10 != 0 || x[i] % 5 != 0)                                                            \
      break;                                                                                       \
    [[fallthrough]];

[[clang::optnone]] unsigned choose(const Words &x, int i) { // NOLINT(readability-function-size)
  unsigned s = 1;
  switch (i - 1500) {
    FROM_100_TO_799(CASE)
  default:
    s *= 3;
  }
  return s;
}

#define STEP(k)                                                                                    \
  if (s % 3 == (k) % 3)                                                                            \
    for (unsigned round = 0; round < x[(k)] / 800; ++round)                                        \
      t += x[x[(k) + round]];                                                                      \
  s = s * 5 + t;

[[clang::optnone]] unsigned walk(const Words &x, int i) { // NOLINT(readability-function-size)
  unsigned s = x[i], t = 0;
  for (unsigned pass = 0; pass <= x[i] % 2; ++pass) {
    FROM_100_TO_799(STEP)
  }
  return s;
}

template <unsigned (*Compute)(const Words &, int)> void expectSerialResults() {
  Words x(n), y(n);
  for (int i = 0; i < n; ++i)
    x[i] = i * 7919 % n;
  const auto launch = [&] { gpuc::parallel_for(n, [&](int i) { y[i] = Compute(x, i); }); };
  launch();
  EXPECT_TRUE(holds(y, [&](int i) { return Compute(x, i); }));
  x[555] = n;
  EXPECT_TRUE(failsWith({"index 3000 is out of bounds of 'x'"}, launch));
}

TEST(Large, ASwitch) { expectSerialResults<choose>(); }
TEST(Large, BranchesAndLoops) { expectSerialResults<walk>(); }

TEST(Large, AWideReduction) {
  using Row = std::array<int, 1500>;
  const Row sums = gpuc::reduce(
      n, Row{},
      [](Row a, const Row &b) {
        for (std::size_t k = 0; k < a.size(); ++k)
          a[k] += b[k];
        return a;
      },
      [](int i) {
        Row row{};
        row[i % row.size()] = i;
        return row;
      });
  EXPECT_TRUE(holds(sums, [](int k) { return 2 * k + 1500; }));
}

} // namespace
