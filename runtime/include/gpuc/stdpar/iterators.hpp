// What the standard algorithms need of an iterator: a distance, and the element at an offset. No
// tag or concept is required, since home-made iterators seldom get them right.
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

template <class I, class = void> inline constexpr bool claims_to_jump = false;
template <class I>
inline constexpr bool claims_to_jump<
    I, std::enable_if_t<std::is_base_of_v<std::random_access_iterator_tag,
                                          typename std::iterator_traits<I>::iterator_category>>> =
    true;

template <class I> using sum_of = decltype(std::declval<I &>() + std::declval<distance_of<I>>());

/// Without the tag, an operator must be the iterator's own. That of a base class, or of a pointer
/// to which it converts, may lead to other elements than `++` and `*` do.
template <class I, class = void> inline constexpr bool adds = false;
template <class I>
inline constexpr bool adds<I, std::enable_if_t<std::is_convertible_v<sum_of<I>, I>>> =
    claims_to_jump<I> || std::is_same_v<std::decay_t<sum_of<I>>, I>;

template <class I, class Member> inline constexpr bool is_member_of = false;
template <class I, class F> inline constexpr bool is_member_of<I, F I::*> = true;

template <class I, class = void> inline constexpr bool has_own_subscript = false;
template <class I>
inline constexpr bool has_own_subscript<I, std::void_t<decltype(&I::operator[])>> =
    is_member_of<I, decltype(&I::operator[])>;

template <class I, class = void> inline constexpr bool subscripts = false;
template <class I>
inline constexpr bool
    subscripts<I, std::void_t<decltype(std::declval<I &>()[std::declval<distance_of<I>>()])>> =
        claims_to_jump<I> || has_own_subscript<I>;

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
/// The host also takes ranges that are too long for that.
template <class E, class I> using index_on = typename E::template index<index_for<I>>;

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
