// No kernel sees a value that nothing has given, and arithmetic is the same on every device.
#include "testsuite/support/checks.h"

#include <array>
#include <cfenv>
#include <cmath>
#include <limits>
#include <sstream>

namespace {

using Ints = std::vector<int>;

constexpr int n = 1000;

// NOLINTBEGIN(clang-analyzer-core.*, cppcoreguidelines-init-variables): unset values are tested.
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wsometimes-uninitialized"
#pragma GCC diagnostic ignored "-Wreturn-type"

TEST(Unset, LocalsStartAsZeroEachTimeTheyAreDeclared) {
  const Ints index = counting(n, 0);
  Ints y(n);
  gpuc::parallel_for(n, [&](int i) {
    for (int round = 0; round < 3; ++round) {
      std::array<int, 50> cells;
      int chosen;
      if (index[i] % 3 == round)
        chosen = 1000;
      cells[(index[i] + round) % 50] = 7;
      y[i] += chosen + std::accumulate(cells.begin(), cells.end(), 0);
    }
  });
  EXPECT_EQ(y, Ints(n, 1021));
}

TEST(Unset, ScratchAndPerItemStartAsZero) {
  const Ints x(n, 1);
  Ints sums(4 * 500);
  gpuc::parallel_teams(sums.size(), gpuc::shape<256>(), [&](auto team, int b) {
    const gpuc::scratch<int, 256> part(team);
    gpuc::per_item<int> own(team);
    team.each([&](int t) {
      if (b % 4 * 256 + t < n)
        *own = x[b % 4 * 256 + t];
    });
    team.each([&](int t) {
      if (b % 4 * 256 + t < n || t % 2 == 0)
        part[t] = *own;
    });
    for (int half = 128; half > 0; half /= 2)
      team.each([&](int t) {
        if (t < half)
          part[t] += part[t + half];
      });
    sums[b] = part[0];
  });
  EXPECT_TRUE(holds(sums, [](int b) { return b % 4 == 3 ? n - 768 : 256; }));
}

TEST(Unset, TheUnwrittenPartOfABufferIsZero) {
  for (int round = 0; round < 3; ++round) {
    gpuc::buffer<int> flux(n, gpuc::uninitialized);
    gpuc::parallel_for(gpuc::range{1, n - 1}, [&](int i) { flux[i] = 1; });
    EXPECT_EQ(gpuc::reduce(n, 0, std::plus<>{}, [&](int i) { return flux[i]; }), n - 2);
    gpuc::parallel_for(n, [&](int i) { flux[i] = 77; });
  }
}

int limiter(int ratio) {
  if (ratio > 0)
    return ratio;
}

TEST(Unset, AFunctionThatEndsWithoutItsReturn) {
  Ints x(n, 1);
  const auto limit = [&] { gpuc::parallel_for(n, [&](int i) { x[i] = limiter(x[i]) + 1; }); };
  limit();
  EXPECT_EQ(x, Ints(n, 2));
  x[5] = 0;
  EXPECT_TRUE(failsWith({"limiter' ended without a return"}, limit));
}
// NOLINTEND(clang-analyzer-core.*, cppcoreguidelines-init-variables)

template <class T> void expectDivisionsChecked() {
  std::vector<T> a(n, 10), b(n, 3), y(n);
  const auto divide = [&] { gpuc::parallel_for(n, [&](int i) { y[i] = a[i] / b[i]; }); };
  divide();
  EXPECT_EQ(y, std::vector<T>(n, 3));
  b[7] = 0;
  EXPECT_TRUE(failsWith({"division of 10 by 0", "values_test.cpp:"}, divide));
  EXPECT_TRUE(failsWith({"by 0 has no result"}, [&, divisor = b[7]] {
    gpuc::parallel_for(n, [&](int i) { y[i] = a[i] % divisor; });
  }));
}

TEST(Arithmetic, AnIntegerDivisionByZeroIsAnError) {
  expectDivisionsChecked<int>();
  expectDivisionsChecked<std::uint64_t>();
  Ints zero(1);
  EXPECT_TRUE(failsWith({"division of 7 by 0"}, [&] {
    gpuc::parallel_for(1, [&](int i) { zero[i] = std::div(7, zero[i]).rem; });
  }));
  EXPECT_TRUE(failsWith({"by 0"}, [&, none = 0L] {
    gpuc::parallel_for(1, [&](int i) { zero[i] = static_cast<int>(std::ldiv(7, none).quot); });
  }));
  Ints a(1, std::numeric_limits<int>::min()), b(1, -1);
  EXPECT_TRUE(failsWith({"by -1"}, [&] { gpuc::parallel_for(1, [&](int i) { a[i] /= b[i]; }); }));
}

TEST(Arithmetic, ADivisionThatDoesNotRunIsNoError) {
  Ints y(n);
  const auto divide = [&](int divisor) {
    gpuc::parallel_for(n, [&](int i) { y[i] = divisor == 0 ? -1 : 12 / divisor; });
  };
  divide(0);
  EXPECT_EQ(y, Ints(n, -1));
  divide(4);
  EXPECT_EQ(y, Ints(n, 3));
}

TEST(Arithmetic, FloatAtomicsKeepSubnormalNumbers) {
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  constexpr float least = std::numeric_limits<float>::min();
  for (const int bins : {1, 10, 100'000}) {
    const Ints index = counting(100'000, 0);
    std::vector<float> sums(bins);
    gpuc::parallel_for(index.size(), [&](int i) { gpuc::atomic_add(sums[index[i] % bins], tiny); });
    const int each = 100'000 / bins;
    EXPECT_EQ(sums, std::vector<float>(bins, tiny * static_cast<float>(each)));
  }
  // The target, the addend or only the sum is subnormal.
  std::vector<float> sums{tiny, least, 1.5F * least, tiny};
  const std::vector<float> addends{least, tiny, -least, 0};
  gpuc::parallel_for(4, [&](int i) { gpuc::atomic_add(sums[i], addends[i]); });
  EXPECT_EQ(sums, (std::vector<float>{least + tiny, least + tiny, least / 2, tiny}));
}

TEST(Arithmetic, AKernelRaisesNoTrapOnTheCpu) {
  std::vector<double> x(100'000), y(x.size());
  x[4] = 2;
  feenableexcept(FE_INVALID | FE_DIVBYZERO);
  gpuc::parallel_for(x.size(), [&](int i) { y[i] = x[i] != 0 ? 1 / x[i] : 0; });
  EXPECT_EQ(fedisableexcept(FE_ALL_EXCEPT), FE_INVALID | FE_DIVBYZERO);
  EXPECT_TRUE(holds(y, [](int i) { return i == 4 ? 0.5 : 0; }));
}

TEST(Arithmetic, AnotherRoundingModeIsAnError) {
  std::vector<double> x(n, 1);
  Ints y(n);
  std::fesetround(FE_UPWARD);
  const auto refusal =
      failsWith({"round to nearest"}, [&] { gpuc::parallel_for(n, [&](int i) { x[i] /= 3; }); });
  const auto ofIntegers = failsWith({"round to nearest"}, [&] {
    gpuc::parallel_for(n, [&](int i) { y[i] = static_cast<int>(std::lrint(x[i])); });
  });
  gpuc::parallel_for(n, [&](int i) { y[i] = i * static_cast<int>(std::floor(std::fabs(x[i]))); });
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(refusal);
  EXPECT_TRUE(ofIntegers);
  EXPECT_EQ(y, counting(n, 0));
}

TEST(Operators, OneThatBreaksALawIsRefusedWithAnExample) {
  const std::vector<double> x(100'000, 2.0);
  const auto reduceBy = [&](auto combine) {
    return [&x, combine] {
      static_cast<void>(gpuc::reduce(x.size(), 0.0, combine, [&](int i) { return x[i] + i % 3; }));
    };
  };
  EXPECT_TRUE(failsWith({"the operator is not", "a = ", "values_test.cpp:"},
                        reduceBy([](double s, double v) { return s + v * v; })));
  EXPECT_TRUE(failsWith({"not commutative"}, reduceBy([](double, double v) { return v; })));
  EXPECT_TRUE(
      failsWith({"not associative"}, reduceBy([](double a, double b) { return (a + b) / 2; })));
  Ints cells = counting(n, 1);
  EXPECT_TRUE(failsWith({"not associative"}, [&] {
    gpuc::inclusive_scan(cells, cells, [](int a, int b) { return a - b; });
  }));
}

TEST(Operators, OneThatIsWrongOnlyOnSomeValuesOrByALittle) {
  constexpr int many = 100'000;
  const auto sumBy = [&](auto initial, auto combine, auto valueOf) {
    return failsWith({"the operator is not"},
                     [&] { static_cast<void>(gpuc::reduce(many, initial, combine, valueOf)); });
  };
  EXPECT_TRUE(sumBy(
      0, [](int a, int b) { return b == -999 ? a : a + b; },
      [](int i) { return i % 3 == 0 ? -999 : 1; }));
  EXPECT_TRUE(sumBy(
      0, [](int a, int b) { return std::clamp(a + b, -30'000, 30'000); },
      [](int i) { return i % 3 == 0 ? 20'000 : -20'000; }));
  struct Wide {
    std::array<double, 40> sums;
    double count;
  };
  EXPECT_TRUE(
      sumBy(Wide{}, [](Wide a, const Wide &) { return ++a.count, a; }, [](int) { return Wide{}; }));
  std::vector<float> ones(many, 1);
  EXPECT_TRUE(failsWith({"not associative"}, [&] {
    gpuc::inclusive_scan(ones, ones, [](float a, float b) { return 0.9999F * a + b; });
  }));
}

TEST(Operators, ANanHidesNoExtreme) {
  struct Best {
    double value;
    int index;
    double total;
  };
  const auto larger = [](double a, double b) { return std::max(a, b); };
  const auto better = [](Best a, Best b) {
    const Best &best = a.value < b.value ? b : a;
    return Best{best.value, best.index, a.total + b.total};
  };
  for (const int count : {5, 4096, 300'001}) {
    for (const int place : {1, count / 2, count - 1}) {
      std::vector<double> x(count, NAN);
      x[0] = count % 2 == 0 ? NAN : 1;
      x[place] = 5;
      EXPECT_EQ(gpuc::reduce(count, -HUGE_VAL, larger, [&](int i) { return x[i]; }), 5);
      const Best best = gpuc::reduce(count, Best{-HUGE_VAL, -1, 0}, better,
                                     [&](int i) { return Best{x[i], i, 1}; });
      EXPECT_EQ(std::tuple(best.value, best.index, best.total), std::tuple(5, place, count));
      gpuc::inclusive_scan(x, x, larger);
      EXPECT_EQ(std::count(x.begin(), x.end(), 5), count - place);
    }
  }
}

TEST(Operators, OneThatIsRightOnItsValuesIsNot) {
  const Ints x = counting(n, 1);
  EXPECT_EQ(gpuc::reduce(
                n, 0, [](int s, int v) { return s + std::abs(v); }, [&](int i) { return x[i]; }),
            n * (n + 1) / 2);
  EXPECT_NEAR(gpuc::reduce(
                  n, 0.0, [](double a, double b) { return std::hypot(a, b); },
                  [&](int i) { return 0.1 * x[i] / x[i]; }),
              0.1 * std::sqrt(n), 1e-12);
  EXPECT_EQ(std::abs(gpuc::reduce(
                n, 0, [](int a, int b) { return std::abs(a) < std::abs(b) ? b : a; },
                [&](int i) { return x[i] % 2 == 0 ? 9 : -9; })),
            9);
  Ints filled(n);
  filled[3] = 5;
  gpuc::inclusive_scan(filled, filled, [](int a, int b) { return b != 0 ? b : a; });
  EXPECT_TRUE(holds(filled, [](int i) { return i < 3 ? 0 : 5; }));
}

struct State {
  int output;
  std::array<const State *, 2> next;
};
extern const State odd;
constexpr State even{1, {&even, &odd}};
constexpr State odd{2, {&odd, &even}};

int walk(unsigned bits) {
  int total = 0;
  for (const State *state = &even; bits != 0; bits >>= 1U) {
    state = state->next[bits & 1U];
    total += state->output;
  }
  return total;
}

TEST(Tables, MayPointIntoThemselves) {
  Ints y(n);
  gpuc::parallel_for(n, [&](int i) { y[i] = walk(i); });
  EXPECT_TRUE(holds(y, walk));
}

TEST(Throws, MayBuildTheirMessageInAStream) {
  Ints x(n, 4);
  const auto step = [&] {
    gpuc::parallel_for(n, [&](int i) {
      if (x[i] < 0) {
        std::ostringstream text;
        text << "negative: " << x[i];
        throw std::domain_error(text.str());
      }
      ++x[i];
    });
  };
  step();
  EXPECT_EQ(x, Ints(n, 5));
  x[1] = -1;
  EXPECT_TRUE(failsWith({"values_test.cpp:"}, step));
}

TEST(Frames, ALargeOneRuns) {
  const Ints index = counting(64, 0);
  Ints y(64);
  gpuc::parallel_for(64, [&](int i) {
    std::array<int, 25'000> cells;
    std::iota(cells.begin(), cells.end(), i);
    y[i] = cells[index[i] * 300];
  });
  EXPECT_TRUE(holds(y, [](int i) { return 301 * i; }));
}

} // namespace
