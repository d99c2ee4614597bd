// Loops that deliver a few numbers to the host. Each baseline reduces in its own way.
#pragma once

#include "perf/rajaperf/problems/problem.h"

#include <climits>

namespace perf::raja {

struct Least {
  double value = HUGE_VAL;
  Index at = -1;

  /// Of equal values, the first wins.
  static PERF_ITEM Least combine(Least a, Least b) {
    return b.value < a.value || (b.value == a.value && b.at < a.at) ? b : a;
  }
};

/// The least element, and where it first occurs.
template <class S> struct FirstMin : Problem {
  static constexpr const char *name = "FIRST_MIN";
  Index n;
  In<S> x{};

  explicit FirstMin(Size size) : n(pick(size, 10'007, 1'000'000, 64'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, n, Role::In,
          [n = n](Index i, double random) { return i == n / 2 || i == n - 2 ? -1 : random; });
  }

  [[nodiscard]] double bytes() const { return 8.0 * n; }
  PERF_ITEM Least item(Index i) { return {x[i], i}; }
  void deliver(Least least) { totals = {least.value, static_cast<double>(least.at)}; }
};

struct Summary {
  int sum = 0, least = INT_MAX, greatest = INT_MIN;

  static PERF_ITEM Summary combine(Summary a, Summary b) {
    return {a.sum + b.sum, b.least < a.least ? b.least : a.least,
            b.greatest > a.greatest ? b.greatest : a.greatest};
  }
};

/// The sum, the least and the greatest of integers.
template <class S> struct Reduce3Int : Problem {
  static constexpr const char *name = "REDUCE3_INT";
  Index n;
  In<S, int> values{};

  explicit Reduce3Int(Size size) : n(pick(size, 10'007, 1'000'000, 128'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(values, n, Role::In, [n = n](Index i, double random) {
      return i == n / 3 ? -58 : i == n - 1 ? 19 : 20 * random - 10;
    });
  }

  [[nodiscard]] double bytes() const { return 4.0 * n; }
  PERF_ITEM Summary item(Index i) { return {values[i], values[i], values[i]}; }
  void deliver(Summary s) { totals = {1.0 * s.sum, 1.0 * s.least, 1.0 * s.greatest}; }
};

/// The indices of the negative elements, in their order, and how many there are.
template <class S> struct IndexList : Problem {
  static constexpr const char *name = "INDEXLIST";
  Index n;
  In<S> x{};
  Out<S, int> list{};

  explicit IndexList(Size size) : n(pick(size, 10'007, 1'000'000, 48'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, n, Role::In, Between{-1, 1});
    visit(list, n, Role::Out, Between{-1, -1});
  }

  [[nodiscard]] double bytes() const { return (8 + 4 / 2.0) * n; }
  [[nodiscard]] PERF_ITEM bool isListed(Index i) const { return x[i] < 0; }
  void deliver(Index count) { totals = {static_cast<double>(count)}; }
};

/// Pi, by the midpoint rule.
template <class S> struct PiReduce : Problem {
  static constexpr const char *name = "PI_REDUCE";
  static constexpr bool hasArrays = false;
  Index n;
  double dx = 1.0 / n;

  explicit PiReduce(Size size) : n(pick(size, 10'007, 1'000'000, 64'000'000)) {}

  template <class Visit> void arrays(Visit) {}
  [[nodiscard]] double bytes() const { return 0; }

  PERF_ITEM double item(Index i) {
    const double x = (static_cast<double>(i) + 0.5) * dx;
    return dx / (1 + x * x);
  }

  void deliver(double sum) { totals = {4 * sum}; }
};

/// The potential of a rod, by the trapezoidal rule.
template <class S> struct TrapInt : Problem {
  static constexpr const char *name = "TRAP_INT";
  static constexpr bool hasArrays = false;
  Index n;
  double start = 0.1, y = 0.2, probeX = 0.7, probeY = 0.9, dx = 1.0 / n;

  explicit TrapInt(Size size) : n(pick(size, 10'007, 1'000'000, 64'000'000)) {}

  template <class Visit> void arrays(Visit) {}
  [[nodiscard]] double bytes() const { return 0; }

  PERF_ITEM double item(Index i) {
    const double x = start + static_cast<double>(i) * dx;
    return 1 / std::sqrt((x - probeX) * (x - probeX) + (y - probeY) * (y - probeY));
  }

  void deliver(double sum) { totals = {dx * (sum + 0.5 * (item(n) - item(0)))}; }
};

} // namespace perf::raja
