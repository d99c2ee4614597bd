// copy_if, of elements or of indices. It calls the predicate once for each.
//
// Both forms take `load(k)`, `keeps(loaded)` and `value(k, loaded)`, write no more than the output
// has room for, and return how many were kept.
#pragma once

#include <gpuc/algorithms/look_back.hpp>

namespace gpuc {
namespace detail {

template <class Visit> void for_each_bit(std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1)
    visit(__builtin_ctzll(bits));
}

/// Notes a bit for each element and a count for each chunk, and then copies. `value` takes no
/// loaded element here.
template <class Keeps, class Value, class Out>
static std::int64_t select_in_chunks(std::int64_t size, const Keeps &keeps, const Value &value,
                                     const Out &out) {
  const std::int64_t words = divide_up(size, 64);
  const std::int64_t each = divide_up(words, confine(words / 256, 1, 256));
  const std::int64_t chunks = divide_up(words, each);
  temporary<std::uint64_t> room(words + chunks);
  const sequence<std::uint64_t> notes = room.all();

  const auto kept = gpuc::reduce(chunks, std::int64_t{0}, std::plus<>(), [&](std::int64_t c) {
    std::int64_t count = 0;
    if (in_device_pass)
      return count;
    notes.trust();
    for (std::int64_t w = c * each; w < least((c + 1) * each, words); ++w) {
      // Bytes first, so that the predicate's loop is vectorised. A product gathers eight into bits.
      unsigned char flags[64] = {};
      for (std::int64_t k = w * 64; k < least(w * 64 + 64, size); ++k)
        flags[k - w * 64] = keeps(k) ? 1 : 0;
      std::uint64_t bits = 0;
      for (int k = 0; k < 64; k += 8) {
        std::uint64_t eight;
        __builtin_memcpy(&eight, flags + k, 8);
        bits |= (eight * 0x0102040810204080 >> 56) << k;
      }
      notes[w] = bits;
      count += __builtin_popcountll(bits);
    }
    notes[words + c] = static_cast<std::uint64_t>(count);
    return count;
  });
  if (kept > out.size || kept == 0)
    return kept;

  gpuc::parallel_for(chunks, [&](std::int64_t c) {
    if (in_device_pass)
      return;
    notes.trust();
    out.trust();
    std::int64_t to = 0;
    for (std::int64_t earlier = 0; earlier < c; ++earlier)
      to += static_cast<std::int64_t>(notes[words + earlier]);
    for (std::int64_t w = c * each; w < least((c + 1) * each, words); ++w)
      for_each_bit(notes[w], [&](int bit) { detail::put(out[to++], value(w * 64 + bit)); });
  });
  return kept;
}

/// Calls `use` with `count` words that are 0, and returns what it leaves in the last.
///
/// To make and clear them takes a fifth of a short selection's time, so each thread keeps a few,
/// and the reduction that fetches the result clears them again.
template <class Word, class Use> static std::int64_t with_zeros(std::int64_t count, Use use) {
  constexpr std::int64_t most_kept = 16384;
  // It outlives `kept`, for a selection in a later destructor.
  static thread_local bool has_ended = false;
  struct kept_words {
    ~kept_words() { has_ended = true; }
    temporary<Word> room{most_kept};
    bool is_clear = false;
  };
  const auto run = [&](temporary<Word> &room, bool is_clear) {
    sequence<Word> words = is_clear ? room.all() : detail::zeroed(room);
    words.size = count;
    use(words);
    return gpuc::reduce(count, std::int64_t{0}, std::plus<>(),
                        [&](std::int64_t k) {
                          const Word word = words[k];
                          words[k] = 0;
                          return k == count - 1 ? static_cast<std::int64_t>(word) + 1 : 0;
                        }) -
           1;
  };
  if (count > most_kept || has_ended) {
    temporary<Word> room(count);
    return run(room, false);
  }
  static thread_local kept_words kept;
  const std::int64_t last = run(kept.room, std::exchange(kept.is_clear, false));
  // In an offer that has been declined, no kernel has run.
  kept.is_clear = last >= 0;
  return last;
}

template <class T> struct selection_tile {
  static constexpr int items = 384, each = odd_share(140, sizeof(T) + 2, 31), size = items * each;
};

/// Reads each element once. A tile lists the positions that it keeps, and copies by that list. The
/// count goes to the last of the totals' words.
template <class Load, class Keeps, class Value, class Out>
static void select_with(const tile_totals<std::int64_t> &totals, std::int64_t total,
                        const Load &load, const Keeps &keeps, const Value &value, const Out &out) {
  using T = decltype(load(std::int64_t{}));
  constexpr int items = selection_tile<T>::items, each = selection_tile<T>::each;
  constexpr int size = selection_tile<T>::size;
  const std::int64_t tiles = totals.tiles;
  gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t number) {
    scratch<T, size> tile(team);
    scratch<std::uint16_t, size> list(team);
    detail::trust(tile.data());
    detail::trust(list.data());
    out.trust();
    const std::int64_t t = totals.start(number), first = t * size;
    const int count = static_cast<int>(least(size, total - first));
    team.each([&](int x) {
      for_each_striped<items, each>(x, count,
                                    [&](int at) { detail::put(tile[at], load(first + at)); });
    });

    per_item bits(team, std::uint32_t{0});
    std::plus<> add;
    const item_scan<int, items, std::plus<>> runs(team, items, add, [&](int x) {
      repeat_up_to<each>(count - x * each, [&](int k) {
        *bits |= keeps(tile[x * each + k]) ? std::uint32_t{1} << k : 0;
      });
      return __builtin_popcount(*bits);
    });
    const int own = runs.total();
    team.each([&](int x) {
      int to = x == 0 ? 0 : runs.before(x);
      repeat_all<each>([&](int k) {
        if ((*bits >> k & 1) != 0)
          list[to++] = static_cast<std::uint16_t>(x * each + k);
      });
    });

    const std::int64_t others = totals.exchange(team, t, own, add), earlier = t == 0 ? 0 : others;
    const int fitting = static_cast<int>(confine(out.size - earlier, 0, own));
    team.each([&](int x) {
      if (x == 0 && t == tiles - 1)
        totals.words[totals.words.size - 1] = static_cast<std::uint64_t>(earlier + own);
#pragma GCC unroll 4
      for (int k = x; k < fitting; k += items)
        detail::put(out[earlier + k], value(first + list[k], tile[list[k]]));
    });
  });
}

