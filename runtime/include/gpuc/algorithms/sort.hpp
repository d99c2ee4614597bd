// sort and sort_by_key: the choice of a method, and of what it moves.
#pragma once

#include <gpuc/algorithms/merge_sort.hpp>
#include <gpuc/algorithms/radix_sort.hpp>

namespace gpuc {
namespace detail {

/// Larger ones stay where they are while their positions are sorted, and then move once.
inline constexpr std::size_t largest_moved_key = 32, largest_moved_value = 16;

template <class Key, class Less, template <class> class Standard>
inline constexpr bool is_radix_order =
    (std::is_same_v<Less, Standard<void>> || std::is_same_v<Less, Standard<Key>>) &&
    ((std::is_integral_v<Key> && sizeof(Key) <= 8) || std::is_same_v<Key, float> ||
     std::is_same_v<Key, double>);

template <class Key, class Value, class Less>
static void sort_rows(const rows<Key, Value> &data, Less &less) {
  constexpr bool descends = is_radix_order<Key, std::remove_cv_t<Less>, std::greater>;
  if constexpr (descends || is_radix_order<Key, std::remove_cv_t<Less>, std::less>) {
#ifdef __GPUC__
    if (works_in_tiles())
      return detail::radix_sort_in_tiles<radix_order<Key, descends>>(data);
#endif
    detail::radix_sort_in_chunks<radix_order<Key, descends>>(data);
  } else {
#ifdef __GPUC__
    if (works_in_tiles())
      return detail::merge_sort_in_tiles(data, less);
#endif
    detail::merge_sort_in_chunks(data, less);
  }
}

/// Calls `use` with the elements of `data` side by side.
template <class Data, class Use> static void without_gaps(const Data &data, Use use) {
  if constexpr (Data::is_strided) {
    temporary<typename Data::value_type> packed(data.size);
    detail::copy_elements(data, packed.all(), data.size);
    use(packed.all());
    detail::copy_elements(packed.all(), data, data.size);
  } else {
    use(data);
  }
}

template <class Position> static sequence<Position> numbered(temporary<Position> &room) {
  const sequence<Position> all = room.all();
  gpuc::parallel_for(all.size, [&](std::int64_t k) { all[k] = k; });
  return all;
}

/// Moves element `order[k]` to `k`.
template <class Data> static void permute(const Data &data, const sequence<std::int64_t> &order) {
  if constexpr (is_value<typename Data::value_type>) {
    temporary<typename Data::value_type> room(data.size);
    const auto moved = room.all();
    gpuc::parallel_for(data.size, [&](std::int64_t k) { detail::put(moved[k], data[order[k]]); });
    detail::copy_elements(moved, data, data.size);
  }
}

template <class Keys, class Values, class Less>
static void sort_sequences(const Keys &keys, const Values &values, Less &less) {
  using Key = typename Keys::value_type;
  using Value = typename Values::value_type;
  if (keys.size < 2)
    return;
  if constexpr (sizeof(Key) > largest_moved_key) {
    temporary<std::int64_t> room(keys.size);
    const auto by_key = [&, all = keys.constant()](std::int64_t a, std::int64_t b) {
      return less(all[a], all[b]);
    };
    detail::sort_rows(rows<std::int64_t, no_value>{detail::numbered(room), {}}, by_key);
    detail::permute(keys, room.all());
    detail::permute(values, room.all());
  } else if constexpr (sizeof(Value) > largest_moved_value) {
    temporary<std::int64_t> room(keys.size);
    detail::sort_sequences(keys, detail::numbered(room), less);
    detail::permute(values, room.all());
  } else {
    detail::without_gaps(keys, [&](const sequence<Key> &packed_keys) {
      detail::without_gaps(values, [&](const sequence<Value> &packed_values) {
        detail::sort_rows(rows<Key, Value>{packed_keys, packed_values}, less);
      });
    });
  }
}

template <class Keys, class Less> constexpr bool check_sort() {
  using Key = const element_of<Keys> &;
  if constexpr (detail::check_data<Keys, true>())
    return detail::check_test<Less, Key, Key>();
  else
    return false;
}

template <class Keys, class Values, class Less> constexpr bool check_sort_by_key() {
  if constexpr (detail::check_sort<Keys, Less>())
    return detail::check_data<Values, true>();
  else
    return false;
}

} // namespace detail

/// Sorts `keys` by `less`, and keeps equal ones in their order. Under `std::less` and
/// `std::greater`, the two floating-point zeros are equal, and NaNs go last.
template <class Keys, class Less = std::less<>, detail::if_container<Keys> = 0>
static void sort(Keys &&keys, Less &&less = {}, detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::sort", site);
  if constexpr (detail::check_sort<Keys, Less>())
    detail::sort_sequences(detail::output_of("sort", keys), detail::sequence<detail::no_value>(),
                           less);
}
GPUC_DETAIL_REFUSE(
    sort(...),
    "gpuc::sort takes a contiguous container, and may take a lambda that compares, as in "
    "sort(keys, less); for iterators or a pointer, give a std::span or gpuc::view(pointer, count)");

/// The same, and each of `values` moves with the key of its index.
template <class Keys, class Values, class Less = std::less<>, detail::if_container<Keys> = 0,
          detail::if_container<Values> = 0>
static void sort_by_key(Keys &&keys, Values &&values, Less &&less = {},
                        detail::call_site site = detail::call_site()) {
  const detail::named_call named("gpuc::sort_by_key", site);
  if constexpr (detail::check_sort_by_key<Keys, Values, Less>()) {
    const auto all_keys = detail::output_of("sort_by_key", keys);
    const auto all_values = detail::output_of("sort_by_key", values);
    if (all_keys.size != all_values.size)
      detail::refuse("sort_by_key", "there are %lld keys, but %lld values", all_keys.size,
                     all_values.size);
    if (detail::overlap_of(all_keys, all_values) != detail::overlap::none)
      detail::refuse("sort_by_key", "the keys and the values overlap; to sort keys alone, call "
                                    "gpuc::sort");
    detail::sort_sequences(all_keys, all_values, less);
  }
}
GPUC_DETAIL_REFUSE(sort_by_key(...),
                   "gpuc::sort_by_key takes two contiguous containers, and may take a lambda that "
                   "compares, as in sort_by_key(keys, values, less); for iterators or a pointer, "
                   "give a std::span or gpuc::view(pointer, count)");

} // namespace gpuc
