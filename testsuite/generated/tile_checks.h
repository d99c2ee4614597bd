// Runs the kernels of generate_tiles.py over spaces with every kind of edge, and compares them with
// the same code in serial loops. The arithmetic is unsigned, so answers are exact.
#pragma once

#include <gpuc/gpuc.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace tiles {

/// How far beyond its own element an item may read, and the most rounds of a loop.
inline constexpr int halo = 2;
inline constexpr int mostRounds = 70;

template <class Word> struct Data {
  std::array<int, 4> lower{}, count{}, pitch{};
  /// The elements of `a`, `b` and `out` before that of the first item.
  int margin = 0;
  int rounds = 0;
  int choice = 0;
  /// `rows` has `rounds + 2` elements for each item. `picks` are indices of `a`.
  std::vector<Word> a, b, out, rows;
  std::vector<int> picks;
  std::array<Word, 8> table{};
};

struct Traits {
  int number, rank;
  bool isSigned, isTransposed, loops, usesRows;
};

/// A GPU uses tiles from a number of items that grows with its multiprocessors.
inline long multiprocessors = 1;
inline int failures = 0;

template <class Word> void shape(Data<Word> &data, Traits traits, int trial, std::mt19937 &random) {
  const auto below = [&](long limit) { return static_cast<int>(random() % limit); };
  const std::array<long, 6> sizes{
      0, 1, 150, 4500 * multiprocessors, 6000 * multiprocessors, 5000 * multiprocessors};
  double items = static_cast<double>(sizes[trial % sizes.size()]);
  for (int d = 0; d < traits.rank; ++d) {
    const double even = std::pow(items, 1.0 / (traits.rank - d));
    // One long side lets a tile have several items along x.
    const double wanted =
        trial % 6 == 5 && traits.rank == 2 && d == (traits.isTransposed ? 1 : 0) ? even / 4 : even;
    data.count[d] = static_cast<int>(std::lround(wanted)) + (items > 1 ? below(4) : 0);
    items = std::ceil(items / std::max(1, data.count[d]));
    data.lower[d] = below(12) - (traits.isSigned ? 8 : 0);
  }
  int pitch = 1;
  for (int k = 0; k < traits.rank; ++k) {
    const int d = traits.isTransposed ? k : traits.rank - 1 - k;
    data.pitch[d] = pitch;
    data.margin += halo * pitch;
    pitch *= data.count[d] + (k + 1 < traits.rank ? below(3) : 0);
  }
  data.margin += below(4);
  data.rounds = !traits.loops ? 0 : trial % 6 == 2 ? 33 + below(mostRounds - 33) : below(11);
  data.choice = below(4);

  const std::size_t elements = pitch + 2 * data.margin + mostRounds * (mostRounds + 2);
  const std::size_t inRows =
      traits.usesRows ? static_cast<std::size_t>(pitch) * (data.rounds + 2) : 0;
  for (std::vector<Word> *array : {&data.a, &data.b, &data.out, &data.rows}) {
    array->resize(array == &data.rows ? inRows
                                      : elements + (traits.loops ? pitch * data.rounds : 0));
    for (Word &element : *array)
      element = static_cast<Word>(random());
  }
  data.picks.resize(elements);
  for (int &pick : data.picks)
    pick = below(static_cast<long>(elements));
  for (Word &element : data.table)
    element = static_cast<Word>(random());
}

/// `launch(data)` runs the kernel on the device, and `item(data, indices)` is one of its items.
template <class Word>
void check(Traits traits, void (*launch)(Data<Word> &),
           void (*item)(Data<Word> &, const std::array<int, 4> &)) {
  std::mt19937 random(traits.number);
  for (int trial = 0; trial < 6; ++trial) {
    Data<Word> actual;
    shape(actual, traits, trial, random);
    Data<Word> expected = actual;
    long items = 1;
    for (int d = 0; d < traits.rank; ++d)
      items *= actual.count[d];
    std::array<int, 4> index = actual.lower;
    for (long done = 0; done < items; ++done) {
      item(expected, index);
      for (int d = traits.rank - 1; d >= 0 && ++index[d] == actual.lower[d] + actual.count[d]; --d)
        index[d] = actual.lower[d];
    }
    launch(actual);
    if (actual.out != expected.out || actual.rows != expected.rows) {
      std::printf("kernel %d is wrong in trial %d\n", traits.number, trial);
      ++failures;
    }
  }
}

} // namespace tiles
