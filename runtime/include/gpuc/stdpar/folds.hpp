// The standard algorithms that are folds: sums, counts, searches and extremes.
#pragma once

#include <gpuc/stdpar/loops.hpp>
#include <gpuc/stdpar/on_device.hpp>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar {

template <class E, class T> using if_holds = std::enable_if_t<E::template holds<T>, int>;

template <class Op, class T, class = void> struct closes_over : std::false_type {};
template <class Op, class T>
struct closes_over<Op, T,
                   decltype(void(static_cast<T>(std::declval<Op &>()(
                       std::declval<T &>(), std::declval<T &>()))))> : std::true_type {};

template <class Op, class = void> inline constexpr bool has_one_signature = std::is_pointer_v<Op>;
template <class Op>
inline constexpr bool has_one_signature<Op, decltype(void(&Op::operator()))> = true;

template <class Op, class = void> inline constexpr bool is_generic = false;
template <class Op>
inline constexpr bool is_generic<Op, decltype(void(&Op::template operator()<int, int>))> = true;

/// Whether each `U` has an equal `T`.
template <class U, class T> constexpr bool keeps_values() {
  if constexpr (std::is_enum_v<U> && !std::is_same_v<U, T>) {
    return stdpar::keeps_values<std::underlying_type_t<U>, T>();
  } else if constexpr (std::is_arithmetic_v<U> && std::is_arithmetic_v<T>) {
    using from = std::numeric_limits<U>;
    using to = std::numeric_limits<T>;
    return from::digits <= to::digits && (to::is_signed || !from::is_signed) &&
           (from::is_integer || !to::is_integer);
  } else {
    return std::is_same_v<U, T>;
  }
}

template <class Op, template <class> class... Kinds> inline constexpr bool is_among = false;
template <template <class> class Kind, class X, template <class> class... Kinds>
inline constexpr bool is_among<Kind<X>, Kinds...> = (std::is_same_v<Kind<X>, Kinds<X>> || ...);

template <class R, class A, class B>
types<std::decay_t<A>, std::decay_t<B>> parameters_of(R (*)(A, B));
template <class R, class C, class A, class B>
types<std::decay_t<A>, std::decay_t<B>> parameters_of(R (C::*)(A, B));
template <class R, class C, class A, class B>
types<std::decay_t<A>, std::decay_t<B>> parameters_of(R (C::*)(A, B) const);
template <class Op>
auto parameters_of(const Op &) -> decltype(stdpar::parameters_of(&Op::operator()));

template <class Op, class T, class = void> inline constexpr bool takes_two = false;
template <class Op, class T>
inline constexpr bool
    takes_two<Op, T,
              std::enable_if_t<std::is_same_v<decltype(stdpar::parameters_of(std::declval<Op>())),
                                              types<T, T>>>> = true;

/// Whether the operator gives the same `T` if its arguments are cut down to that integer type.
template <class Op, class T>
inline constexpr bool may_cut =
    takes_two<Op, T> ||
    (std::is_same_v<T, bool>
         ? is_among<Op, std::logical_and, std::logical_or>
         : is_among<Op, std::plus, std::multiplies, std::bit_and, std::bit_or, std::bit_xor>);

/// Whether a `U` can become a `T` before it is combined. A fraction in a sum of integers would be
/// rounded in other places, and an operator's overloads may treat the two types differently.
template <class U, class T, class Op> constexpr bool converts_early() {
  if constexpr (std::is_same_v<U, T> || (std::is_floating_point_v<U> && std::is_integral_v<T>))
    return std::is_same_v<U, T>;
  else if constexpr (std::is_scalar_v<U> && std::is_integral_v<T> && !stdpar::keeps_values<U, T>())
    return may_cut<Op, T>;
  else if constexpr (std::is_scalar_v<U> && std::is_scalar_v<T>)
    return has_one_signature<Op> || is_generic<Op>;
  else
    return has_one_signature<Op>;
}

template <class E, class From, class T, class Op>
using if_sums = std::enable_if_t<
    std::conjunction_v<std::bool_constant<E::template holds<T> && std::is_move_assignable_v<T> &&
                                          stdpar::converts_early<std::decay_t<From>, T, Op>()>,
                       std::is_convertible<From, T>, closes_over<Op, T>>,
    int>;

