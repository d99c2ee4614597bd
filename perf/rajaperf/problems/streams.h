// Single loops, in which each item reads a few elements near its own.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

/// Its best rate at the large size is taken as the memory's limit.
template <class S> struct Triad : Problem {
  static constexpr const char *name = "TRIAD";
  Index n;
  double scale = 0.3;
  In<S> b{}, c{};
  Out<S> a{};

  explicit Triad(Size size) : n(pick(size, 10'007, 1'000'000, 48'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n, Role::Out, Between{0, 1});
    visit(b, n, Role::In, Between{0, 1});
    visit(c, n, Role::In, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 3; }
  PERF_ITEM void item(Index i) { a[i] = b[i] + scale * c[i]; }
  void launches() { S::each(Loop<&Triad::item>{}, *this, n); }
};

template <class S> struct Fir : Problem {
  static constexpr const char *name = "FIR";
  static constexpr int mostTaps = 16;
  Index n;
  /// As in RAJAPerf, the kernel learns this only when it runs.
  Index taps = mostTaps;
  double weights[mostTaps]{};
  In<S> signal{};
  Out<S> filtered{};

  explicit Fir(Size size) : n(pick(size, 10'007, 1'000'000, 32'000'000)) {
    for (int tap = 0; tap < taps; ++tap)
      weights[tap] = tap % 5 == 0 ? 3 : -1;
  }

  template <class Visit> void arrays(Visit visit) {
    visit(signal, n + taps, Role::In, Between{-1, 1});
    visit(filtered, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 2; }

  PERF_ITEM void item(Index i) {
    double sum = 0;
    for (Index tap = 0; tap < taps; ++tap)
      sum += weights[tap] * signal[i + tap];
    filtered[i] = sum;
  }

  void launches() { S::each(Loop<&Fir::item>{}, *this, n); }
};

/// The first of the Livermore loops.
template <class S> struct Hydro1d : Problem {
  static constexpr const char *name = "HYDRO_1D";
  Index n;
  double q = 0.2, r = 0.3, t = 0.4;
  In<S> y{}, z{};
  Out<S> x{};

  explicit Hydro1d(Size size) : n(pick(size, 10'007, 1'000'000, 32'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, n, Role::Out, Between{0, 1});
    visit(y, n, Role::In, Between{0, 1});
    visit(z, n + 12, Role::In, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 3; }
  PERF_ITEM void item(Index i) { x[i] = q + y[i] * (r * z[i + 10] + t * z[i + 11]); }
  void launches() { S::each(Loop<&Hydro1d::item>{}, *this, n); }
};

/// The seventh: a fragment of an equation of state.
template <class S> struct Eos : Problem {
  static constexpr const char *name = "EOS";
  Index n;
  double q = 0.2, r = 0.3, t = 0.4;
  In<S> y{}, z{}, u{};
  Out<S> x{};

  explicit Eos(Size size) : n(pick(size, 10'007, 1'000'000, 24'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, n, Role::Out, Between{0, 1});
    visit(y, n, Role::In, Between{0, 1});
    visit(z, n, Role::In, Between{0, 1});
    visit(u, n + 7, Role::In, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 4; }

  PERF_ITEM void item(Index i) {
    const double near = u[i + 3] + r * (u[i + 2] + r * u[i + 1]);
    const double far = u[i + 6] + q * (u[i + 5] + q * u[i + 4]);
    x[i] = u[i] + r * (z[i] + r * y[i]) + t * (near + t * far);
  }

  void launches() { S::each(Loop<&Eos::item>{}, *this, n); }
};

/// The tenth: a new value enters a table of backward differences, which has a row for each order.
template <class S> struct DiffPredict : Problem {
  static constexpr const char *name = "DIFF_PREDICT";
  static constexpr int orders = 10;
  Index n;
  In<S> latest{};
  Out<S> table{};

  explicit DiffPredict(Size size) : n(pick(size, 10'007, 1'000'000, 8'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(latest, n, Role::In, Between{0, 1});
    visit(table, orders * n, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 2 * orders; }

  PERF_ITEM void item(Index i) {
    double difference = latest[i];
    for (int order = 0; order < orders - 1; ++order) {
      const double next = difference - table[i + order * n];
      table[i + order * n] = difference;
      difference = next;
    }
    table[i + (orders - 1) * n] = difference;
  }

  void launches() { S::each(Loop<&DiffPredict::item>{}, *this, n); }
};

/// The twenty-second: Planck's distribution.
template <class S> struct Planckian : Problem {
  static constexpr const char *name = "PLANCKIAN";
  Index n;
  In<S> x{}, u{}, v{};
  Out<S> y{}, w{};

  explicit Planckian(Size size) : n(pick(size, 10'007, 1'000'000, 20'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    for (auto *array : {&x, &u, &v})
      visit(*array, n, Role::In, Between{0.5, 1.5});
    visit(y, n, Role::Out, Between{0, 1});
    visit(w, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 5; }

  PERF_ITEM void item(Index i) {
    y[i] = u[i] / v[i];
    w[i] = x[i] / (std::exp(y[i]) - 1);
  }

  void launches() { S::each(Loop<&Planckian::item>{}, *this, n); }
};

/// The real roots of quadratic equations, where they have any.
template <class S> struct IfQuad : Problem {
  static constexpr const char *name = "IF_QUAD";
  Index n;
  In<S> a{}, b{}, c{};
  Out<S> lower{}, upper{};

  explicit IfQuad(Size size) : n(pick(size, 10'007, 1'000'000, 20'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n, Role::In, [](Index, double random) { return random < 0.5 ? random - 1 : random; });
    visit(b, n, Role::In, Between{0.5, 1});
    visit(c, n, Role::In, Between{0.6, 1});
    visit(lower, n, Role::Out, Between{0, 1});
    visit(upper, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * 5; }

  PERF_ITEM void item(Index i) {
    const double discriminant = b[i] * b[i] - 4 * a[i] * c[i];
    if (discriminant >= 0) {
      const double root = std::sqrt(discriminant);
      upper[i] = (root - b[i]) / (2 * a[i]);
      lower[i] = (-root - b[i]) / (2 * a[i]);
    } else {
      upper[i] = 0;
      lower[i] = 0;
    }
  }

  void launches() { S::each(Loop<&IfQuad::item>{}, *this, n); }
};

} // namespace perf::raja
