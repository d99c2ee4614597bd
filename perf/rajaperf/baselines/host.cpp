// The kernels as ordinary loops. This file is compiled with -fopenmp and without, and
// gpuc/openmp.cpp includes it.
#include "perf/rajaperf/baselines/host.h"

#include "perf/rajaperf/problems/all.h"

#include <numeric>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace perf::raja {

template <class P> static double sumOfItems(P p) {
  double sum = 0;
#pragma omp parallel for firstprivate(p) reduction(+ : sum)
  for (Index i = 0; i < p.n; ++i)
    sum += p.item(i);
  return sum;
}

static void launch(PiReduce<Host> &p) { p.deliver(sumOfItems(p)); }
static void launch(TrapInt<Host> &p) { p.deliver(sumOfItems(p)); }

static void launch(Reduce3Int<Host> &p) {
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

static void launch(FirstMin<Host> &p) {
  const double *x = p.x;
  Least least;
#pragma omp parallel for firstprivate(x) reduction(first : least)
  for (Index i = 0; i < p.n; ++i)
    if (x[i] < least.value)
      least = {x[i], i};
  p.deliver(least);
}

#ifdef _OPENMP
/// Each thread counts its share, and then lists it after those before.
static void launch(IndexList<Host> &p) {
  std::vector<Index> ends(1);
#pragma omp parallel
  {
    const IndexList<Host> own = p;
    const int share = omp_get_thread_num(), shares = omp_get_num_threads();
    const Index lo = own.n * share / shares, hi = own.n * (share + 1) / shares;
    Index count = 0;
    for (Index i = lo; i < hi; ++i)
      count += own.isListed(i);
#pragma omp single
    ends.resize(shares + 1);
    ends[share + 1] = count;
#pragma omp barrier
    int *next = own.list + std::accumulate(ends.begin(), ends.begin() + share + 1, Index{0});
    for (Index i = lo; i < hi; ++i)
      if (own.isListed(i))
        *next++ = static_cast<int>(i);
  }
  p.deliver(std::accumulate(ends.begin(), ends.end(), Index{0}));
}
#else
static void launch(IndexList<Host> &p) {
  Index count = 0;
  for (Index i = 0; i < p.n; ++i)
    if (p.isListed(i))
      p.list[count++] = static_cast<int>(i);
  p.deliver(count);
}
#endif

#ifdef PERF_OFFLOADS_OPENMP
Entries offloadedEntries() { return entriesOf(AllProblems{}); }
#elif defined(_OPENMP)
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
