// Kernels as an expert would leave them: inputs that are known not to alias, sums in registers,
// 16-byte accesses, element-wise loops that are fused, and for each loop the best form and block
// size of a sweep. libraries.cu has those that cuBLAS can run.
#include "perf/awake.h"
#include "perf/rajaperf/baselines/cuda.cuh"
#include "perf/rajaperf/problems/material.h"
#include "perf/rajaperf/problems/meshes.h"
#include "perf/rajaperf/problems/streams.h"

#include <algorithm>
#include <chrono>
#include <iterator>

namespace perf::raja {
namespace {

/// What `const T *__restrict__` gives a parameter. nvcc ignores that word on a member.
template <class T> struct Restricted {
  const T *data;

  PERF_ITEM T operator[](Index i) const {
#ifdef __CUDA_ARCH__
    return __ldg(data + i);
#else
    return data[i];
#endif
  }

  __device__ double2 pairAt(Index i) const {
    return __ldg(reinterpret_cast<const double2 *>(data + i));
  }
};

struct Tuned {
  template <class T> using In = Restricted<T>;
  template <class T> using Out = T *;
  template <class T> using List = Restricted<T>;
};

__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ double2 &pairAt(double *data, int i) { return *reinterpret_cast<double2 *>(data + i); }

template <auto Item, class P> __global__ void single(P p, int first, int end) {
  if (const int i = first + thread(); i < end)
    (p.*Item)(i);
}

/// A side whose arrays are one element in a register.
struct Registers {
  template <class T> struct In {
    T value;
    PERF_ITEM T &operator[](Index) { return value; }
  };
  template <class T> using Out = In<T>;
};

/// Each calls `visit` with the same member of all problems.
template <class Visit, class... S> __device__ void members(Visit visit, Energy<S> &...p) {
  visit(p.density...), visit(p.energyCut...), visit(p.leastEnergy...), visit(p.viscosityCut...);
  visit(p.oldEnergy...), visit(p.volumeChange...), visit(p.work...), visit(p.oldPressure...);
  visit(p.halfPressure...), visit(p.pressure...), visit(p.oldViscosity...), visit(p.linear...);
  visit(p.quadratic...), visit(p.halfCompression...), visit(p.volume...), visit(p.bulk...);
  visit(p.bulkSlope...), visit(p.energy...), visit(p.viscosity...);
}

template <class Visit, class... S> __device__ void members(Visit visit, Pressure<S> &...p) {
  visit(p.stiffness...), visit(p.pressureCut...), visit(p.leastPressure...);
  visit(p.greatestVolume...), visit(p.compression...), visit(p.energy...), visit(p.volume...);
  visit(p.bulk...), visit(p.pressure...);
}

/// Loads two neighbouring items' elements. The compiler drops the loads that they do not use.
struct PairLoader {
  using Element = Registers::In<double>;
  int i;

