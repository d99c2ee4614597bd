// The paper's kernels as an expert would leave them without changing the algorithm: inputs that are
// known not to alias, sums in registers, 16-byte accesses, and for each loop the best form and
// block size of a sweep.
#include "perf/awake.h"
#include "perf/rajaperf/baselines/cuda.cuh"
#include "perf/rajaperf/problems/material.h"
#include "perf/rajaperf/problems/matrices.h"
#include "perf/rajaperf/problems/meshes.h"
#include "perf/rajaperf/problems/streams.h"

#include <algorithm>
#include <chrono>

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

template <class T> union Unset {
  T value;
  __device__ Unset() {}
};

/// A problem's first or second written array. nvcc cannot launch a template of a member's address.
template <class S> __device__ auto &written(Energy<S> &p, int which) {
  return which == 0 ? p.energy : p.viscosity;
}

template <class S> __device__ auto &written(Pressure<S> &p, int which) {
  return which == 0 ? p.bulk : p.pressure;
}

/// An element-wise loop, two items a thread. It writes one array.
template <class P, class InRegisters, auto Item, auto ItemInRegisters, int Which>
__global__ void paired(P p) {
  const int i = 2 * thread();
  if (i + 1 < p.n) {
    Unset<InRegisters> a, b;
    members(PairLoader{i}, p, a.value, b.value);
    (a.value.*ItemInRegisters)(0);
    (b.value.*ItemInRegisters)(0);
    pairAt(written(p, Which), i) = {written(a.value, Which).value, written(b.value, Which).value};
  } else if (i < p.n) {
    (p.*Item)(i);
  }
}

template <int Width> __global__ void wideFir(Fir<Tuned> p) {
  constexpr int taps = Fir<Tuned>::taps;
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

/// A thread has one moment of `Rows` groups, which share the loads of its weights. The number of
/// directions is even, and `Rows` divides that of groups.
template <int Rows> __global__ void wideLtimes(Ltimes<Tuned> p) {
  const int moments = p.moments, directions = p.directions;
  const int m = thread() % moments, first = thread() / moments * Rows;
  if (first >= p.zones * p.groups)
    return;
  double sums[Rows];
  for (int r = 0; r < Rows; ++r)
    sums[r] = p.result[(first + r) * moments + m];
#pragma unroll 4
  for (int d = 0; d < directions; d += 2) {
    const double2 weight = p.weights.pairAt(m * directions + d);
    for (int r = 0; r < Rows; ++r) {
      const double2 flux = p.flux.pairAt((first + r) * directions + d);
      sums[r] += weight.x * flux.x;
      sums[r] += weight.y * flux.y;
    }
  }
  for (int r = 0; r < Rows; ++r)
    p.result[(first + r) * moments + m] = sums[r];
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

#define ELEMENT_WISE(P, item, which)                                                               \
  Forms {                                                                                          \
    singleForm<&P<Tuned>::item>(p, p.n),                                                           \
        formOf(paired<P<Tuned>, P<Registers>, &P<Tuned>::item, &P<Registers>::item, which>, p.n,   \
               2, p)                                                                               \
  }

std::vector<Forms> loopsOf(const Energy<Tuned> &p) {
  return {ELEMENT_WISE(Energy, predict, 0), ELEMENT_WISE(Energy, halfViscosity, 1),
          ELEMENT_WISE(Energy, correct, 0), ELEMENT_WISE(Energy, addWork, 0),
          ELEMENT_WISE(Energy, finish, 0),  ELEMENT_WISE(Energy, fullViscosity, 1)};
}

std::vector<Forms> loopsOf(const Pressure<Tuned> &p) {
  return {ELEMENT_WISE(Pressure, stiffen, 0), ELEMENT_WISE(Pressure, press, 1)};
}

std::vector<Forms> loopsOf(const Fir<Tuned> &p) {
  return {Forms{singleForm<&Fir<Tuned>::item>(p, p.n), formOf(wideFir<2>, p.n, 2, p),
                formOf(wideFir<4>, p.n, 4, p)}};
}

std::vector<Forms> loopsOf(const Ltimes<Tuned> &p) {
  const Index items = p.zones * p.groups * p.moments;
  return {Forms{formOf(wideLtimes<1>, items, 1, p), formOf(wideLtimes<2>, items, 2, p),
                formOf(wideLtimes<4>, items, 4, p)}};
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
  return entriesOf<Energy, Pressure, Fir, Ltimes, Matvec3dStencil, Vol3d, DelDotVec2d>();
}

} // namespace perf::raja
