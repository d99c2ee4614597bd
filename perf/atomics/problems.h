// Atomic updates, from none that meet to all. They run in the harness of perf/rajaperf/.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

/// 256 bins. If it is skewed, four of five samples fall into one.
template <class S, class Sample, bool IsSkewed> struct Histogram : Problem {
  static constexpr int binCount = 256;
  Index n;
  In<S, Sample> samples{};
  Out<S, int> bins{};

  explicit Histogram(Size size) : n(pick(size, 50'021, 1'000'000, (1 << 28) / sizeof(Sample))) {}

  template <class Visit> void arrays(Visit visit) {
    visit(samples, n, Role::In, [](Index, double random) {
      return !IsSkewed ? binCount * random : random < 0.2 ? 5 * binCount * random : 77;
    });
    visit(bins, binCount, Role::Out, Between{0, 9});
  }

  [[nodiscard]] double bytes() const { return 1.0 * n * sizeof(Sample); }
  PERF_ITEM void clear(Index bin) { bins[bin] = 0; }
  PERF_ITEM void item(Index i) { S::atomicAdd(bins[samples[i]], 1); }

  void launches() {
    S::each(Loop<&Histogram::clear>{}, *this, binCount);
    S::each(Loop<&Histogram::item>{}, *this, n);
  }
};

/// The same problem, which gpuc's side solves with `parallel_teams`.
template <class S, class Sample, bool IsSkewed>
struct TeamHistogram : Histogram<S, Sample, IsSkewed> {
  using Histogram<S, Sample, IsSkewed>::Histogram;
};

enum class Places { One, Few, Random, Runs, Hot };

/// Adds each of many numbers at a place that comes from data.
template <class S, Places Where> struct Scatter : Problem {
  Index n, count = Where == Places::One ? 1 : Where == Places::Few ? 256 : n / 32 + 1;
  In<S, int> places{};
  In<S> values{};
  Out<S> sums{};

  explicit Scatter(Size size) : n(pick(size, 50'021, 1'000'000, 24'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(places, n, Role::In, [count = count](Index i, double random) -> Index {
      if (Where == Places::Runs)
        return i / 32 + (i % 32 > 20 && i / 32 + 1 < count);
      return Where != Places::Hot ? count * random : random < 0.5 ? 2 * count * random : 77;
    });
    visit(values, n, Role::In, Between{0, 1});
    visit(sums, count, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 12.0 * n; }
  PERF_ITEM void item(Index i) { S::atomicAdd(sums[places[i]], values[i]); }
  void launches() { S::each(Loop<&Scatter::item>{}, *this, n); }
};

/// Each item takes the next free slot of its cell, and so needs the old value. A cell's items are
/// neighbours.
template <class S> struct Tickets : Problem {
  static constexpr const char *name = "TICKETS";
  static constexpr int perCell = 1000;
  Index n, cellCount = n / perCell + 1;
  In<S, int> cells{};
  Out<S, int> filled{}, taken{};

  explicit Tickets(Size size) : n(pick(size, 50'021, 1'000'000, 24'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(cells, n, Role::In, [](Index i, double) { return i / perCell; });
    visit(filled, cellCount, Role::Out, Between{0, 0});
    visit(taken, n, Role::InOut, Between{0, 0});
  }

  [[nodiscard]] double bytes() const { return 12.0 * n; }
  PERF_ITEM void clear(Index cell) { filled[cell] = 0; }

  PERF_ITEM void item(Index i) {
    const int cell = cells[i];
    S::atomicAdd(taken[cell * perCell + S::atomicAdd(filled[cell], 1)], 1);
  }

  void launches() {
    S::each(Loop<&Tickets::clear>{}, *this, cellCount);
    S::each(Loop<&Tickets::item>{}, *this, n);
  }
};

/// A loop that is bound by memory, and now and then counts something.
template <class S> struct RareCount : Problem {
  static constexpr const char *name = "RARE_COUNT";
  Index n;
  In<S> x{};
  Out<S> y{};
  Out<S, int> outliers{};

  explicit RareCount(Size size) : n(pick(size, 50'021, 1'000'000, 24'000'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(x, n, Role::In, Between{0, 1});
    visit(y, n, Role::Out, Between{0, 1});
    visit(outliers, 1, Role::InOut, Between{0, 0});
  }

  [[nodiscard]] double bytes() const { return 16.0 * n; }

  PERF_ITEM void item(Index i) {
    y[i] = 2 * x[i];
    if (x[i] < 1e-4)
      S::atomicAdd(outliers[0], 1);
  }

  void launches() { S::each(Loop<&RareCount::item>{}, *this, n); }
};

#define PERF_NAMED(Type, text, Base, ...)                                                          \
  template <class S> struct Type : Base<S, __VA_ARGS__> {                                          \
    static constexpr const char *name = text;                                                      \
    using Base<S, __VA_ARGS__>::Base;                                                              \
  }

PERF_NAMED(Bytes, "BYTES", Histogram, std::uint8_t, false);
PERF_NAMED(SkewedBytes, "BYTES_SKEWED", Histogram, std::uint8_t, true);
PERF_NAMED(Ints, "INTS", Histogram, int, false);
PERF_NAMED(SkewedInts, "INTS_SKEWED", Histogram, int, true);
PERF_NAMED(TeamBytes, "TEAMS_BYTES", TeamHistogram, std::uint8_t, false);
PERF_NAMED(TeamInts, "TEAMS_INTS", TeamHistogram, int, false);
PERF_NAMED(TeamSkewedInts, "TEAMS_INTS_SKEWED", TeamHistogram, int, true);
PERF_NAMED(OneSum, "ONE_SUM", Scatter, Places::One);
PERF_NAMED(FewSums, "FEW_SUMS", Scatter, Places::Few);
PERF_NAMED(RandomSums, "RANDOM_SUMS", Scatter, Places::Random);
PERF_NAMED(SortedSums, "SORTED_SUMS", Scatter, Places::Runs);
PERF_NAMED(HotSums, "HOT_SUMS", Scatter, Places::Hot);

using Histograms =
    Problems<Bytes, SkewedBytes, Ints, SkewedInts, TeamBytes, TeamInts, TeamSkewedInts>;
using AllProblems =
    Problems<Bytes, SkewedBytes, Ints, SkewedInts, TeamBytes, TeamInts, TeamSkewedInts, OneSum,
             FewSums, RandomSums, SortedSums, HotSums, Tickets, RareCount>;

} // namespace perf::raja
