// The sort for numbers: a stable pass for each byte of the keys, from the lowest. A byte that is
// the same in all keys gets no pass.
//
// In tiles it is Adinets and Merrill's Onesweep. One launch counts the digits of all passes, and in
// each pass a tile looks back for how many keys with each digit the earlier tiles have.
#pragma once

#include <gpuc/algorithms/rows.hpp>
#include <gpuc/algorithms/tiles.hpp>
#include <gpuc/detail/pass.hpp>

namespace gpuc::detail {

inline constexpr int radix = 256;

template <class Key, bool Descending> struct radix_order {
  using bits = std::conditional_t<sizeof(Key) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int passes = sizeof(Key);

  /// An unsigned number that is ordered as the keys are. Both zeros give one number, and every NaN
  /// the greatest.
  static bits rank(Key key) {
    constexpr bits sign = bits{1} << (8 * sizeof(Key) - 1), all = sign | (sign - 1);
    if constexpr (std::is_floating_point_v<Key>) {
      constexpr bits infinity = sizeof(Key) == 8 ? bits(0x7ffULL << 52) : bits{0xffU << 23};
      const auto own = __builtin_bit_cast(bits, key);
      const bits turned = Descending ? own ^ sign : own;
      return (own & ~sign) > infinity ? all
                                      : (turned >= sign ? -turned : turned) | (~turned & sign);
    } else {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): the mask drops the copies of the sign.
      return (static_cast<bits>(key) & all) ^ (std::is_signed_v<Key> ? sign : 0) ^
             (Descending ? all : 0);
    }
  }

  /// A key that no other comes after, in any pass.
  static Key last() {
    if constexpr (std::is_floating_point_v<Key>)
      return __builtin_bit_cast(Key, ~bits{0});
    else
      return Descending ? std::numeric_limits<Key>::min() : std::numeric_limits<Key>::max();
  }

  static int digit(Key key, int pass) { return static_cast<int>(rank(key) >> 8 * pass) & 255; }
};

/// Runs `pass(number, from, to)` for each bit of `wanted`, and leaves the result in `data`.
template <class Key, class Value, class Pass>
static void run_passes(const rows<Key, Value> &data, unsigned wanted, Pass pass) {
  if (wanted == 0)
    return;
  spare_rows<Key, Value> spare(data.size());
  rows<Key, Value> from = data, to = spare.all();
  for (int number = 0; wanted >> number != 0; ++number) {
    if ((wanted >> number & 1) != 0) {
      pass(number, from, to);
      std::swap(from, to);
    }
  }
  if (__builtin_parity(wanted) != 0) {
    detail::copy_elements(from.keys, data.keys, data.size());
    if constexpr (is_value<Value>)
      detail::copy_elements(from.values, data.values, data.size());
  }
}

template <class Order, class Key, class Value>
static void radix_sort_in_chunks(const rows<Key, Value> &data) {
  using bits = typename Order::bits;
  const std::int64_t size = data.size();
  const bits varying = gpuc::reduce(size, bits{0}, std::bit_or<>(), [&](std::int64_t k) -> bits {
    return Order::rank(data.keys[k]) ^ Order::rank(data.keys[0]);
  });
  unsigned wanted = 0;
  for (int pass = 0; pass < Order::passes; ++pass)
    wanted |= (varying >> 8 * pass & 255) != 0 ? 1U << pass : 0;

  const std::int64_t each = divide_up(size, confine(size / 16384, 1, 128));
  const std::int64_t chunks = divide_up(size, each);
  temporary<std::int64_t> room(chunks * radix);
  const sequence<std::int64_t> counts = room.all();
  detail::run_passes(data, wanted, [&](int pass, const auto &from, const auto &to) {
    gpuc::parallel_for(chunks, [&](std::int64_t c) {
      if (in_device_pass)
        return;
      const Key *keys = from.trusted().keys;
      counts.trust();
      std::int64_t own[radix] = {};
      for (std::int64_t k = c * each, end = least(k + each, size); k < end; ++k)
        ++own[Order::digit(keys[k], pass)];
      __builtin_memcpy(&counts[c * radix], own, sizeof own);
    });
    gpuc::parallel_for(chunks, [&](std::int64_t c) {
      if (in_device_pass)
        return;
      const auto source = from.trusted(), target = to.trusted();
      counts.trust();
      std::int64_t next[radix] = {}, later[radix] = {};
      for (std::int64_t other = 0; other < chunks; ++other)
        for (int digit = 0; digit < radix; ++digit)
          (other < c ? next : later)[digit] += counts[other * radix + digit];
      for (std::int64_t digit = 0, start = 0; digit < radix; ++digit) {
        next[digit] += start;
        start = next[digit] + later[digit];
      }
      for (std::int64_t k = c * each, end = least(k + each, size); k < end; ++k)
        target.copy(next[Order::digit(source.keys[k], pass)]++, source, k);
    });
  });
}

