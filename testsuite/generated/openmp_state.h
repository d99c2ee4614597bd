// The data and the `main` of the programs from openmp_loops.py. Each prints one sum of all results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <omp.h>
#include <vector>

constexpr unsigned size = 4096, bins = 97;

inline unsigned mix(unsigned value, unsigned salt) {
  value = (value ^ salt) * 2654435761U;
  return value ^ value >> 15;
}

inline unsigned advance(unsigned &seed) { return seed = seed * 5 + 1; }

inline unsigned count(unsigned &tally) {
  unsigned old = 0;
#pragma omp atomic capture
  old = tally++;
  return old;
}

inline void addLocked(unsigned &total, unsigned value) {
#pragma omp critical
  total += value;
}

struct Part {
  const unsigned *first, *last;
  [[nodiscard]] const unsigned *begin() const { return first; }
  [[nodiscard]] const unsigned *end() const { return last; }
};

struct Pair {
  unsigned key, index;
};

inline Pair lesser(Pair a, Pair b) {
  return a.key < b.key || (a.key == b.key && a.index < b.index) ? a : b;
}

#pragma omp declare reduction(least:Pair : omp_out = lesser(omp_out, omp_in))                      \
    initializer(omp_priv = Pair{~0U, ~0U})
#pragma omp declare reduction(least_from:Pair : omp_out = lesser(omp_in, omp_out))                 \
    initializer(omp_priv(omp_orig))

struct State {
  using Numbers = std::vector<unsigned>;

  State() {
    std::iota(order.begin(), order.end(), 0);
    for (unsigned k = 0; k < size; ++k) {
      in[k] = mix(k, 1);
      a[k] = mix(k, 2);
      shuffle[k] = k * 1237 % size;
    }
  }

  void note(long value) { digest = mix(digest + static_cast<unsigned>(value ^ value >> 32), 3); }

  unsigned sum() {
    for (const Numbers *all : {&a, &scattered, &sums, &bits, &products, &flags, &tallies, &highs})
      for (const unsigned value : *all)
        note(value);
    for (const std::vector<double> *all : {&b, &weights})
      for (const double value : *all)
        note(static_cast<long>(value));
    note(total);
    note(std::accumulate(shares.begin(), shares.end(), 0U));
    return digest;
  }

  int zero = 0;
  unsigned total = 0, digest = 0;
  Numbers in = Numbers(size), order = in, shuffle = in, a = in, scattered = in;
  Numbers sums = Numbers(bins), bits = sums, flags = sums, tallies = sums, shares = sums,
          highs = sums;
  Numbers products = Numbers(bins, 1);
  std::vector<double> b = std::vector<double>(size), weights = std::vector<double>(bins);
};

struct Registration {
  Registration(int given, bool needsOrder, void (*function)(State &))
      : number(given), isSerial(needsOrder), body(function) {
    all().push_back(this);
  }

  static std::vector<const Registration *> &all() {
    static std::vector<const Registration *> programs;
    return programs;
  }

  int number;
  bool isSerial;
  void (*body)(State &);
};

/// Each program runs twice, since a launch that repeats takes a shorter way.
inline void runAll() {
  const int threads = omp_get_max_threads();
  for (const Registration *program : Registration::all()) {
    State state;
    omp_set_num_threads(program->isSerial ? 1 : threads);
    program->body(state);
    program->body(state);
    std::printf("%d %u\n", program->number, state.sum());
  }
}
