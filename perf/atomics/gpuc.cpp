// The problems as a user of gpuc writes them.
#include "perf/atomics/problems.h"
#include "perf/rajaperf/gpuc/side.h"

#include <bit>

namespace perf::raja {

template <class Sample, bool IsSkewed>
static void launch(Histogram<GpucWithBuffers, Sample, IsSkewed> &p) {
  gpuc::parallel_for(p.binCount, [&](int bin) { p.bins[bin] = 0; });
  gpuc::parallel_for(p.n, [&](Index i) { gpuc::atomic_add(p.bins[p.samples[i]], 1); });
}

/// As CUDA's `uint4`. A vector's elements start at a multiple of its size.
struct [[gnu::may_alias]] alignas(16) Chunk {
  std::uint32_t words[4];
};

template <class Sample, bool IsSkewed>
static void launch(TeamHistogram<GpucWithBuffers, Sample, IsSkewed> &p) {
  // An item takes 16 bytes at a time, and there are at most about a thousand teams.
  constexpr int items = 256, each = 16 / sizeof(Sample);
  const Index n = p.n, rounds = std::max<Index>(4, n / (1024 * items * each));
  const Index share = rounds * items * each;
  gpuc::parallel_for(p.binCount, [&](int bin) { p.bins[bin] = 0; });
  gpuc::parallel_teams((n + share - 1) / share, gpuc::shape<items>{}, [&](auto &team, Index part) {
    gpuc::scratch<int, 256> counts(team);
    counts.fill(team, 0);
    team.each([&](int item) {
      for (Index round = 0; round < rounds; ++round) {
        const Index first = ((part * rounds + round) * items + item) * each;
        if (first + each <= n) {
          for (const Sample sample : std::bit_cast<std::array<Sample, each>>(
                   *reinterpret_cast<const Chunk *>(&p.samples[first])))
            gpuc::atomic_add(counts[sample], 1);
        } else {
          for (Index i = first; i < n; ++i)
            gpuc::atomic_add(counts[p.samples[i]], 1);
        }
      }
    });
    team.each([&](int bin) { gpuc::atomic_add(p.bins[bin], counts[bin]); });
  });
}

template <Places Where> static void launch(Scatter<GpucWithBuffers, Where> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(Tickets<GpucWithBuffers> &p) {
  gpuc::parallel_for(p.cellCount, [&](Index cell) { p.clear(cell); });
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

static void launch(RareCount<GpucWithBuffers> &p) {
  gpuc::parallel_for(p.n, [&](Index i) { p.item(i); });
}

template <template <class> class... P> static Entries entriesOf(Problems<P...>) {
  return {entryFor<GpucContender<P, GpucWithBuffers>>()...};
}

Entries gpucEntries() { return entriesOf(AllProblems{}); }

} // namespace perf::raja
