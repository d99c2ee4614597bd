// The baselines: `atomicAdd` as written is plain CUDA, and CUB's histogram is tuned CUDA.
#include "perf/atomics/problems.h"
#include "perf/rajaperf/baselines/plain.cuh"

#include <cub/device/device_histogram.cuh>

namespace perf::raja {
namespace {

template <template <class> class P> class CubContender final : public CudaContender {
public:
  static constexpr const char *name = P<Pointers>::name;

  CubContender(Size size, const Arrays &inputs) : CudaContender(inputs), p(size) { bind(p); }

  void step() override {
    std::size_t bytes = room.bytes;
    check(cub::DeviceHistogram::HistogramEven(room.memory.get(), bytes, p.samples, p.bins,
                                              p.binCount + 1, 0, p.binCount,
                                              static_cast<int>(p.n)));
  }

  Answer fetch() override { return download({}); }

private:
  P<Pointers> p;
  CubRoom room;
};

template <template <class> class... P> Entries cubEntriesOf(Problems<P...>) {
  return {entryFor<CubContender<P>>()...};
}

} // namespace

Entries plainCudaEntries() {
  return entriesOf(Problems<Bytes, SkewedBytes, Ints, SkewedInts, OneSum, FewSums, RandomSums,
                            SortedSums, HotSums, Tickets, RareCount>{});
}

Entries tunedCudaEntries() { return cubEntriesOf(Histograms{}); }

} // namespace perf::raja