template <class Load, class Keeps, class Value, class Out>
static std::int64_t select_in_tiles(std::int64_t total, const Load &load, const Keeps &keeps,
                                    const Value &value, const Out &out) {
  const std::int64_t tiles = divide_up(total, selection_tile<decltype(load(total))>::size);
  return detail::with_zeros<std::uint64_t>(
      tile_totals<std::int64_t>::words_for(tiles) + 1, [&](const sequence<std::uint64_t> &words) {
        detail::select_with({words, tiles}, total, load, keeps, value, out);
      });
}

/// Keeps `value(k)` where `keeps(k)`.
template <class Keeps, class Value, class Out>
static std::int64_t select(std::int64_t size, const Keeps &keeps, const Value &value,
                           const Out &out) {
#ifdef __GPUC__
  if (works_in_tiles())
    return detail::select_in_tiles(
        size, keeps, [](bool is_kept) { return is_kept; },
        [&](std::int64_t k, bool) { return value(k); }, out);
#endif
  return detail::select_in_chunks(size, keeps, value, out);
}

template <class In, class Out, class Predicate>
static std::int64_t select_elements(const In &in, const Out &out, Predicate &predicate) {
  using T = typename In::value_type;
  const auto load = [&](std::int64_t k) -> T {
    in.trust();
    return in[k];
  };
  const auto test = [&](const T &element) { return static_cast<bool>(predicate(element)); };
  const auto keeps = [&](std::int64_t k) { return test(load(k)); };
  if constexpr (sizeof(T) > 32) {
    return detail::select(in.size, keeps, load, out);
  } else {
#ifdef __GPUC__
    if (works_in_tiles())
      return detail::select_in_tiles(
          in.size, load, test, [](std::int64_t, const T &element) { return element; }, out);
#endif
    return detail::select_in_chunks(in.size, keeps, load, out);
  }
}

