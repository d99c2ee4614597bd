// The sort for any comparison: short runs by insertion, and then passes that merge pairs of runs.
//
// A pass is cut into pieces of equal length, whatever the keys: a binary search finds how many of
// the rows before a piece come from each of its two runs. Under a comparison that is no strict weak
// order, the pieces may not fit together. The pass then leaves the rows in their order, so that
// none is lost. Every index is confined, so that even a launch that has failed leaves no buffer.
#pragma once

#include <gpuc/algorithms/rows.hpp>
#include <gpuc/algorithms/tiles.hpp>

namespace gpuc::detail {

/// The neighbouring runs `[begin, middle)` and `[middle, end)`.
template <class Index> struct run_pair {
  Index begin, middle, end;

  /// The pair that holds `position`, among `size` rows in runs of `width`.
  static run_pair around(Index position, Index width, Index size) {
    const Index first = position / (2 * width) * (2 * width);
    return {first, std::min<Index>(first + width, size), std::min<Index>(first + 2 * width, size)};
  }

  /// Where the first run can stand once the merge has got to `position`.
  [[nodiscard]] Index lowest(Index position) const {
    return std::max<Index>(begin, position - (end - middle));
  }
  [[nodiscard]] Index highest(Index position) const { return std::min(position, middle); }
  /// Where the second stands then, if the first stands at `left`.
  [[nodiscard]] Index right(Index position, Index left) const { return middle + position - left; }

  /// Where the first run does stand.
  template <class Key, class Less> Index split(const Key *keys, Index position, Less &less) const {
    Index lo = lowest(position), hi = highest(position);
    while (lo < hi) {
      const Index left = lo + (hi - lo) / 2;
      if (less(keys[right(position, left) - 1], keys[left]))
        hi = left;
      else
        lo = left + 1;
    }
    return lo;
  }
};

/// A piece of a pass: `count` rows, of which `left` start at `a` and the others at `b`.
struct merge_piece {
  std::int64_t a, b, left, count;
};

/// Cuts one pass over a whole buffer into pieces.
struct merge_cuts {
  /// One for each piece, and then a flag that is set if they do not fit together.
  sequence<std::int64_t> splits;
  std::int64_t size, width, total;

  [[nodiscard]] std::int64_t pieces() const { return splits.size - 1; }

  /// With `is_blind`, the first run's rows all come first.
  [[nodiscard]] merge_piece piece(std::int64_t t, bool is_blind) const {
    const std::int64_t first = t * size, stop = least(first + size, total);
    const auto runs = run_pair<std::int64_t>::around(first, width, total);
    const auto cut = [&](std::int64_t number, std::int64_t position) {
      return is_blind || position == runs.end
                 ? runs.highest(position)
                 : confine(splits[number], runs.lowest(position), runs.highest(position));
    };
    const std::int64_t a = cut(t, first);
    return {a, runs.right(first, a), cut(t + 1, stop) - a, stop - first};
  }

