// What the standard algorithms need of an iterator: a distance, and the element at an offset. Tags
// and concepts are not asked, since home-made iterators seldom get them right.
#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar {

template <class I> using distance_of = decltype(std::declval<I &>() - std::declval<I &>());
template <class I> using reference_of = decltype(*std::declval<I &>());
template <class I> using value_of = typename std::iterator_traits<I>::value_type;

template <class I, class = void> inline constexpr bool is_iterator = false;
template <class I>
inline constexpr bool
    is_iterator<I, std::void_t<reference_of<I>, decltype(++std::declval<I &>())>> = true;

template <class I, class = void> inline constexpr bool adds = false;
template <class I>
inline constexpr bool
    adds<I, std::enable_if_t<std::is_convertible_v<
                decltype(std::declval<I &>() + std::declval<distance_of<I>>()), I>>> = true;

template <class I, class = void> inline constexpr bool subscripts = false;
template <class I>
inline constexpr bool
    subscripts<I, std::void_t<decltype(std::declval<I &>()[std::declval<distance_of<I>>()])>> =
        true;

/// True for any argument but an iterator that can only step.
template <class A> inline constexpr bool can_jump = !is_iterator<A> || adds<A> || subscripts<A>;

/// The caller applies `*` within the same expression, since an iterator may return a reference to
/// its own member.
template <class I, class K> auto at(I first, K offset) {
  if constexpr (adds<I>) {
    return static_cast<I>(first + static_cast<distance_of<I>>(offset));
  } else {
    struct element {
      I base;
      distance_of<I> distance;
      decltype(auto) operator*() { return base[distance]; }
    };
    return element{first, static_cast<distance_of<I>>(offset)};
  }
}

template <class I> I after(I first, std::int64_t count) {
  if constexpr (adds<I>)
    return stdpar::at(first, count);
  for (; count > 0; --count)
    ++first;
  return first;
}

template <class N> std::int64_t count_of(N count) {
  const auto wide = static_cast<std::int64_t>(count);
  return wide < 0 ? 0 : wide;
}

template <class I> std::int64_t count_of(I first, I last) { return stdpar::count_of(last - first); }

/// An iterator that counts in `int`s gets such an index, so that its kernel is tuned like one
/// that takes the index itself.
template <class I>
using index_for = std::conditional_t<sizeof(distance_of<I>) <= sizeof(int) ||
                                         std::is_same_v<reference_of<I>, int>,
                                     int, std::int64_t>;

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
