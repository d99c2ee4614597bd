// inclusive_scan and exclusive_scan. The operator need not commute, and has no identity element.
#pragma once

#include <gpuc/algorithms/look_back.hpp>

namespace gpuc {
namespace detail {

/// In place of an exclusive scan's `init`.
struct inclusive {};

/// Folds the elements from `k` up to `end` into `sum`, and calls `visit(k, before, after)` for
/// each.
template <class T, class In, class Op, class Visit>
T scan_stretch(const In &in, std::int64_t k, std::int64_t end, const T &start, Op &op,
               Visit visit) {
  uninitialised<T> sum;
  detail::put(sum.value, start);
  // Floating-point addition is slow to finish, so only one in four waits for the running sum.
  if constexpr (std::is_floating_point_v<T>) {
    for (; k + 4 <= end; k += 4) {
      const T one = in[k], two = detail::combine<T>(op, one, in[k + 1]), third = in[k + 2];
      const T four = detail::combine<T>(op, two, detail::combine<T>(op, third, in[k + 3]));
      const T before = sum.value;
      const T a = detail::combine<T>(op, before, one), b = detail::combine<T>(op, before, two);
      const T c = detail::combine<T>(op, b, third);
      sum.value = detail::combine<T>(op, before, four);
      visit(k, before, a);
      visit(k + 1, a, b);
      visit(k + 2, b, c);
      visit(k + 3, c, sum.value);
    }
  }
  for (; k < end; ++k) {
    const T after = detail::combine<T>(op, sum.value, in[k]);
    visit(k, sum.value, after);
    detail::put(sum.value, after);
  }
  return sum.value;
}

/// Beyond this, a tile with one element for each item does not fit the scratch.
inline constexpr std::size_t largest_tiled_element = 128;

/// Totals each chunk, scans the totals, and scans each chunk. GPUs use it for large elements.
template <class In, class Out, class Init, class Op>
static void scan_in_chunks(const In &in, const Out &out, const Init &init, Op &op) {
  using T = typename Out::value_type;
  constexpr bool is_inclusive = std::is_same_v<Init, inclusive>;
  constexpr bool is_large = sizeof(T) > largest_tiled_element;
  constexpr std::int64_t chunk = is_large ? 32 : 32768 / sizeof(T);
  const std::int64_t chunks = divide_up(in.size, chunk);

  temporary<T> room(chunks == 1 ? 0 : chunks - 1);
  const sequence<T> totals = room.all();
  if (chunks > 1) {
    gpuc::parallel_for(totals.size, [&](std::int64_t c) {
      if (in_device_pass && !is_large)
        return;
      in.trust();
      detail::put(totals[c], detail::scan_stretch<T>(in, c * chunk + 1, (c + 1) * chunk,
                                                     in[c * chunk], op, [](auto &&...) {}));
    });
    detail::scan_in_chunks(totals.constant(), totals, inclusive(), op);
  }
  gpuc::parallel_for(chunks, [&](std::int64_t c) {
    if (in_device_pass && !is_large)
      return;
    in.trust();
    totals.trust();
    out.trust_overwritten();
    const std::int64_t first = c * chunk, end = least(first + chunk, in.size);
    if constexpr (is_inclusive) {
      const T start = c == 0 ? T(in[0]) : detail::combine<T>(op, totals[c - 1], in[first]);
      detail::put(out[first], start);
      detail::scan_stretch(in, first + 1, end, start, op,
                           [&](auto k, const T &, const T &after) { detail::put(out[k], after); });
    } else {
      const T start = c == 0 ? init : detail::combine<T>(op, init, totals[c - 1]);
      detail::scan_stretch(in, first, end, start, op, [&](auto k, const T &before, const T &) {
        detail::put(out[k], before);
      });
    }
  });
}

/// Reads and writes each element once. In scratch, each item has a run of neighbouring elements.
template <class In, class Out, class Init, class Op>
static void scan_in_tiles(const In &in, const Out &out, const Init &init, Op &op) {
  using T = typename Out::value_type;
  constexpr bool is_inclusive = std::is_same_v<Init, inclusive>;
  constexpr int items = 256, each = odd_share(128, sizeof(T), 31), size = items * each;
  const std::int64_t tiles = divide_up(in.size, size);
  temporary<std::uint64_t> room(tile_totals<T>::words_for(tiles));
  const tile_totals<T> totals{detail::zeroed(room), tiles};

  gpuc::parallel_teams(tiles, shape<items>(), [&](auto team, std::int64_t number) {
    scratch<T, size> tile(team);
    detail::trust(tile.data());
    in.trust();
    out.trust_overwritten();
    const std::int64_t t = totals.start(number), first = t * size;
    const int count = static_cast<int>(least(size, in.size - first));
    team.each([&](int x) {
      for_each_striped<items, each>(x, count,
                                    [&](int at) { detail::put(tile[at], in[first + at]); });
    });

    const item_scan<T, items, Op> runs(team, (count + each - 1) / each, op, [&](int x) {
      uninitialised<T> sum;
      detail::put(sum.value, tile[x * each]);
      repeat_up_to<each - 1>(count - x * each - 1, [&](int k) {
        detail::put(sum.value, detail::combine<T>(op, sum.value, tile[x * each + k + 1]));
      });
      return sum.value;
    });
    uninitialised<T> own;
    detail::put(own.value, runs.total());
    if constexpr (!is_inclusive)
      if (t == 0)
        detail::put(own.value, detail::combine<T>(op, init, own.value));
    uninitialised<T> earlier;
    detail::put(earlier.value, totals.exchange(team, t, own.value, op));
    if constexpr (!is_inclusive)
      if (t == 0)
        detail::put(earlier.value, init);

    team.each([&](int x) {
      if (x * each >= count)
        return;
      const bool has_earlier = !is_inclusive || t != 0;
      uninitialised<T> sum;
      detail::put(sum.value, x == 0        ? earlier.value
                             : has_earlier ? detail::combine<T>(op, earlier.value, runs.before(x))
                                           : runs.before(x));
      repeat_up_to<each>(count - x * each, [&](int k) {
        T &element = tile[x * each + k];
        const T after =
            k == 0 && x == 0 && !has_earlier ? element : detail::combine<T>(op, sum.value, element);
        detail::put(element, is_inclusive ? after : sum.value);
        detail::put(sum.value, after);
      });
    });
    team.each([&](int x) {
      for_each_striped<items, each>(x, count,
                                    [&](int at) { detail::put(out[first + at], tile[at]); });
    });
  });
}

template <class In, class Out, class Op> constexpr bool check_scan() {
  if constexpr (detail::check_input_and_output<In, Out>()) {
    using T = std::remove_cv_t<element_of<Out>>;
    if constexpr (detail::check_function<Op, T &, T &>()) {
      using combined = std::decay_t<std::invoke_result_t<Op &, T &, T &>>;
      static_assert(stays<combined, T>,
                    "the operator of a scan must return the type of the output's elements");
      return stays<combined, T>;
    }
  }
  return false;
}

template <class In, class Out, class Init, class Op>
static void scan(const char *algorithm, In &input, Out &output, const Init &init, Op &op) {
  const auto in = detail::input_of(input);
  const auto out = detail::output_of(algorithm, output);
  if (in.size != out.size)
    detail::refuse(algorithm, "the input has %lld elements, but the output has %lld", in.size,
                   out.size);
  detail::is_in_place(algorithm, in, out);
  if (in.size == 0)
    return;
#ifdef __GPUC__
  if constexpr (sizeof(out[0]) <= largest_tiled_element)
    if (works_in_tiles())
      return detail::scan_in_tiles(in, out, init, op);
#endif
  detail::scan_in_chunks(in, out, init, op);
}

} // namespace detail

/// Sets `out[i]` to `in[0] op ... op in[i]`, computed in the type of `out`'s elements. `op` is
/// associative. `out` has the size of `in`, and may be `in`.
template <class In, class Out, class Op = std::plus<>, detail::if_container<In> = 0,
          detail::if_container<Out> = 0>
static void inclusive_scan(In &&in, Out &&out, Op &&op = {},
                           detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::inclusive_scan", site);
  if constexpr (detail::check_scan<In, Out, Op>())
    detail::scan("inclusive_scan", in, out, detail::inclusive(), op);
}
GPUC_DETAIL_REFUSE(inclusive_scan(...),
                   "gpuc::inclusive_scan takes contiguous containers, as in inclusive_scan(in, "
                   "out, op), or a team and a gpuc::per_item; for iterators or a pointer, give a "
                   "std::span or gpuc::view(pointer, count)");

/// The same, but `out[i]` is `init op in[0] op ... op in[i - 1]`.
template <class In, class Out, class Init = std::remove_cv_t<detail::element_of<Out>>,
          class Op = std::plus<>, detail::if_container<In> = 0, detail::if_container<Out> = 0>
static void exclusive_scan(In &&in, Out &&out, const Init &init = {}, Op &&op = {},
                           detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::exclusive_scan", site);
  using T = std::remove_cv_t<detail::element_of<Out>>;
  constexpr bool converts = std::is_convertible_v<const Init &, T> &&
                            !(std::is_floating_point_v<Init> && std::is_integral_v<T>);
  static_assert(converts, "the init of gpuc::exclusive_scan must have the type of the output's "
                          "elements; it comes before the operator");
  if constexpr (converts) {
    if constexpr (detail::check_scan<In, Out, Op>()) {
      const T start = static_cast<T>(init);
      if constexpr (std::is_integral_v<Init> && std::is_integral_v<T>)
        if (static_cast<Init>(start) != init)
          detail::refuse("exclusive_scan", "the init %lld does not fit the output's elements",
                         static_cast<long long>(init));
      detail::scan("exclusive_scan", in, out, start, op);
    }
  }
}
GPUC_DETAIL_REFUSE(
    exclusive_scan(...),
    "gpuc::exclusive_scan takes contiguous containers, as in exclusive_scan(in, out, init, op), or "
    "a team and a gpuc::per_item, and the init comes before the operator; for iterators or a "
    "pointer, give a std::span or gpuc::view(pointer, count)");

} // namespace gpuc
