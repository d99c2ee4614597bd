// What all problems share.
//
// A problem is a class template that holds one kernel's data and the mathematics of its items, so
// that every contender does the same arithmetic. It has:
//
// - `name`, and a constructor that takes a `Size` and sets the scalars;
// - `arrays(visit)`, which gives each array with its length, its role and its first values;
// - `bytes()`, the least that one step's launches must read and write;
// - a method for each loop's item;
// - `launches()`, one step as the baselines launch it, unless each has its own way.
//
// Its parameter `S` is the contender's side: the types of arrays, and for a baseline, `each`.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define PERF_ITEM __host__ __device__ __attribute__((always_inline))
#else
#define PERF_ITEM
#endif

namespace perf::raja {

using Index = std::int64_t;

/// `Small` is for checking answers. No block or vector width divides its extents.
enum class Size { Small, Default, Large };

constexpr Index pick(Size size, Index small, Index normal, Index large) {
  return size == Size::Small ? small : size == Size::Default ? normal : large;
}

/// What a CUDA programmer would copy. An `Out` array keeps its values where no item writes.
enum class Role { In, Out, InOut };

/// An array's first values come from their index and from a random number in [0, 1).
struct Between {
  double low, high;
  double operator()(Index, double random) const { return low + (high - low) * random; }
};

struct Range {
  Index lo, hi;
  Range(Index count) : lo(0), hi(count) {}
  Range(Index lo, Index hi) : lo(lo), hi(hi) {}
};

/// Names the method that is a loop's item.
template <auto Item> struct Loop {};

/// An array that no loop writes, one that some loop does, and a list of distinct indices.
template <class S, class T = double> using In = typename S::template In<T>;
template <class S, class T = double> using Out = typename S::template Out<T>;
template <class S, class T = Index> using List = typename S::template List<T>;

/// The arrays of the baselines. Plain CUDA restricts them, as RAJAPerf's build does.
struct Pointers {
  template <class T> using In = const T *;
  template <class T> using Out = T *;
  template <class T> using List = const T *;
};

/// What a step's reductions have delivered to the host.
using Totals = std::array<double, 3>;

struct Problem {
  static constexpr bool hasArrays = true;
  Totals totals{};
};

template <template <class> class...> struct Problems {};

} // namespace perf::raja