inline std::size_t count_that_fits(std::int64_t kept, std::int64_t room) {
  if (kept > room)
    detail::refuse("copy_if", "%lld elements satisfy the predicate, but the output has only %lld",
                   kept, room);
  return static_cast<std::size_t>(kept);
}

template <class Index, class Out, class Predicate>
static std::size_t select_indices(range space, const Out &out, Predicate &predicate, types<Index>) {
  using T = typename Out::value_type;
  if constexpr (!std::is_integral_v<T>) {
    static_assert(
        std::is_integral_v<T>,
        "gpuc::copy_if over a range needs an output of integers, since it copies the indices");
  } else if constexpr (!std::is_integral_v<Index>) {
    static_assert(std::is_integral_v<Index>, "the predicate's index must have an integer type");
  } else if constexpr (detail::check_test<Predicate, Index>()) {
    if (space.size() == 0)
      return 0;
    if (space.size() >> 62 != 0)
      detail::refuse("copy_if",
                     "the range [%lld, %lld) has 2^62 items or more; has an unsigned "
                     "size wrapped around?",
                     space.lo, space.hi);
    if (!detail::holds<Index>(space) || !detail::holds<T>(space))
      detail::refuse("copy_if",
                     "the predicate's index and the output's elements must hold the "
                     "range [%lld, %lld); declare them std::int64_t",
                     space.lo, space.hi);
    const std::int64_t lo = space.lo;
    const auto keeps = [&](std::int64_t k) {
      return static_cast<bool>(predicate(static_cast<Index>(lo + k)));
    };
    const auto index = [&](std::int64_t k) { return static_cast<T>(lo + k); };
    return count_that_fits(detail::select(space.hi - lo, keeps, index, out), out.size);
  }
  return 0;
}

template <class In, class Out, class Predicate> constexpr bool check_copy() {
  if constexpr (detail::check_input_and_output<In, Out>())
    return detail::check_test<Predicate, const std::remove_cv_t<element_of<In>> &>();
  else
    return false;
}

} // namespace detail

/// Copies the elements of `in` that satisfy `predicate` to the start of `out`, in their order, and
/// returns how many there are. The rest of `out` stays as it is. `out` may be `in`.
template <class In, class Out, class Predicate, detail::if_container<In> = 0,
          detail::if_container<Out> = 0>
static std::size_t copy_if(In &&in, Out &&out, Predicate &&predicate,
                           detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::copy_if", site);
  if constexpr (detail::check_copy<In, Out, Predicate>()) {
    const auto from = detail::input_of(in);
    const auto to = detail::output_of("copy_if", out);
    if (from.size == 0)
      return 0;
    if (!detail::is_in_place("copy_if", from, to))
      return detail::count_that_fits(detail::select_elements(from, to, predicate), to.size);
    // An element's new place may be one that another item has yet to read.
    detail::temporary<typename decltype(to)::value_type> room(to.size);
    const std::int64_t kept = detail::select_elements(from, room.all(), predicate);
    detail::count_that_fits(kept, to.size);
    detail::copy_elements(room.all(), to, kept);
    return static_cast<std::size_t>(kept);
  }
  return 0;
}

/// The same for the indices of `space`, which is an integer or a `range`. The predicate is a
/// kernel.
template <class Space, class Out, class Predicate,
          std::enable_if_t<std::is_convertible_v<Space, range>, int> = 0,
          detail::if_container<Out> = 0>
static std::size_t copy_if(const Space &space, Out &&out, Predicate &&predicate,
                           detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::copy_if", site);
  if constexpr (detail::check_data<Out, true>())
    return detail::select_indices(range(space), detail::output_of("copy_if", out), predicate,
                                  detail::index_types<Predicate, Space>());
  return 0;
}
GPUC_DETAIL_REFUSE(
    copy_if(...),
    "gpuc::copy_if takes a contiguous container, an integer or a gpuc::range, then a container "
    "with room for the result, and a lambda, as in copy_if(in, out, predicate); for iterators or a "
    "pointer, give a std::span or gpuc::view(pointer, count)");

} // namespace gpuc