/// Adds up how many keys have each digit, for all passes, in `counts[pass * radix + digit]`.
template <class Order, class Key>
static void count_digits(const sequence<Key> &keys, const sequence<std::uint64_t> &counts) {
  constexpr int items = radix, each = 16, size = items * each;
  const std::int64_t teams = least(divide_up(keys.size, size), 2048);
  gpuc::parallel_teams(teams, shape<items>(), [&](auto team, std::int64_t t) {
    scratch<std::uint32_t, Order::passes * radix> own(team);
    detail::trust(own.data());
    keys.trust();
    counts.trust();
    team.each(
        [&](int x) { repeat_all<Order::passes>([&](int pass) { own[pass * radix + x] = 0; }); });
    team.each([&](int x) {
      const auto count = [&](Key key) {
        repeat_all<Order::passes>(
            [&](int pass) { gpuc::atomic_add(own[pass * radix + Order::digit(key, pass)], 1); });
      };
      std::int64_t first = t * size;
      for (; first + size <= keys.size; first += teams * size) {
        Key held[each];
        repeat_all<each>([&](int k) { held[k] = keys[first + x + k * items]; });
        repeat_all<each>([&](int k) { count(held[k]); });
      }
      for (first += x; first < keys.size; first += items)
        count(keys[first]);
    });
    team.each([&](int x) {
      repeat_all<Order::passes>([&](int pass) {
        if (own[pass * radix + x] != 0)
          gpuc::atomic_add(counts[pass * radix + x], own[pass * radix + x]);
      });
    });
  });
}

inline namespace GPUC_DETAIL_PASS {

/// How the items of a team rank their keys. A *row* of items shares a counter for each digit.
template <int Each> struct ranking {
#ifdef __GPUC_DEVICE__
  static int row(int x) { return static_cast<int>(static_cast<unsigned>(x) / lane_count()); }

  /// The place in the tile of item `x`'s key number `k`. Keys are ranked in the order of places.
  static int place(int x, int k) {
    const int lanes = lane_count();
    return row(x) * lanes * (Each - 1) + x + k * lanes;
  }

  /// Takes the next number from `counters[digit]`. Lanes with one digit get theirs in order.
  static int take(int *counters, int digit) {
    const std::uint64_t peers = lane_match_byte(digit),
                        earlier = peers & ((std::uint64_t{1} << lane_id()) - 1);
    const int first = counters[digit];
    lane_barrier();
    if (earlier == 0)
      counters[digit] = first + __builtin_popcountll(peers);
    lane_barrier();
    return first + __builtin_popcountll(earlier);
  }
#else
  // The CPU runs one item after another.
  static int row(int x) { return x / 32; }
  static int place(int x, int k) { return x * Each + k; }
  static int take(int *counters, int digit) { return gpuc::atomic_add(counters[digit], 1); }
#endif
};

} // namespace GPUC_DETAIL_PASS

/// For each tile and digit, a word with a count, and above it a tag that says what the count
/// covers. Tags grow from pass to pass, so the words are cleared only once.
struct digit_counts {
  static constexpr int tag_shift = 56;
  std::uint64_t *words;
  int pass;

  [[nodiscard]] std::uint64_t tag(bool covers_earlier) const {
    return static_cast<std::uint64_t>(2 * pass + (covers_earlier ? 2 : 1)) << tag_shift;
  }

  void publish(std::int64_t tile, int digit, std::int64_t count, bool covers_earlier) const {
    gpuc::atomic_store(words[tile * radix + digit],
                       tag(covers_earlier) | static_cast<std::uint64_t>(count));
  }

  /// Tile 0 publishes only a count that covers all before it, so the walk ends there at the latest.
  [[nodiscard]] std::int64_t before(std::int64_t tile, int digit) const {
    constexpr int window = 4;
    std::uint64_t sum = 0;
    for (bool is_done = false; !is_done;) {
      std::uint64_t seen[window];
      repeat_all<window>([&](int k) {
        seen[k] = gpuc::atomic_load(words[(tile > k ? tile - 1 - k : 0) * radix + digit]);
      });
      bool goes_on = true;
      repeat_all<window>([&](int k) {
        goes_on = goes_on && !is_done && seen[k] >= tag(false);
        if (goes_on) {
          sum += seen[k];
          is_done = seen[k] >= tag(true);
          --tile;
        }
      });
    }
    return static_cast<std::int64_t>(sum & ((std::uint64_t{1} << tag_shift) - 1));
  }
};