template <class F, class... I>
using result_of = decltype(std::declval<F &>()(*std::declval<I &>()...));

template <class E, class I, class T, class Op, class F, if_sums<E, result_of<F, I>, T, Op> = 0>
static T transform_reduce(E &on, I first, I last, T init, Op op, F f) {
  return on.template fold<index_for<I>>(
      stdpar::count_of(first, last), std::move(init), combiner<T, Op>{std::move(op)},
      [first, f](index_on<E, I> k) mutable -> T { return f(*stdpar::at(first, k)); });
}

template <class E, class A, class B, class T, class Op, class F,
          if_sums<E, result_of<F, A, B>, T, Op> = 0>
static T transform_reduce(E &on, A first1, A last1, B first2, T init, Op op, F f) {
  return on.template fold<index_for<A>>(stdpar::count_of(first1, last1), std::move(init),
                                        combiner<T, Op>{std::move(op)},
                                        [first1, first2, f](index_on<E, A> k) mutable -> T {
                                          return f(*stdpar::at(first1, k), *stdpar::at(first2, k));
                                        });
}

template <class E, class A, class B, class T,
          if_sums<E, result_of<std::multiplies<>, A, B>, T, std::plus<>> = 0>
static T transform_reduce(E &on, A first1, A last1, B first2, T init) {
  return stdpar::transform_reduce(on, first1, last1, first2, std::move(init), std::plus<>(),
                                  std::multiplies<>());
}

struct identity {
  template <class T> T &&operator()(T &&value) const { return static_cast<T &&>(value); }
};

template <class E, class I, class T = value_of<I>, class Op = std::plus<>,
          if_sums<E, reference_of<I>, T, Op> = 0>
static T reduce(E &on, I first, I last, T init = T(), Op op = {}) {
  return stdpar::transform_reduce(on, first, last, std::move(init), std::move(op), identity());
}

template <class E, class I, class F> static std::int64_t count_if(E &on, I first, I last, F f) {
  return on.template fold<index_for<I>>(stdpar::count_of(first, last), std::int64_t{0},
                                        lawful{std::plus<>()},
                                        [first, f](index_on<E, I> k) mutable -> std::int64_t {
                                          return f(*stdpar::at(first, k)) ? 1 : 0;
                                        });
}

template <class E, class I, class T>
static std::int64_t count(E &on, I first, I last, const T &value) {
  return stdpar::count_if(on, first, last, stdpar::equal_to(value));
}

struct earlier {
  std::int64_t operator()(std::int64_t a, std::int64_t b) const { return detail::least(a, b); }
};

/// Returns the first position below `count` at which `holds` does, or else `count`. It looks at
/// ever longer stretches, so that an early find costs little.
template <class E, class F> static std::int64_t first_where(E &on, std::int64_t count, F holds) {
  for (std::int64_t start = 0, length = 1024; start < count; length *= 16) {
    length = detail::least(length, count - start);
    const std::int64_t found =
        on.fold(length, length, lawful{earlier()}, [start, length, holds](std::int64_t k) mutable {
          return holds(start + k) ? k : length;
        });
    start += found;
    if (found < length)
      return start;
  }
  return count < 0 ? 0 : count;
}

template <class E, class I, class F> static I find_if(E &on, I first, I last, F f) {
  return stdpar::after(
      first,
      stdpar::first_where(on, stdpar::count_of(first, last), [first, f](std::int64_t k) mutable {
        return static_cast<bool>(f(*stdpar::at(first, k)));
      }));
}

template <class E, class I, class F> static I find_if_not(E &on, I first, I last, F f) {
  return stdpar::find_if(on, first, last, stdpar::negated(std::move(f)));
}

template <class E, class I, class T> static I find(E &on, I first, I last, const T &value) {
  return stdpar::find_if(on, first, last, stdpar::equal_to(value));
}

template <class E, class I, class F> static bool any_of(E &on, I first, I last, F f) {
  return stdpar::count_of(stdpar::find_if(on, first, last, std::move(f)), last) != 0;
}

template <class E, class I, class F> static bool none_of(E &on, I first, I last, F f) {
  return !stdpar::any_of(on, first, last, std::move(f));
}

