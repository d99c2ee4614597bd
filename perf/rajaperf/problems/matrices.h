// Dense linear algebra, written naively: most items run a long loop of their own.
#pragma once

#include "perf/rajaperf/problems/problem.h"

#include <utility>

namespace perf::raja {

/// The moments of an angular flux, for each zone and energy group of a transport code.
template <class S> struct Ltimes : Problem {
  static constexpr const char *name = "LTIMES";
  Index zones, groups = 32, moments = 25, directions = 64;
  In<S> weights{}, flux{};
  Out<S> result{};

  explicit Ltimes(Size size) : zones(pick(size, 5, 488, 16'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(weights, moments * directions, Role::In, Between{0, 1});
    visit(flux, zones * groups * directions, Role::In, Between{0, 1});
    visit(result, zones * groups * moments, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * zones * groups * (directions + 2 * moments); }

  PERF_ITEM void item(Index z, Index g, Index m) {
    for (Index d = 0; d < directions; ++d)
      result[(z * groups + g) * moments + m] +=
          weights[m * directions + d] * flux[(z * groups + g) * directions + d];
  }

  void launches() { S::each(Loop<&Ltimes::item>{}, *this, zones, groups, moments); }
};

template <class S> struct Gemm : Problem {
  static constexpr const char *name = "GEMM";
  Index n, depth;
  double alpha = 0.62;
  In<S> a{}, b{};
  Out<S> c{};

  explicit Gemm(Size size) : n(pick(size, 45, 1000, 5000)), depth(pick(size, 37, 1200, 120)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n * depth, Role::In, Between{0, 1});
    visit(b, depth * n, Role::In, Between{0, 1});
    visit(c, n * n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * (n + 2 * depth); }

  PERF_ITEM void item(Index i, Index j) {
    double sum = 0;
    for (Index k = 0; k < depth; ++k)
      sum += alpha * a[i * depth + k] * b[k * n + j];
    c[i * n + j] = sum;
  }

  void launches() { S::each(Loop<&Gemm::item>{}, *this, n, n); }
};

/// A matrix times a vector, and its transpose times the result.
template <class S> struct Atax : Problem {
  static constexpr const char *name = "ATAX";
  Index n;
  In<S> a{}, x{};
  Out<S> between{}, y{};

  explicit Atax(Size size) : n(pick(size, 75, 1000, 8000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n * n, Role::In, Between{0, 1});
    visit(x, n, Role::In, Between{0, 1});
    visit(between, n, Role::Out, Between{0, 1});
    visit(y, n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * 2; }

  PERF_ITEM void row(Index i) {
    double sum = 0;
    for (Index j = 0; j < n; ++j)
      sum += a[i * n + j] * x[j];
    between[i] = sum;
  }

  PERF_ITEM void column(Index j) {
    double sum = 0;
    for (Index i = 0; i < n; ++i)
      sum += a[i * n + j] * between[i];
    y[j] = sum;
  }

  void launches() {
    S::each(Loop<&Atax::row>{}, *this, n);
    S::each(Loop<&Atax::column>{}, *this, n);
  }
};

/// A step of diffusion by alternating directions. Each item solves one tridiagonal system.
template <class S> struct Adi : Problem {
  static constexpr const char *name = "ADI";
  Index n;
  double rateY = 1, rateX = 0.5;
  Out<S> u{}, v{}, p{}, q{};

  explicit Adi(Size size) : n(pick(size, 75, 1002, 4002)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(u, n * n, Role::InOut, Between{0, 1});
    for (auto *array : {&v, &p, &q})
      visit(*array, n * n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * 2 * 4; }

  /// Solves for line `i` of `to`, whose elements are `along` apart, and its lines `across`.
  template <class Field>
  PERF_ITEM void solve(Field &from, Field &to, Index i, Index along, Index across, double rate,
                       double otherRate) {
    const Index line = i * across, own = i * n;
    to[line] = 1;
    p[own] = 0;
    q[own] = to[line];
    for (Index j = 1; j < n - 1; ++j) {
      const Index at = line + j * along;
      p[own + j] = rate / (1 + 2 * rate - rate * p[own + j - 1]);
      q[own + j] = (otherRate * from[at - across] + (1 - 2 * otherRate) * from[at] +
                    otherRate * from[at + across] + rate * q[own + j - 1]) /
                   (1 + 2 * rate - rate * p[own + j - 1]);
    }
    to[line + (n - 1) * along] = 1;
    for (Index j = n - 2; j >= 1; --j)
      to[line + j * along] = p[own + j] * to[line + (j + 1) * along] + q[own + j];
  }

  PERF_ITEM void column(Index i) { solve(u, v, i, n, 1, rateY, rateX); }
  PERF_ITEM void row(Index i) { solve(v, u, i, 1, n, rateX, rateY); }

  void launches() {
    S::each(Loop<&Adi::column>{}, *this, Range{1, n - 1});
    S::each(Loop<&Adi::row>{}, *this, Range{1, n - 1});
  }
};

/// The shortest paths between all pairs, with a launch for each node that they may pass through.
/// The large size stops after a few of those.
template <class S> struct FloydWarshall : Problem {
  static constexpr const char *name = "FLOYD_WARSHALL";
  /// `pivots` is even, so that the two matrices end where they began.
  Index n, pivots, via = 0;
  Out<S> known{}, better{};

  explicit FloydWarshall(Size size)
      : n(pick(size, 45, 1000, 5600)), pivots(pick(size, 44, 1000, 8)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(known, n * n, Role::InOut, Between{0, 1});
    visit(better, n * n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * pivots * n * n * 2; }

  PERF_ITEM void item(Index i, Index j) {
    const double direct = known[i * n + j], detour = known[i * n + via] + known[via * n + j];
    better[i * n + j] = direct < detour ? direct : detour;
  }

  void launches() {
    for (via = 0; via < pivots; ++via) {
      S::each(Loop<&FloydWarshall::item>{}, *this, n, n);
      std::swap(known, better);
    }
  }
};

} // namespace perf::raja
