// The spaces that a launch runs over.
#pragma once

#include <gpuc/detail/wrong_calls.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace gpuc {
namespace detail {

template <class T>
inline constexpr bool is_integer = (std::is_integral_v<T> && !std::is_same_v<T, bool>) ||
                                   (std::is_enum_v<T> && std::is_convertible_v<T, std::int64_t>);

/// Saturates, so that an unsigned `n - 1` that has wrapped is refused as too large, and does not
/// pass for -1.
template <class T> constexpr std::int64_t to_bound(T value) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  if constexpr (sizeof(T) >= sizeof(std::int64_t))
    if (value > static_cast<T>(most))
      return most;
  return static_cast<std::int64_t>(value);
}

} // namespace detail

/// The integers from `lo` up to, but without, `hi`. It is empty if `hi <= lo`.
struct range {
  std::int64_t lo = 0;
  std::int64_t hi = 0;

  constexpr range() = default;

  template <class Lo, class Hi,
            std::enable_if_t<detail::is_integer<Lo> && detail::is_integer<Hi>, int> = 0>
  constexpr range(Lo first, Hi last) : lo(detail::to_bound(first)), hi(detail::to_bound(last)) {}

  /// An integer `n` stands for `range{0, n}`.
  template <class N, std::enable_if_t<detail::is_integer<N>, int> = 0>
  constexpr range(N count) : hi(detail::to_bound(count)) {}

  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      range, "a gpuc::range takes two integers, as in gpuc::range{lo, hi}, and has no step; cast a "
             "floating-point bound, and for iterators use their positions");

  [[nodiscard]] constexpr std::uint64_t size() const {
    return hi > lo ? static_cast<std::uint64_t>(hi) - static_cast<std::uint64_t>(lo) : 0;
  }
};

/// The product of one to four ranges. The last index runs fastest.
template <std::size_t Rank> struct grid {
  static_assert(Rank >= 1 && Rank <= 4, "a gpuc::grid has one to four dimensions");
  range axes[Rank];

  constexpr grid() = default;
  template <std::size_t R = Rank, std::enable_if_t<R == 1, int> = 0>
  constexpr explicit grid(range a) : axes{a} {}
  template <std::size_t R = Rank, std::enable_if_t<R == 2, int> = 0>
  constexpr grid(range a, range b) : axes{a, b} {}
  template <std::size_t R = Rank, std::enable_if_t<R == 3, int> = 0>
  constexpr grid(range a, range b, range c) : axes{a, b, c} {}
  template <std::size_t R = Rank, std::enable_if_t<R == 4, int> = 0>
  constexpr grid(range a, range b, range c, range d) : axes{a, b, c, d} {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      grid, "a gpuc::grid takes one integer or gpuc::range for each of its dimensions");
};

grid(range) -> grid<1>;
grid(range, range) -> grid<2>;
grid(range, range, range) -> grid<3>;
grid(range, range, range, range) -> grid<4>;
GPUC_DETAIL_REFUSE_DEDUCTION(
    struct, grid, 0,
    "a gpuc::grid takes one to four integers or ranges, as in gpuc::grid{ny, gpuc::range{1, nx}}");

namespace detail {

/// A space's rank, its form as a grid, and the type of index that a generic kernel gets.
template <class Space, class = void> struct space_traits {};

template <class N> struct space_traits<N, std::enable_if_t<is_integer<N>>> {
  static constexpr std::size_t rank = 1;
  using index = decltype(+N{});
  static constexpr grid<1> to_grid(N count) { return grid<1>(range(count)); }
};

template <> struct space_traits<range> {
  static constexpr std::size_t rank = 1;
  using index = std::int64_t;
  static constexpr grid<1> to_grid(range space) { return grid<1>(space); }
};

template <std::size_t Rank> struct space_traits<grid<Rank>> {
  static constexpr std::size_t rank = Rank;
  using index = std::int64_t;
  static constexpr grid<Rank> to_grid(const grid<Rank> &space) { return space; }
};

template <class Space, class = void> inline constexpr bool is_space = false;
template <class Space>
inline constexpr bool is_space<Space, std::void_t<typename space_traits<Space>::index>> = true;

template <class Space> constexpr bool check_space() {
  if constexpr (std::is_floating_point_v<Space>)
    static_assert(is_space<Space>,
                  "the size of a space must be an integer; cast it, or write 1'000'000 for 1e6");
  else
    static_assert(is_space<Space>,
                  "the space comes first, and is an integer, a gpuc::range, a gpuc::grid or "
                  "gpuc::indices; for a container, a pointer or iterators, give the number of "
                  "elements, and index them in the kernel");
  return is_space<Space>;
}

} // namespace detail
} // namespace gpuc