template <class E, class I, class F> static bool all_of(E &on, I first, I last, F f) {
  return !stdpar::any_of(on, first, last, stdpar::negated(std::move(f)));
}

/// Returns the first position at which `f` holds of the two elements, or else `count`.
template <class E, class A, class B, class F>
static std::int64_t first_pair(E &on, A first1, B first2, std::int64_t count, F f) {
  return stdpar::first_where(on, count, [first1, first2, f](std::int64_t k) mutable {
    return static_cast<bool>(f(*stdpar::at(first1, k), *stdpar::at(first2, k)));
  });
}

template <class E, class A, class B, class F = std::equal_to<>>
static std::pair<A, B> mismatch(E &on, A first1, A last1, B first2, F f = {}) {
  const std::int64_t found = stdpar::first_pair(on, first1, first2, stdpar::count_of(first1, last1),
                                                stdpar::negated(std::move(f)));
  return {stdpar::after(first1, found), stdpar::after(first2, found)};
}

template <class E, class A, class B, class F = std::equal_to<>>
static std::pair<A, B> mismatch(E &on, A first1, A last1, B first2, B last2, F f = {}) {
  const std::int64_t count =
      detail::least(stdpar::count_of(first1, last1), stdpar::count_of(first2, last2));
  return stdpar::mismatch(on, first1, stdpar::after(first1, count), first2, std::move(f));
}

template <class E, class A, class B, class F = std::equal_to<>>
static bool equal(E &on, A first1, A last1, B first2, F f = {}) {
  return stdpar::count_of(stdpar::mismatch(on, first1, last1, first2, std::move(f)).first, last1) ==
         0;
}

template <class E, class A, class B, class F = std::equal_to<>>
static bool equal(E &on, A first1, A last1, B first2, B last2, F f = {}) {
  return stdpar::count_of(first1, last1) == stdpar::count_of(first2, last2) &&
         stdpar::equal(on, first1, last1, first2, std::move(f));
}

template <class E, class A, class B, class F = std::less<>>
static bool lexicographical_compare(E &on, A first1, A last1, B first2, B last2, F less = {}) {
  const std::int64_t count1 = stdpar::count_of(first1, last1),
                     count2 = stdpar::count_of(first2, last2);
  // Each pair has two positions: the first range is less there, or else the second is.
  const std::int64_t none = 2 * detail::least(count1, count2);
  const std::int64_t found =
      stdpar::first_where(on, none, [first1, first2, less](std::int64_t k) mutable {
        return static_cast<bool>(
            k % 2 == 0 ? less(*stdpar::at(first1, k / 2), *stdpar::at(first2, k / 2))
                       : less(*stdpar::at(first2, k / 2), *stdpar::at(first1, k / 2)));
      });
  return found == none ? count1 < count2 : found % 2 == 0;
}

template <class E, class I, class F = std::equal_to<>>
static I adjacent_find(E &on, I first, I last, F f = {}) {
  const std::int64_t pairs = stdpar::count_of(first, last) - 1;
  if (pairs < 1)
    return last;
  const std::int64_t found =
      stdpar::first_pair(on, first, stdpar::after(first, 1), pairs, std::move(f));
  return found == pairs ? last : stdpar::after(first, found);
}

template <class E, class I, class F = std::less<>>
static I is_sorted_until(E &on, I first, I last, F less = {}) {
  const I found = stdpar::adjacent_find(on, first, last,
                                        [less](auto &&a, auto &&b) mutable { return less(b, a); });
  return stdpar::count_of(found, last) == 0 ? last : stdpar::after(found, 1);
}

template <class E, class I, class F = std::less<>>
static bool is_sorted(E &on, I first, I last, F less = {}) {
  return stdpar::count_of(stdpar::is_sorted_until(on, first, last, std::move(less)), last) == 0;
}

template <class E, class I, class F = std::less<>>
static I is_heap_until(E &on, I first, I last, F less = {}) {
  return stdpar::after(
      first,
      stdpar::first_where(on, stdpar::count_of(first, last), [first, less](std::int64_t k) mutable {
        return k != 0 && less(*stdpar::at(first, (k - 1) / 2), *stdpar::at(first, k));
      }));
}

