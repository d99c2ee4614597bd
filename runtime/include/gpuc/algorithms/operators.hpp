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
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      located,
      "a gpuc::located takes a value and then its integer index, as in gpuc::located{x[i], i}");

  [[nodiscard]] constexpr bool found() const { return index != nowhere; }
};
GPUC_DETAIL_REFUSE_DEDUCTION(struct, located, detail::undeduced,
                             "a gpuc::located takes a value and then its integer index, as in "
                             "gpuc::located{x[i], i}; as an init, write gpuc::located<double>{}");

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

template <class Tuple, std::size_t Count, class = void> inline constexpr bool has_elements = false;
template <class Tuple, std::size_t Count>
inline constexpr bool
    has_elements<Tuple, Count, std::enable_if_t<std::tuple_size<Tuple>::value == Count>> = true;

template <std::size_t Position, class Op> struct operator_at {
  Op op;
};

template <class Positions, class... Op> struct operators;

template <std::size_t... K, class... Op>
struct operators<std::index_sequence<K...>, Op...> : operator_at<K, Op>... {
  constexpr explicit operators(Op... each) : operator_at<K, Op>{std::move(each)}... {}

  template <class Tuple> constexpr Tuple operator()(const Tuple &a, const Tuple &b) const {
    constexpr bool fits = has_elements<Tuple, sizeof...(Op)>;
    static_assert(fits, "gpuc::elementwise combines tuples, pairs or arrays, and needs one "
                        "operator for each element of the tuple");
    using std::get;
    if constexpr (fits)
      return Tuple{apply(operator_at<K, Op>::op, get<K>(a), get<K>(b))...};
    else
      return a;
  }

private:
  template <class One, class T> static constexpr T apply(const One &op, const T &a, const T &b) {
    if constexpr (!is_callable<const One, types<const T &, const T &>>) {
      static_assert(
          is_callable<const One, types<const T &, const T &>>,
          "each operator of gpuc::elementwise must take two values of its element's type");
    } else {
      constexpr bool keeps_type = stays<std::decay_t<decltype(op(a, b))>, T>;
      static_assert(keeps_type,
                    "each operator of gpuc::elementwise must return the type of its element");
      if constexpr (keeps_type)
        return static_cast<T>(op(a, b));
    }
    return a;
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