  __device__ void operator()(double scalar, double &a, double &b) const { a = b = scalar; }
  __device__ void operator()(Restricted<double> array, Element &a, Element &b) const {
    split(array.pairAt(i), a, b);
  }
  __device__ void operator()(double *array, Element &a, Element &b) const {
    split(pairAt(array, i), a, b);
  }
  static __device__ void split(double2 pair, Element &a, Element &b) { a = {pair.x}, b = {pair.y}; }
};

/// These run all of a problem's loops for one item.
template <class S> __device__ void fused(Energy<S> &p, int i) {
  p.predict(i), p.halfViscosity(i), p.correct(i), p.addWork(i), p.finish(i), p.fullViscosity(i);
}

template <class S> __device__ void fused(Pressure<S> &p, int i) { p.stiffen(i), p.press(i); }

/// Each calls `visit` with the same written array of all problems.
template <class Visit, class... S> __device__ void results(Visit visit, Energy<S> &...p) {
  visit(p.energy...), visit(p.viscosity...);
}

template <class Visit, class... S> __device__ void results(Visit visit, Pressure<S> &...p) {
  visit(p.bulk...), visit(p.pressure...);
}

template <class P> __global__ void fusedSingle(P p) {
  if (const int i = thread(); i < p.n)
    fused(p, i);
}

/// Two items a thread.
template <class P, class InRegisters> __global__ void fusedPair(P p) {
  const int i = 2 * thread();
  if (i + 1 < p.n) {
    Unset<InRegisters> a, b;
    members(PairLoader{i}, p, a.value, b.value);
    fused(a.value, 0), fused(b.value, 0);
    results([i](double *to, auto &x, auto &y) { pairAt(to, i) = {x.value, y.value}; }, p, a.value,
            b.value);
  } else if (i < p.n) {
    fused(p, i);
  }
}

template <int Width> __global__ void wideFir(Fir<Tuned> p) {
  constexpr int taps = Fir<Tuned>::mostTaps;
  const int first = Width * thread();
  if (first + Width > p.n) {
    for (int i = first; i < p.n; ++i)
      p.item(i);
    return;
  }
  double window[taps + Width], sums[Width] = {};
  for (int k = 0; k < taps + Width; k += 2) {
    const double2 pair = p.signal.pairAt(first + k);
    window[k] = pair.x, window[k + 1] = pair.y;
  }
  for (int k = 0; k < Width; ++k)
    for (int tap = 0; tap < taps; ++tap)
      sums[k] += p.weights[tap] * window[k + tap];
  for (int k = 0; k < Width; k += 2)
    pairAt(p.filtered, first + k) = {sums[k], sums[k + 1]};
}

/// Two zones a thread, which share a face. The mesh's rows have an even length.
__global__ void wideVol3d(Vol3d<Tuned> p) {
  const int first = p.first, end = p.end, i = first / 2 * 2 + 2 * thread();
  if (i < first || i + 1 >= end) {
    for (int zone = max(i, first); zone < min(i + 2, end); ++zone)
      p.zone(zone);
    return;
  }
  Point edges[4][3];
  for (int e = 0; e < 4; ++e) {
    const int node = i + static_cast<int>(p.mesh.corner(2 * e));
    const double2 x = p.x.pairAt(node), y = p.y.pairAt(node), z = p.z.pairAt(node);
    edges[e][0] = {x.x, y.x, z.x};
    edges[e][1] = {x.y, y.y, z.y};
    edges[e][2] = {p.x[node + 2], p.y[node + 2], p.z[node + 2]};
  }
  const auto volume = [&](int shift) {
    return p.twelfth * twelveVolumes([&](int c) { return edges[c / 2][c % 2 + shift]; });
  };
  pairAt(p.volume, i) = {volume(0), volume(1)};
}

/// One way to run one loop.
struct Form {
  int itemsPerThread, registers, largestBlock;
  std::function<void(unsigned block)> start;
};

using Forms = std::vector<Form>;

template <class... Parameter, class... Argument>
Form formOf(void (*kernel)(Parameter...), Index items, int itemsPerThread, Argument... arguments) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  const Index threads = blocksFor(items, itemsPerThread);
  return {itemsPerThread, attributes.numRegs, attributes.maxThreadsPerBlock,
          [=](unsigned block) { kernel<<<blocksFor(threads, block), block>>>(arguments...); }};
}

template <auto Item, class P> Form singleForm(const P &p, Range range) {
  return formOf(single<Item, P>, range.hi - range.lo, 1, p, range.lo, range.hi);
}

template <template <class> class P> std::vector<Forms> fusedForms(const P<Tuned> &p) {
  return {Forms{formOf(fusedSingle<P<Tuned>>, p.n, 1, p),
                formOf(fusedPair<P<Tuned>, P<Registers>>, p.n, 2, p)}};
}

std::vector<Forms> loopsOf(const Energy<Tuned> &p) { return fusedForms(p); }
std::vector<Forms> loopsOf(const Pressure<Tuned> &p) { return fusedForms(p); }

std::vector<Forms> loopsOf(const Fir<Tuned> &p) {
  return {Forms{singleForm<&Fir<Tuned>::item>(p, p.n), formOf(wideFir<2>, p.n, 2, p),
                formOf(wideFir<4>, p.n, 4, p)}};
}

std::vector<Forms> loopsOf(const Vol3d<Tuned> &p) {
  return {Forms{singleForm<&Vol3d<Tuned>::zone>(p, {p.first, p.end}),
                formOf(wideVol3d, p.end - p.first + 1, 2, p)}};
}

/// Zones that come from a list are not known to be neighbours, so there are no wide accesses.
template <class P> std::vector<Forms> loopsOf(const P &p) {
  return {Forms{singleForm<&P::listed>(p, p.mesh.zones)}};
}

struct Choice {
  Form form;
  unsigned block;
};

double secondsFor(const Choice &choice, int calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call)
    choice.form.start(choice.block);
  check(cudaGetLastError());
  check(cudaStreamSynchronize(nullptr));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Choice sweep(const Forms &forms) {
  std::vector<Choice> choices;
  for (const Form &form : forms)
    for (int block = 64; block <= form.largestBlock; block *= 2)
      choices.push_back({form, static_cast<unsigned>(block)});
  secondsFor(choices.front(), 1);
  const int calls = std::clamp(static_cast<int>(6e-4 / secondsFor(choices.front(), 1)), 2, 64);
  std::vector<double> best(choices.size(), HUGE_VAL);
  for (int round = 0; round < 3; ++round)
    for (std::size_t k = 0; k < choices.size(); ++k)
      best[k] = std::min(best[k], secondsFor(choices[k], calls));
  return choices[std::min_element(best.begin(), best.end()) - best.begin()];
}

template <template <class> class P> class TunedContender final : public CudaContender {
public:
  static constexpr const char *name = P<Tuned>::name;

  TunedContender(Size size, const Arrays &inputs) : CudaContender(inputs) {
    P<Tuned> problem(size);
    bind(problem);
    send();
    withCardAlone([&] {
      for (const Forms &forms : loopsOf(problem))
        chosen.push_back(sweep(forms));
    });
    upload([](Role role) { return role == Role::Out; });
  }

  void step() override {
    for (const Choice &choice : chosen)
      choice.form.start(choice.block);
  }

  Answer fetch() override { return download({}); }

  [[nodiscard]] int registers() const override {
    int most = 0;
    for (const Choice &choice : chosen)
      most = std::max(most, choice.form.registers);
    return most;
  }

  [[nodiscard]] std::string choices() const override {
    std::string text;
    for (const Choice &choice : chosen)
      text += (text.empty() ? "" : " ") + std::to_string(choice.block) + "x" +
              std::to_string(choice.form.itemsPerThread);
    return text;
  }

private:
  std::vector<Choice> chosen;
};

template <template <class> class... P> Entries entriesOf() {
  return {entryFor<TunedContender<P>>()...};
}

} // namespace

Entries tunedCudaEntries() {
  Entries all = entriesOf<Energy, Pressure, Fir, Matvec3dStencil, Vol3d, DelDotVec2d>();
  std::ranges::copy(libraryEntries(), std::back_inserter(all));
  return all;
}

} // namespace perf::raja
