// One loop in OpenMP's canonical form, as a dimension of a space.
#pragma once

namespace gpuc::detail::openmp {

template <class T> using plain = __remove_cvref(T);

/// How the counter is compared with the bound, which stands on the right.
enum class test { less, up_to, greater, down_to, differs };

/// No sum of two bounds overflows.
inline constexpr long longest = 1L << 60;

template <bool IsWide> struct index_type {
  using type = int;
};
template <> struct index_type<true> {
  using type = long;
};

/// The counter is a `T`. `Step` is 0 if only the run knows it.
template <class T, long Step> struct axis {
  /// The index is then the counter itself, so that messages name the program's own iterations.
  static constexpr bool is_direct = __is_integral(T) && Step == 1;
  static constexpr bool is_narrow = is_direct && __is_signed(T) && sizeof(T) <= sizeof(int);
  /// It holds each index, if their number fits an `int`.
  using index = typename index_type<is_direct && !is_narrow>::type;

  T first;
  long step;
  /// It is negative if the loop is left to the host.
  long count;

  [[nodiscard]] long lower() const {
    if constexpr (is_direct)
      return static_cast<long>(first);
    else
      return 0;
  }
  [[nodiscard]] long upper() const { return lower() + count; }

  [[nodiscard]] T at(long position) const {
    if constexpr (is_direct) {
      return static_cast<T>(position);
    } else if constexpr (__is_integral(T)) {
      return static_cast<T>(static_cast<long>(first) + position * (Step != 0 ? Step : step));
    } else {
      T moved = first;
      moved += position * (Step != 0 ? Step : step);
      return moved;
    }
  }
};

/// Returns true if a number has the same value as a `T`, and is far from the ends of a `long`.
template <class T, class From> bool fits(From value) {
  if constexpr (__is_floating_point(From))
    if (!(value > From(-longest) && value < From(longest)) ||
        static_cast<From>(static_cast<long>(value)) != value)
      return false;
  const auto wide = static_cast<__int128>(value);
  return wide > -longest && wide < longest && static_cast<__int128>(static_cast<T>(wide)) == wide;
}

/// Returns the number of steps that stay within a distance, or -1 if they never leave it.
inline long steps_over(long distance, test kind, long step) {
  const bool rises = kind == test::differs ? step > 0 : kind == test::less || kind == test::up_to;
  if (step == 0 || rises != (step > 0))
    return -1;
  const long ahead = rises ? distance : -distance;
  const long stride = rises ? step : -step;
  if (kind == test::differs && (ahead < 0 || stride != 1))
    return -1;
  const long room = kind == test::up_to || kind == test::down_to ? ahead + 1 : ahead;
  return room > 0 ? (room + stride - 1) / stride : 0;
}

/// The counter moves by `sign * amount`. Where a conversion would change a value, compilers differ
/// on the number of iterations, so the host's own count decides.
template <long Step, class T, class Bound, class Amount>
axis<T, Step> make_axis(T first, test kind, const Bound &bound, long sign, Amount amount) {
  if (!openmp::fits<long>(+amount))
    return {first, 0, -1};
  const long step = sign * static_cast<long>(amount);
  if constexpr (!__is_integral(T)) {
    return {first, step, openmp::steps_over(static_cast<long>(bound - first), kind, step)};
  } else {
    if (!openmp::fits<T>(first) || !openmp::fits<T>(+bound))
      return {first, step, -1};
    const long from = static_cast<long>(first), to = static_cast<long>(+bound);
    using common = decltype(first + +bound);
    if (!openmp::fits<common>(from) || static_cast<long>(static_cast<common>(from)) != from)
      return {first, step, -1};
    // Where a floating-point type has no room for the bound's neighbours, they count as equal to
    // it.
    if (__is_floating_point(common) &&
        (static_cast<common>(to - 1) == +bound || static_cast<common>(to + 1) == +bound))
      return {first, step, -1};
    const long count = openmp::steps_over(to - from, kind, step);
    // A counter that wraps round its type would go on.
    return {first, step, openmp::fits<T>(from + count * step) || count == 0 ? count : -1};
  }
}

template <class T> axis<T, 1> axis_between(T first, T last) {
  return {first, 1, static_cast<long>(last - first)};
}

/// These find the ends of a range as a range-based `for` does, which prefers the members.
template <class T, unsigned long Size> axis<T *, 1> axis_over(T (&array)[Size], int) {
  return openmp::axis_between(+array, array + Size);
}
template <class Range>
auto axis_over(Range &range, int) -> decltype(openmp::axis_between(range.begin(), range.end())) {
  return openmp::axis_between(range.begin(), range.end());
}
template <class Range>
auto axis_over(Range &range, long) -> decltype(openmp::axis_between(begin(range), end(range))) {
  return openmp::axis_between(begin(range), end(range));
}

} // namespace gpuc::detail::openmp
