// The sort for any comparison: short runs by insertion, and then passes that merge pairs of runs.
//
// A pass is cut into pieces of equal length, whatever the keys: a binary search finds how many of
// the rows before a piece come from each of its two runs. Every index is confined, so that a
// comparison that is no strict weak order, or a launch that has failed, leaves no buffer.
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

  /// Writes the merged rows from `position` up to `stop`.
  template <class Rows, class Less>
  void merge(const Rows &from, const Rows &to, Index position, Index stop, Less &less) const {
    Index a = split(from.keys, position, less), b = right(position, a);
    for (; position < stop && a < middle && b < end; ++position) {
      const bool takes_b = less(std::as_const(from.keys[b]), std::as_const(from.keys[a]));
      // A mask, since the optimiser makes a choice a branch, which the CPU mispredicts.
      to.copy(position, from, a + ((b - a) & -Index{takes_b}));
      a += Index{!takes_b};
      b += Index{takes_b};
    }
    for (Index rest = a < middle ? a : b; position < stop; ++position)
      to.copy(position, from, rest++);
  }
};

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
        const run_pair<std::int64_t> runs{k, least(k + width, count), least(k + 2 * width, count)};
        runs.merge(from, to, runs.begin, runs.end, less);
      }
      std::swap(from, to);
    }
  });

  rows<Key, Value> from = data, to = spare;
  if (merge_passes(chunk, size) % 2 == 1)
    std::swap(from, to);
  for (std::int64_t width = chunk; width < size; width *= 2, std::swap(from, to)) {
    gpuc::parallel_for(divide_up(size, chunk), [&](std::int64_t c) {
      if (!in_device_pass)
        run_pair<std::int64_t>::around(c * chunk, width, size)
            .merge(from.trusted(), to.trusted(), c * chunk, least((c + 1) * chunk, size), less);
    });
  }
}

template <class Key, class Value, class Less>
static void merge_sort_in_tiles(const rows<Key, Value> &data, Less &less) {
  constexpr int items = 256, each = odd_share(64, row_bytes<Key, Value>, 11), size = items * each;
  const std::int64_t total = data.size(), tiles = divide_up(total, size);
  spare_rows<Key, Value> room(tiles == 1 ? 0 : total);
  temporary<std::int64_t> split_room(tiles);
  const sequence<std::int64_t> splits = split_room.all();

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
        detail::insertion_sort(both, both + size, x * each, std::min(x * each + each, count), less);
      });
      int sorted = size;
      for (int width = each; width < count; width *= 2, sorted = size - sorted) {
        team.each([&](int x) {
          if (x * each < count)
            run_pair<int>::around(x * each, width, count)
                .merge(both + sorted, both + (size - sorted), x * each,
                       std::min(x * each + each, count), less);
        });
      }
      return both + sorted;
    });
  });

  for (std::int64_t width = size; width < total; width *= 2, std::swap(from, to)) {
    gpuc::parallel_for(tiles, [&](std::int64_t t) {
      splits[t] = run_pair<std::int64_t>::around(t * size, width, total)
                      .split(from.trusted().keys, t * size, less);
    });
    gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t t) {
      splits.trust();
      const std::int64_t first = t * size, stop = least(first + size, total);
      const auto runs = run_pair<std::int64_t>::around(first, width, total);
      const std::int64_t a = confine(splits[t], runs.lowest(first), runs.highest(first));
      const std::int64_t a_end =
          stop == runs.end ? runs.middle
                           : confine(splits[t + 1], runs.lowest(stop), runs.highest(stop));
      const int count = static_cast<int>(stop - first);
      const int left = static_cast<int>(confine(a_end - a, 0, count));
      const std::int64_t b = runs.right(first, a) - left;
      const auto source = from.trusted();
      with_tiles(team, to.trusted() + first, count, [&](const auto &both) {
        team.each([&](int x) {
          for_each_striped<items, each>(
              x, count, [&](int at) { both.copy(at, source, (at < left ? a : b) + at); });
        });
        team.each([&](int x) {
          if (x * each < count)
            run_pair<int>{0, left, count}.merge(both, both + size, x * each,
                                                std::min(x * each + each, count), less);
        });
        return both + size;
      });
    });
  }
}

} // namespace gpuc::detail
