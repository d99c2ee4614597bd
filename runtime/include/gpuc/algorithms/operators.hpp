// Operators for `reduce` and the scans: extremes, where they lie, and several results at once.
#pragma once

#include <gpuc/algorithms/flat.hpp>

namespace gpuc {

/// A value, and the index at which it was found. `located<T>{}` is none: it loses to any other, so
/// it is the `init` of a reduction with `minimum` or `maximum`.
template <class T> struct located {
  static constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

  T value{};
  std::int64_t index = nowhere;

  constexpr located() = default;
  template <class Index, std::enable_if_t<detail::is_integer<Index>, int> = 0>
  constexpr located(const T &found, Index at) : value(found), index{detail::to_bound(at)} {}

  [[nodiscard]] constexpr bool found() const { return index != nowhere; }
};

namespace detail {

/// The rules for NaN, for zeros and for ties make it commutative, as `reduce` needs.
template <bool Greatest> struct extreme {
  template <class T> constexpr T operator()(const T &a, const T &b) const {
    if constexpr (std::is_floating_point_v<T>)
      if (a == b)
        return (__builtin_signbit(a) != 0) == Greatest ? b : a;
    return beats(b, a) ? b : a;
  }

  template <class T>
  constexpr located<T> operator()(const located<T> &a, const located<T> &b) const {
    const located<T> &first = b.index < a.index ? b : a, &second = b.index < a.index ? a : b;
    return second.found() && beats(second.value, first.value) ? second : first;
  }

private:
  template <class T> static constexpr bool beats(const T &one, const T &other) {
    if constexpr (std::is_floating_point_v<T>)
      if (__builtin_isnan(other))
        return !__builtin_isnan(one);
    return Greatest ? other < one : one < other;
  }
};

template <std::size_t Position, class Op> struct operator_at {
  Op op;
};

template <class Positions, class... Op> struct operators;

template <std::size_t... K, class... Op>
struct operators<std::index_sequence<K...>, Op...> : operator_at<K, Op>... {
  constexpr explicit operators(Op... each) : operator_at<K, Op>{std::move(each)}... {}

  template <class Tuple> constexpr Tuple operator()(const Tuple &a, const Tuple &b) const {
    static_assert(std::tuple_size<Tuple>::value == sizeof...(Op),
                  "gpuc::elementwise needs one operator for each element of the tuple");
    using std::get;
    return Tuple{apply(operator_at<K, Op>::op, get<K>(a), get<K>(b))...};
  }

private:
  template <class One, class T> static constexpr T apply(const One &op, const T &a, const T &b) {
    static_assert(stays<std::decay_t<decltype(op(a, b))>, T>,
                  "each operator of gpuc::elementwise must return the type of its element");
    return static_cast<T>(op(a, b));
  }
};

} // namespace detail

/// The lesser and the greater of two values, by `<`. NaN loses to any number, and -0 is less than
/// +0. Of two `located` values that are equal, the one with the lower index wins.
struct minimum : detail::extreme<false> {};
struct maximum : detail::extreme<true> {};

/// Combines two tuples, pairs or arrays, each element with an operator of its own.
template <class... Op>
struct elementwise : detail::operators<std::index_sequence_for<Op...>, Op...> {
  using detail::operators<std::index_sequence_for<Op...>, Op...>::operators;
};
template <class... Op> elementwise(Op...) -> elementwise<Op...>;

} // namespace gpuc
