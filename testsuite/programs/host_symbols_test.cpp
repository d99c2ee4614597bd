// Globals that kernels name, and calls through the host's virtual tables and function pointers.
#include "testsuite/support/checks.h"

#include <cmath>
#include <fstream>
#include <memory>

namespace {

using Ints = std::vector<int>;

int width = 0;
double factor = 1;
int *cells = nullptr;
int table[4][8];
const Ints *const primes = new Ints{2, 3, 5, 7}; // NOLINT(bugprone-throwing-static-initialization)

struct Settings {
  static inline int offset = 0;
};

int &at(int j, int i) { return cells[j * width + i]; }

int &calls() {
  static int count = 0;
  return count;
}

TEST(Globals, HaveTheirValuesOfTheLaunch) {
  Ints storage(32);
  cells = storage.data();
  for (width = 4; width <= 8; width += 4) {
    factor = width;
    Settings::offset = width / 4;
    gpuc::parallel_for(gpuc::grid{4, width}, [](int j, int i) {
      at(j, i) = static_cast<int>(factor) * (*primes)[j] + Settings::offset;
    });
    EXPECT_EQ(at(3, width - 1), width * 7 + width / 4);
  }
  width = 3;
  EXPECT_TRUE(failsWith({"data race on 'cells'"}, [] {
    gpuc::parallel_for(gpuc::grid{4, 4}, [](int j, int i) { at(j, i) = i; });
  }));
}

TEST(Globals, AreWrittenWithinTheirBounds) {
  static int row[8];
  const auto fill = [](int columns) {
    gpuc::parallel_for(columns, [](int i) {
      static int squares[8];
      squares[i] = i * i;
      table[2][i] = row[i] = i;
      gpuc::atomic_add(calls(), 1);
    });
  };
  fill(8);
  EXPECT_EQ(table[2][7] + row[5] + calls(), 20);
  EXPECT_TRUE(failsWith({"index 8 is out of bounds"}, [&] { fill(9); }));
}

int coarse[4], fine[4] = {1, 2, 3, 4};
int *const levels[] = {coarse, fine};

inline int weight(int i) {
  static int weights[] = {10, 20};
  return weights[i % 2];
}

TEST(Globals, AreReachedThroughConstantTablesAndInlineFunctions) {
  for (int to = 0; to < 2; ++to)
    gpuc::parallel_for(4, [=](int i) { levels[to][i] = levels[1 - to][i] + weight(i); });
  EXPECT_EQ(Ints(fine, fine + 4), (Ints{21, 42, 23, 44}));
}

struct Eos {
  virtual ~Eos() = default;
  [[nodiscard]] virtual double pressure(double density) const = 0;
  [[nodiscard]] virtual double energy(double density) const { return 10 * pressure(density); }
};

struct Ideal : Eos {
  [[nodiscard]] double pressure(double density) const override { return gamma * density; }
  double gamma = 1.5;
};

struct Dense : Ideal {
  Dense() { gamma = 4; }
};

struct Tabulated : Eos {
  [[nodiscard]] double pressure(double density) const override {
    return values[static_cast<int>(density)];
  }
  std::vector<double> values{5, 6, 7};
};

struct Doubled : Eos {
  explicit Doubled(const Eos &other) : inner(other) {}
  [[nodiscard]] double pressure(double density) const override {
    return 2 * inner.pressure(density);
  }
  const Eos &inner;
};

struct FromFile : Eos {
  [[nodiscard]] double pressure(double density) const override {
    std::ifstream("pressures") >> density;
    return density;
  }
};

double energyOf(const Eos *eos, int items) {
  return gpuc::reduce(items, 0.0, std::plus<>{}, [=](int i) { return eos->energy(i); });
}

TEST(VirtualCalls, GoToTheObjectsOwnFunction) {
  const Ideal ideal;
  const Dense dense;
  const auto tabulated = std::make_unique<Tabulated>();
  const Doubled doubled(*tabulated);
  EXPECT_EQ(energyOf(&ideal, 3), 45);
  EXPECT_EQ(energyOf(&dense, 3), 120);
  EXPECT_EQ(energyOf(tabulated.get(), 3), 180);
  EXPECT_EQ(energyOf(&doubled, 3), 360);
  EXPECT_TRUE(failsWith({"index 3 is out of bounds of 'eos.values'"},
                        [&] { energyOf(tabulated.get(), 4); }));
}

TEST(VirtualCalls, ATargetThatCannotRunIsNamed) {
  const FromFile fromFile;
  EXPECT_TRUE(
      failsWith({"a function that the kernel cannot run", "FromFile::pressure(double) const"},
                [&] { energyOf(&fromFile, 3); }));
  EXPECT_TRUE(failsWith({"'eos' is null"}, [&] { energyOf(nullptr, 3); }));
}

double square(double x) { return x * x; }
double scaled(double x) { return factor * x; }

double sumOf(double (*function)(double)) {
  return gpuc::reduce(gpuc::range{1, 4}, 0.0, std::plus<>{},
                      [=](int i) { return function ? function(i) : 1; });
}

TEST(FunctionPointers, LeadToFunctionsLambdasAndTheMathLibrary) {
  factor = 3;
  EXPECT_EQ(sumOf(square), 14);
  EXPECT_EQ(sumOf(scaled), 18);
  EXPECT_EQ(sumOf([](double x) { return -x; }), -6);
  EXPECT_NEAR(sumOf(cbrt), 1 + std::cbrt(2) + std::cbrt(3), 1e-12);
  EXPECT_EQ(sumOf(nullptr), 3);
}

} // namespace
