// Ordinary loops. This file is compiled twice: with -fopenmp it is the baseline on the CPU, and
// without, the serial reference.
#include "perf/rajaperf/contender.h"
#include "perf/rajaperf/problems/all.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace perf::raja {
namespace {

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

  static void atomicAdd(double &target, double value) {
#pragma omp atomic
    target += value;
  }
};

template <class P> void launch(P &p) { p.launches(); }

template <class P> double sumOfItems(P p) {
  double sum = 0;
#pragma omp parallel for firstprivate(p) reduction(+ : sum)
  for (Index i = 0; i < p.n; ++i)
    sum += p.item(i);
  return sum;
}

void launch(PiReduce<Host> &p) { p.deliver(sumOfItems(p)); }
void launch(TrapInt<Host> &p) { p.deliver(sumOfItems(p)); }

void launch(Reduce3Int<Host> &p) {
  const int *values = p.values;
  int sum = 0, least = INT_MAX, greatest = INT_MIN;
#pragma omp parallel for firstprivate(values) reduction(+ : sum) reduction(min : least)            \
    reduction(max : greatest)
  for (Index i = 0; i < p.n; ++i) {
    sum += values[i];
    least = std::min(least, values[i]);
    greatest = std::max(greatest, values[i]);
  }
  p.deliver({sum, least, greatest});
}

#pragma omp declare reduction(first:Least : omp_out = Least::combine(omp_out, omp_in))

void launch(FirstMin<Host> &p) {
  const double *x = p.x;
  Least least;
#pragma omp parallel for firstprivate(x) reduction(first : least)
  for (Index i = 0; i < p.n; ++i)
    if (x[i] < least.value)
      least = {x[i], i};
  p.deliver(least);
}

template <template <class> class P> class HostContender final : public Contender {
public:
  static constexpr const char *name = P<Host>::name;

  HostContender(Size size, const Arrays &inputs) : problem(size), arrays(privateCopy(inputs)) {
    auto array = arrays.begin();
    problem.arrays([&]<class T>(T *&pointer, auto...) {
      pointer = static_cast<T *>((array++)->memory.get());
    });
  }

  void step() override { launch(problem); }
  Answer fetch() override { return answerIn(arrays, problem.totals); }

private:
  P<Host> problem;
  Arrays arrays;
};

template <template <class> class... P> Entries entriesOf(Problems<P...>) {
  return {entryFor<HostContender<P>>()...};
}

} // namespace

#ifdef _OPENMP
Entries openMpEntries() {
  // Idle threads spin for 200 ms by default, which would be in the other contender's turn. This is
  // still far longer than the gaps within a turn.
  kmp_set_blocktime(4);
  return entriesOf(AllProblems{});
}
#else
Entries serialEntries() { return entriesOf(AllProblems{}); }
#endif

} // namespace perf::raja
