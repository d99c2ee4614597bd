// The suite's kernels, and their inputs.
#pragma once

#include "perf/rajaperf/arrays.h"

namespace perf::raja {

struct Inputs {
  /// The same on every run.
  Arrays arrays;
  /// The least that one step must read and write.
  double bytes;
};

struct Kernel {
  const char *name;
  Inputs (*inputs)(Size);
};

std::vector<Kernel> catalogue();

/// SplitMix64, which needs no state, so that any thread can make any element.
inline double randomAt(std::uint64_t array, std::uint64_t index) {
  std::uint64_t bits = ((array << 40) + index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>((bits ^ bits >> 31) >> 11)) * 0x1p-53;
}

struct Filler {
  Arrays &arrays;

  template <class T, class Value>
  void operator()(const T *, Index count, Role role, Value value) const {
    const std::size_t number = arrays.size();
    arrays.push_back({role, static_cast<std::size_t>(count), sizeof(T), std::is_integral_v<T>,
                      allocateOnHost(count * sizeof(T))});
    T *elements = static_cast<T *>(arrays.back().memory.get());
    inParallel(count, [=](std::size_t lo, std::size_t hi) {
      for (std::size_t i = lo; i < hi; ++i)
        elements[i] = static_cast<T>(value(i, randomAt(number, i)));
    });
  }
};

template <template <class> class P> Inputs inputsOf(Size size) {
  P<Pointers> problem(size);
  Inputs inputs{{}, problem.bytes()};
  problem.arrays(Filler{inputs.arrays});
  return inputs;
}

template <template <class> class... P> std::vector<Kernel> kernelsOf(Problems<P...>) {
  return {{P<Pointers>::name, inputsOf<P>}...};
}

} // namespace perf::raja
