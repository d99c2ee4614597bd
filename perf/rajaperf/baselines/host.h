// Ordinary loops. With -fopenmp they are the baseline on the CPU, and without, the serial
// reference.
#pragma once

#include "perf/rajaperf/contender.h"

#ifdef PERF_OFFLOADS_OPENMP
#include <gpuc/gpuc.hpp>

#include <list>
#include <span>
#endif

namespace perf::raja {

#ifdef PERF_OFFLOADS_OPENMP
inline namespace offloaded {
#elif defined(_OPENMP)
inline namespace threaded {
#else
inline namespace serial {
#endif

/// Each thread has its own copy of the problem's pointers and scalars, so that the optimiser knows
/// that no store changes those.
struct Host : Pointers {
  template <auto Item, class P> static void each(Loop<Item>, P p, Range xs) {
#pragma omp parallel for firstprivate(p, xs)
    for (Index i = xs.lo; i < xs.hi; ++i)
      (p.*Item)(i);
  }

  template <auto Item, class P> static void each(Loop<Item>, P p, Range ys, Range xs) {
#pragma omp parallel for firstprivate(p, ys, xs)
    for (Index j = ys.lo; j < ys.hi; ++j)
      for (Index i = xs.lo; i < xs.hi; ++i)
        (p.*Item)(j, i);
  }

  template <auto Item, class P> static void each(Loop<Item>, P p, Range zs, Range ys, Range xs) {
#pragma omp parallel for collapse(2) firstprivate(p, zs, ys, xs)
    for (Index k = zs.lo; k < zs.hi; ++k)
      for (Index j = ys.lo; j < ys.hi; ++j)
        for (Index i = xs.lo; i < xs.hi; ++i)
          (p.*Item)(k, j, i);
  }

  static void wait() {}

  template <int Side> struct Team {
    template <class Body> void each(Body body) {
      for (int y = 0; y < Side; ++y)
        for (int x = 0; x < Side; ++x)
          body(y, x);
    }
  };

  template <class P> static void teams(P p, Index rows, Index columns) {
#pragma omp parallel for collapse(2) firstprivate(p)
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        Team<P::side> team;
        double first[P::scratchSize], second[P::scratchSize], third[P::scratchSize];
        p.work(team, row, column, first, second, third);
      }
    }
  }

  template <class T> static T atomicAdd(T &target, T value) {
    T old;
#pragma omp atomic capture
    {
      old = target;
      target += value;
    }
    return old;
  }
};

/// An overload may take its place.
template <class P> void launch(P &p) { p.launches(); }

template <template <class> class P> class HostContender final : public Contender {
public:
  static constexpr const char *name = P<Host>::name;

  HostContender(Size size, const Arrays &inputs) : problem(size), arrays(privateCopy(inputs)) {
    auto array = arrays.begin();
    problem.arrays([&]<class T>(T *&pointer, auto...) {
      pointer = static_cast<T *>((array++)->memory.get());
    });
  }

#ifdef PERF_OFFLOADS_OPENMP
  /// As on gpuc's own side, the arrays are resident, and one step is never fused with the next.
  void step() override {
    if (kept.empty())
      for (const Array &array : arrays)
        kept.emplace_back(
            std::span(static_cast<char *>(array.memory.get()), array.count * array.elementBytes));
    launch(problem);
    gpuc::submit();
  }
  void wait() override { gpuc::synchronize(); }
#else
  void step() override { launch(problem); }
#endif
  Answer fetch() override { return answerIn(arrays, problem.totals); }

private:
  P<Host> problem;
  Arrays arrays;
#ifdef PERF_OFFLOADS_OPENMP
  std::list<gpuc::resident> kept;
#endif
};

template <template <class> class... P> Entries entriesOf(Problems<P...>) {
  return {entryFor<HostContender<P>>()...};
}

} // inline namespace
} // namespace perf::raja