template <class Order, class Key, class Value>
static void radix_sort_in_tiles(const rows<Key, Value> &data) {
  constexpr int widest = std::max(sizeof(Key), sizeof(Value));
  constexpr int items = is_value<Value> ? 384 : 256, row_count = items / 32;
  constexpr int each = is_value<Value> ? least(120 / widest, 24) : least(144 / widest, 32);
  constexpr int size = items * each;
  using ranks = ranking<each>;
  // The words are the digits' counts, where their keys start, the tickets, and the tiles' counts.
  constexpr int digits = Order::passes * radix, tickets = 2 * digits, header = tickets + 16;
  const std::int64_t total = data.size(), tiles = divide_up(total, size);
  temporary<std::uint64_t> room(header + tiles * radix);
  const sequence<std::uint64_t> words = detail::zeroed(room);

  detail::count_digits<Order>(data.keys, words);
  const unsigned wanted = gpuc::reduce(digits, 0U, std::bit_or<>(), [&](int k) {
    words.trust();
    std::uint64_t start = 0;
    for (int other = k / radix * radix; other < k; ++other)
      start += words[other];
    words[digits + k] = start;
    return start != 0 && words[k] != 0 ? 1U << k / radix : 0U;
  });

  detail::run_passes(data, wanted, [&](int pass, const auto &from, const auto &to) {
    gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t number) {
      // The tile holds the keys, and later in their place the values.
      scratch<unsigned char, size * widest> tile(team);
      scratch<int, row_count * radix> counters(team);
      scratch<std::int64_t, radix> shifts(team);
      const auto sorted = row_pointer<Key, Value>{reinterpret_cast<Key *>(tile.data()),
                                                  reinterpret_cast<Value *>(tile.data())}
                              .trusted();
      detail::trust(counters.data());
      detail::trust(shifts.data());
      words.trust();
      const digit_counts counts{&words[header], pass};
      const std::int64_t t = detail::next_tile(number, words[tickets + pass]);
      const auto source = from.trusted() + t * size, target = to.trusted();
      const int count = static_cast<int>(least(size, total - t * size));

      struct held_rows {
        Key keys[each];
        uninitialised<Value> values[each];
        int places[each];
      };
      per_item<held_rows> held(team);
      // A short tile is filled up with a key that goes last in every pass, and is not written.
      team.each([&](int x) {
        const auto load = [&](int k, bool exists) {
          const int at = ranks::place(x, k);
          held->keys[k] = exists ? source.keys[at] : Order::last();
        };
        if (count == size)
          repeat_all<each>([&](int k) { load(k, true); });
        else
          repeat_all<each>([&](int k) { load(k, ranks::place(x, k) < count); });
        repeat_all<row_count * radix / items>([&](int k) { counters[k * items + x] = 0; });
      });
      team.each([&](int x) {
        repeat_all<each>([&](int k) {
          gpuc::atomic_add(counters[ranks::row(x) * radix + Order::digit(held->keys[k], pass)], 1);
        });
      });

      per_item own(team, 0);
      std::plus<> add;
      const item_scan<int, radix, std::plus<>> starts(team, radix, add, [&](int digit) {
        repeat_all<row_count>([&](int row) { *own += counters[row * radix + digit]; });
        if (t != 0)
          counts.publish(t, digit, *own, false);
        return *own;
      });
      team.each([&](int digit) {
        if (digit >= radix)
          return;
        int next = digit == 0 ? 0 : starts.before(digit);
        shifts[digit] = -next;
        repeat_all<row_count>([&](int row) {
          int &counter = counters[row * radix + digit];
          next += std::exchange(counter, next);
        });
      });

      team.each([&](int x) {
        repeat_all<each>([&](int k) {
          const Key key = held->keys[k];
          held->places[k] = ranks::take(&counters[ranks::row(x) * radix], Order::digit(key, pass));
          sorted.keys[held->places[k]] = key;
        });
        if (x < radix) {
          const auto earlier = t == 0 ? static_cast<std::int64_t>(words[digits + pass * radix + x])
                                      : counts.before(t, x);
          counts.publish(t, x, earlier + *own, true);
          shifts[x] += earlier;
        }
        // Only now are the keys' registers free for the values.
        if constexpr (is_value<Value>) {
          const auto load = [&](int k, int at) {
            detail::put(held->values[k].value, source.values[at]);
          };
          if (count == size)
            repeat_all<each>([&](int k) { load(k, ranks::place(x, k)); });
          else
            repeat_all<each>([&](int k) { load(k, std::min(ranks::place(x, k), count - 1)); });
        }
      });
      // The counters have done their work, and keep each position's digit for its value.
      static_assert(size <= row_count * radix * sizeof(int));
      auto *kept_digits = reinterpret_cast<unsigned char *>(counters.data());
      team.each([&](int x) {
        for_each_striped<items, each>(x, count, [&](int at) {
          const Key key = sorted.keys[at];
          const int digit = Order::digit(key, pass);
          (target.keys + x + shifts[digit])[at - x] = key;
          if constexpr (is_value<Value>)
            kept_digits[at] = static_cast<unsigned char>(digit);
        });
      });
      if constexpr (is_value<Value>) {
        team.each([&](int) {
          repeat_all<each>([&](int k) {
            detail::copy_bytes(sorted.values[held->places[k]], held->values[k].value);
          });
        });
        team.each([&](int x) {
          for_each_striped<items, each>(x, count, [&](int at) {
            detail::copy_bytes((target.values + x + shifts[kept_digits[at]])[at - x],
                               sorted.values[at]);
          });
        });
      }
    });
  });
}

} // namespace gpuc::detail
