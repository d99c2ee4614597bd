// Runs the kernels of generate_rows.py over few and many items, with empty, short and very long
// loops, and compares the bits of their results with those of the same code in serial loops.
#pragma once

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

namespace rows {

struct Triple {
  float x, y, z;
};

struct Pair {
  double sum;
  int count;
  friend Pair operator+(Pair a, Pair b) { return {a.sum + b.sum, a.count + b.count}; }
};

inline constexpr auto larger = [](double a, double b) { return std::max(a, b); };

template <bool InKernel, class T, class Op, class F>
T reduce(gpuc::range space, T total, Op op, F f) {
  if constexpr (InKernel)
    return gpuc::reduce(space, total, op, f);
  for (std::int64_t k = space.lo; k < space.hi; ++k)
    total = op(total, f(k));
  return total;
}

struct Data {
  std::array<int, 4> lower{}, count{};
  /// A dense row has `rounds` elements and starts at a multiple of `pitch`.
  int items = 1, rounds = 0, pitch = 0;
  /// These give the sparse rows.
  std::vector<int> starts;
  /// All these have room for every row. No sum of `whole`, `bytes` or `triples` rounds.
  std::vector<double> real, whole, dense, sparse;
  std::vector<float> single;
  std::vector<unsigned char> bytes;
  std::vector<Triple> triples;
  std::vector<int> picks;
  std::vector<double> out;
  std::vector<unsigned> hashes;
  unsigned long total = 0;

  [[nodiscard]] gpuc::range axis(int d) const { return {lower[d], lower[d] + count[d]}; }
};

struct Traits {
  int number, rank;
  bool isMatrix, reduces;
};

/// A launch chooses its variant by the items for each multiprocessor.
inline int multiprocessors = 1;
inline int failures = 0;
inline constexpr int trials = 5;

inline void shape(Data &data, Traits traits, int trial, std::mt19937 &random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const std::array<int, trials> items{1, 9, 70, 150 * multiprocessors, 500 * multiprocessors};
  const std::array<int, trials> rounds{2100, 300, 0, 70, 14};
  for (int d = 0; d < traits.rank; ++d) {
    const int ofMatrix = traits.rank == 4   ? 16
                         : traits.rank == 3 ? 17
                                            : 33 * std::sqrt(multiprocessors);
    data.count[d] = traits.isMatrix ? ofMatrix + below(traits.rank == 2 ? 50 : 2)
                    : d == 0        ? (items[trial] + below(7)) / (2 * traits.rank - 1) + 1
                                    : 3;
    data.lower[d] = below(9);
    data.items *= data.count[d];
  }
  data.rounds = traits.isMatrix ? (trial == 0 ? 0 : trial + below(12)) : rounds[trial] + below(4);
  data.pitch = data.rounds + below(3);

  data.starts = {below(3)};
  for (int row = 0; row < data.items; ++row)
    data.starts.push_back(data.starts.back() + (row % 200 == 5 ? below(2600)
                                                : row % 9 == 1 ? below(200)
                                                               : below(40)));
}

inline void fill(Data &data, std::mt19937 &random) {
  const std::size_t room =
      std::max<std::size_t>(data.starts.back(), std::size_t{1} * data.items * (data.pitch + 1)) + 2;
  const auto each = [&](auto &array, std::size_t length, auto make) {
    array.resize(length);
    std::ranges::generate(array, make);
  };
  const auto fraction = [&] { return static_cast<double>(random()) / 3e9 - 0.7; };
  const auto small = [&] { return static_cast<float>(random() % 200) - 80; };
  each(data.real, room, fraction);
  each(data.single, room, fraction);
  each(data.whole, room, small);
  each(data.dense, room, small);
  each(data.sparse, room, small);
  each(data.bytes, room, random);
  each(data.triples, room, [&] { return Triple{small(), small(), small()}; });
  each(data.picks, room, [&] { return random() % room; });
  each(data.out, data.items, small);
  data.hashes.resize(data.items);
}

template <class T> bool haveSameBits(const std::vector<T> &a, const std::vector<T> &b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

/// `launch(data)` runs the kernel on the device, and `item(data, indices)` is one of its items.
inline void check(Traits traits, void (*launch)(Data &),
                  unsigned long (*item)(Data &, const std::array<int, 4> &)) {
  std::mt19937 random(traits.number);
  for (int trial = 0; trial < (traits.isMatrix ? 3 : trials); ++trial) {
    Data actual;
    shape(actual, traits, trial, random);
    if (traits.isMatrix)
      actual.starts = {0};
    fill(actual, random);
    Data expected = actual;
    for (int position = 0; position < actual.items; ++position) {
      std::array<int, 4> index{};
      for (int d = traits.rank - 1, rest = position; d >= 0; rest /= actual.count[d--])
        index[d] = actual.lower[d] + rest % actual.count[d];
      expected.total += item(expected, index);
    }
    launch(actual);
    if (!haveSameBits(actual.out, expected.out) || !haveSameBits(actual.dense, expected.dense) ||
        !haveSameBits(actual.sparse, expected.sparse) || actual.hashes != expected.hashes ||
        (traits.reduces && actual.total != expected.total)) {
      std::printf("kernel %d is wrong in trial %d\n", traits.number, trial);
      ++failures;
    }
  }
}

inline int checkAll(int argc, char **argv, std::initializer_list<void (*)()> checks) {
  multiprocessors = argc > 1 ? std::stoi(argv[1]) : 132;
  for (void (*each)() : checks)
    each();
  std::printf("%d failures in %zu kernels\n", failures, checks.size());
  return failures != 0 ? 1 : 0;
}

} // namespace rows