  [[nodiscard]] merge_piece piece(std::int64_t t) const {
    splits.trust();
    merge_piece found = piece(t, splits[pieces()] != 0);
    found.left = confine(found.left, 0, found.count);
    return found;
  }
};

template <class Rows, class Less>
static void find_cuts(const merge_cuts &cuts, const Rows &from, Less &less) {
  gpuc::parallel_for(cuts.splits.size, [&](std::int64_t t) {
    const std::int64_t first = t * cuts.size;
    cuts.splits[t] = t == cuts.pieces()
                         ? 0
                         : run_pair<std::int64_t>::around(first, cuts.width, cuts.total)
                               .split(from.trusted().keys, first, less);
  });
  gpuc::parallel_for(cuts.pieces(), [&](std::int64_t t) {
    cuts.splits.trust();
    if (const merge_piece own = cuts.piece(t, false); own.left < 0 || own.left > own.count)
      gpuc::atomic_store(cuts.splits[cuts.pieces()], 1);
  });
}

/// Merges a piece's rows into the start of `to`.
template <class Rows, class Less>
void merge_apart(const Rows &from, const Rows &to, const merge_piece &own, Less &less) {
  const std::int64_t a_end = own.a + own.left, b_end = own.b + own.count - own.left;
  std::int64_t a = own.a, b = own.b, position = 0;
  for (; a < a_end && b < b_end; ++position) {
    const bool takes_b = less(std::as_const(from.keys[b]), std::as_const(from.keys[a]));
    // A mask, since the optimiser makes a choice a branch, which the CPU mispredicts.
    to.copy(position, from, a + ((b - a) & -std::int64_t{takes_b}));
    a += std::int64_t{!takes_b};
    b += std::int64_t{takes_b};
  }
  for (std::int64_t rest = a < a_end ? a : b; position < own.count; ++position)
    to.copy(position, from, rest++);
}

/// Sorts the rows from `begin` up to `end` into another place.
template <class Rows, class Index, class Less>
void insertion_sort(const Rows &from, const Rows &to, Index begin, Index end, Less &less) {
  for (Index next = begin; next < end; ++next) {
    Index at = next;
    for (; at > begin && less(std::as_const(from.keys[next]), std::as_const(to.keys[at - 1])); --at)
      to.copy(at, to, at - 1);
    to.copy(at, from, next);
  }
}

/// The same for `Count` rows, by odd-even transposition, in which all items take the same steps.
template <int Count, class Key, class Value, class Less>
void sort_in_registers(const row_pointer<Key, Value> &from, const row_pointer<Key, Value> &to,
                       Less &less) {
  uninitialised<Key> keys[Count];
  int origins[Count];
  repeat_all<Count>([&](int k) {
    detail::put(keys[k].value, from.keys[k]);
    origins[k] = k;
  });
  const auto order = [&](int k) {
    if (!less(std::as_const(keys[k + 1].value), std::as_const(keys[k].value)))
      return;
    const Key first(keys[k].value);
    detail::put(keys[k].value, keys[k + 1].value);
    detail::put(keys[k + 1].value, first);
    std::swap(origins[k], origins[k + 1]);
  };
  repeat_in_loop((Count + 1) / 2, [&](int) {
    repeat_all<Count / 2>([&](int k) { order(2 * k); });
    repeat_all<(Count - 1) / 2>([&](int k) { order(2 * k + 1); });
  });
  repeat_all<Count>([&](int k) {
    detail::put(to.keys[k], keys[k].value);
    if constexpr (is_value<Value>)
      detail::put(to.values[k], from.values[origins[k]]);
  });
}

/// How many passes make one run of `size` rows from runs of `width`.
constexpr int merge_passes(std::int64_t width, std::int64_t size) {
  int passes = 0;
  for (; width < size; width *= 2)
    ++passes;
  return passes;
}

template <class Key, class Value, class Less>
static void merge_sort_in_chunks(const rows<Key, Value> &data, Less &less) {
  const std::int64_t size = data.size();
  // The length of the first runs makes the number of passes odd, so that the last ends in `data`.
  const std::int64_t shortest = merge_passes(4, size) % 2 == 1 || size <= 4 ? 4 : 2;
  const std::int64_t chunk = size < std::int64_t{1} << 20 ? 2048 : 16384;
  spare_rows<Key, Value> room(size);
  const rows<Key, Value> spare = room.all();

  gpuc::parallel_for(divide_up(size, chunk), [&](std::int64_t c) {
    if (in_device_pass)
      return;
    auto from = spare.trusted() + c * chunk, to = data.trusted() + c * chunk;
    const std::int64_t count = least(chunk, size - c * chunk);
    for (std::int64_t k = 0; k < count; k += shortest)
      detail::insertion_sort(to, from, k, least(k + shortest, count), less);
    for (std::int64_t width = shortest; width == shortest || width < least(chunk, size);
         width *= 2) {
      for (std::int64_t k = 0; k < count; k += 2 * width) {
        const merge_piece pair{k, k + width, least(width, count - k), least(2 * width, count - k)};
        detail::merge_apart(from, to + k, pair, less);
      }
      std::swap(from, to);
    }
  });

  rows<Key, Value> from = data, to = spare;
  if (merge_passes(chunk, size) % 2 == 1)
    std::swap(from, to);
  temporary<std::int64_t> splits(size <= chunk ? 0 : divide_up(size, chunk) + 1);
  for (merge_cuts cuts{splits.all(), chunk, chunk, size}; cuts.width < size;
       cuts.width *= 2, std::swap(from, to)) {
    detail::find_cuts(cuts, from, less);
    gpuc::parallel_for(cuts.pieces(), [&](std::int64_t c) {
      if (in_device_pass)
        return;
      const merge_piece own = cuts.piece(c);
      detail::merge_apart(from.trusted(), to.trusted() + c * chunk, own, less);
    });
  }
}

/// Merges within a team's scratch, where each item writes `Each` rows.
template <int Items, int Each> class tile_merger {
public:
  explicit tile_merger(const team<Items> &owner) : team_(owner), starts_(owner), end_(owner) {
    detail::trust(starts_.data());
  }

  /// `pair_at(position)` returns the runs that hold a position.
  template <class Rows, class Pair, class Less>
  void merge(const Rows &from, const Rows &to, int count, Pair pair_at, Less &less) {
    team_.each([&](int x) {
      *end_ = fits;
      if (x == 0)
        starts_[0] = fits;
      const int first = x * Each, stop = std::min(first + Each, count);
      if (first >= count)
        return;
      const run_pair<int> runs = pair_at(first);
      const int a = runs.split(from.keys, first, less);
      if (x != 0)
        starts_[x] = static_cast<short>(a);
      const int end =
          merge_share(runs, from, to + first, stop - first, a, runs.right(first, a), less);
      // The last item of a pair has taken the right rows if it has started at a possible place.
      if (stop != runs.end)
        *end_ = end;
    });
    team_.each([&](int x) {
      if (*end_ != fits && *end_ != starts_[x + 1])
        starts_[0] = 0;
    });
    if (starts_[0] != fits)
      team_.each([&](int x) {
        detail::repeat_in_loop(std::min(Each, count - x * Each),
                               [&](int k) { to.copy(x * Each + k, from, x * Each + k); });
      });
  }

private:
  static constexpr int fits = -1;

  /// Writes `count` rows, and returns where the first run then stands. Both runs' next keys stay
  /// in registers, so each row takes one load.
  template <class Key, class Value, class Less>
  static int merge_share(const run_pair<int> &runs, const row_pointer<Key, Value> &from,
                         const row_pointer<Key, Value> &to, int count, int a, int b, Less &less) {
    const auto key_at = [&](int at) -> const Key & {
      return from.keys[std::min(at, runs.end - 1)];
    };
    uninitialised<Key> left, right;
    detail::put(left.value, key_at(a));
    detail::put(right.value, key_at(b));
    repeat_up_to<Each>(count, [&](int k) {
      const bool takes_b = b < runs.end && (a >= runs.middle || less(std::as_const(right.value),
                                                                     std::as_const(left.value)));
      if constexpr (is_value<Value>)
        detail::put(to.values[k], from.values[takes_b ? b : a]);
      const Key next(key_at((takes_b ? b : a) + 1));
      if (takes_b) {
        detail::put(to.keys[k], right.value);
        detail::put(right.value, next);
        ++b;
      } else {
        detail::put(to.keys[k], left.value);
        detail::put(left.value, next);
        ++a;
      }
    });
    return a;
  }

  const team<Items> &team_;
  /// Where each item starts in its first run. In place of item 0's, this says whether all fit.
  scratch<short, Items> starts_;
  per_item<int> end_;
};

template <class Key, class Value, class Less>
static void merge_sort_in_tiles(const rows<Key, Value> &data, Less &less) {
  constexpr int items = 256, each = odd_share(68, row_bytes<Key, Value>, 17), size = items * each;
  const std::int64_t total = data.size(), tiles = divide_up(total, size);
  spare_rows<Key, Value> room(tiles == 1 ? 0 : total);
  temporary<std::int64_t> splits(tiles == 1 ? 0 : tiles + 1);

  // Lends a team two tiles of scratch. `fill` loads the first, and returns the one to write out.
  const auto with_tiles = [](auto &team, const auto &target, int count, auto fill) {
    scratch<Key, 2 * size> keys(team);
    scratch<Value, is_value<Value> ? 2 * size : 1> values(team);
    const auto both = row_pointer<Key, Value>{keys.data(), values.data()}.trusted();
    const row_pointer<Key, Value> result = fill(both);
    team.each([&](int x) {
      for_each_striped<items, each>(x, count, [&](int at) { target.copy(at, result, at); });
    });
  };

  // The first launch writes where an even number of passes starts, or an odd one.
  rows<Key, Value> from = data, to = room.all();
  if (merge_passes(size, total) % 2 == 1)
    std::swap(from, to);
  gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t t) {
    const int count = static_cast<int>(least(size, total - t * size));
    const auto source = data.trusted() + t * size;
    with_tiles(team, from.trusted() + t * size, count, [&](const auto &both) {
      team.each([&](int x) {
        for_each_striped<items, each>(x, count, [&](int at) { both.copy(at, source, at); });
      });
      team.each([&](int x) {
        if (x * each + each <= count)
          detail::sort_in_registers<each>(both + x * each, both + size + x * each, less);
        else
          detail::insertion_sort(both, both + size, x * each, std::min(x * each + each, count),
                                 less);
      });
      int sorted = size;
      tile_merger<items, each> merger(team);
      for (int width = each; width < count; width *= 2, sorted = size - sorted) {
        const auto pair_at = [&](int at) { return run_pair<int>::around(at, width, count); };
        merger.merge(both + sorted, both + (size - sorted), count, pair_at, less);
      }
      return both + sorted;
    });
  });

  for (merge_cuts cuts{splits.all(), size, size, total}; cuts.width < total;
       cuts.width *= 2, std::swap(from, to)) {
    detail::find_cuts(cuts, from, less);
    gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t t) {
      const merge_piece own = cuts.piece(t);
      const int count = static_cast<int>(own.count), left = static_cast<int>(own.left);
      const std::int64_t first = t * size, a = own.a, b = own.b - left;
      const auto source = from.trusted();
      with_tiles(team, to.trusted() + first, count, [&](const auto &both) {
        team.each([&](int x) {
          for_each_striped<items, each>(
              x, count, [&](int at) { both.copy(at, source, (at < left ? a : b) + at); });
        });
        const auto pair_at = [&](int) { return run_pair<int>{0, left, count}; };
        tile_merger<items, each>(team).merge(both, both + size, count, pair_at, less);
        return both + size;
      });
    });
  }
}

} // namespace gpuc::detail