template <class E, class I, class F = std::less<>>
static bool is_heap(E &on, I first, I last, F less = {}) {
  return stdpar::count_of(stdpar::is_heap_until(on, first, last, std::move(less)), last) == 0;
}

template <class E, class I, class F> static bool is_partitioned(E &on, I first, I last, F f) {
  const I end = stdpar::find_if_not(on, first, last, f);
  return stdpar::count_of(end, last) == 0 ||
         stdpar::none_of(on, stdpar::after(end, 1), last, std::move(f));
}

template <class E, class A, class B, class F = std::equal_to<>>
static A find_first_of(E &on, A first1, A last1, B first2, B last2, F f = {}) {
  return stdpar::find_if(
      on, first1, last1,
      [first2, length = stdpar::count_of(first2, last2), f](auto &&each) mutable {
        std::int64_t k = 0;
        while (k < length && !f(each, *stdpar::at(first2, k)))
          ++k;
        return k < length;
      });
}

template <bool IsLast, class E, class A, class B, class F>
static A find_run(E &on, A first1, A last1, B first2, B last2, F f) {
  const std::int64_t length = stdpar::count_of(first2, last2);
  const std::int64_t places = stdpar::count_of(first1, last1) - length + 1;
  if (length == 0 || places < 1)
    return length == 0 && !IsLast ? first1 : last1;
  const std::int64_t found = stdpar::first_where(on, places, [=](std::int64_t place) mutable {
    const std::int64_t start = IsLast ? places - 1 - place : place;
    for (std::int64_t k = 0; k < length; ++k)
      if (!f(*stdpar::at(first1, start + k), *stdpar::at(first2, k)))
        return false;
    return true;
  });
  return found == places ? last1 : stdpar::after(first1, IsLast ? places - 1 - found : found);
}

template <class E, class A, class B, class F = std::equal_to<>>
static A search(E &on, A first1, A last1, B first2, B last2, F f = {}) {
  return stdpar::find_run<false>(on, first1, last1, first2, last2, std::move(f));
}

template <class E, class A, class B, class F = std::equal_to<>>
static A find_end(E &on, A first1, A last1, B first2, B last2, F f = {}) {
  return stdpar::find_run<true>(on, first1, last1, first2, last2, std::move(f));
}

/// Returns the position of the least or the greatest element, and of equal ones the first or the
/// last. Under the library's own comparisons a NaN loses unless it comes first, as in the serial
/// loop.
template <bool IsGreatest, bool IsLast, class E, class I, class F>
static I find_extreme(E &on, I first, I last, F less) {
  const auto better = [first, less](std::int64_t a, std::int64_t b) mutable {
    const std::int64_t one = detail::least(a, b), other = a + b - one;
    const std::int64_t favourite = IsLast ? other : one, rival = IsLast ? one : other;
    return less(*stdpar::at(first, IsGreatest ? favourite : rival),
                *stdpar::at(first, IsGreatest ? rival : favourite))
               ? rival
               : favourite;
  };
  const auto candidate = [=](std::int64_t k) {
    using T = std::decay_t<reference_of<I>>;
    if constexpr (std::is_floating_point_v<T> &&
                  (is_radix_order<T, F, std::less> || is_radix_order<T, F, std::greater>))
      return __builtin_isnan(*stdpar::at(first, k)) ? 0 : k;
    else
      return k;
  };
  return stdpar::after(
      first, on.fold(stdpar::count_of(first, last), std::int64_t{0}, lawful{better}, candidate));
}

template <class E, class I, class F = std::less<>>
static I min_element(E &on, I first, I last, F less = {}) {
  return stdpar::find_extreme<false, false>(on, first, last, std::move(less));
}

template <class E, class I, class F = std::less<>>
static I max_element(E &on, I first, I last, F less = {}) {
  return stdpar::find_extreme<true, false>(on, first, last, std::move(less));
}

template <class E, class I, class F = std::less<>>
static std::pair<I, I> minmax_element(E &on, I first, I last, F less = {}) {
  return {stdpar::min_element(on, first, last, less),
          stdpar::find_extreme<true, true>(on, first, last, less)};
}

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
