// reduce and the scans over the items of a team. The team's code calls them, outside phases.
#pragma once

#include <gpuc/algorithms/flat.hpp>
#include <gpuc/detail/lanes.hpp>
#include <gpuc/detail/pass.hpp>
#include <gpuc/parallel_teams.hpp>

namespace gpuc {
namespace detail {

inline namespace GPUC_DETAIL_PASS {

/// Scans `value(x)` over the first `count` items of a team, in order. `count` is from 1 to `Most`.
template <class T, int Most, class Op> class item_scan {
public:
#ifdef __GPUC_DEVICE__
  /// Each warp scans its lanes by shuffles, and leaves its total in scratch.
  template <class Team, class Value>
  item_scan(const Team &team, int count, Op &op, Value value)
      : count_(count), op_(op), totals_(team), in_warp_(team) {
    detail::trust(totals_.data());
    detail::each_numbered(team, [&](int x) {
      const int lane = lane_id();
      if (x - lane >= count)
        return;
      words_of<T> sum = x < count ? words_of<T>(value(x)) : words_of<T>();
#pragma unroll
      for (int distance = 1; distance < 64 && distance < Most; distance *= 2) {
        if (distance < lane_count()) {
          const words_of<T> earlier = from_lane(sum, lane - distance);
          if (lane >= distance && x < count)
            sum = words_of<T>(detail::combine<T>(op, earlier.value(), sum.value()));
        }
      }
      if (x < count && (x == count - 1 || lane == lane_count() - 1))
        detail::put(totals_[warp_of(x)], sum.value());
      *in_warp_ = from_lane(sum, lane - 1);
    });
  }

  [[nodiscard]] T total() const { return through_warp(warp_of(count_ - 1)); }

  /// In a phase, for the running item `x`, if that is from 1 to `count - 1`.
  [[nodiscard]] T before(int x) const {
    if (x < lane_count())
      return in_warp_->value();
    const T warps = through_warp(warp_of(x) - 1);
    return lane_id() == 0 ? warps : detail::combine<T>(op_, warps, in_warp_->value());
  }

private:
  static constexpr int most_warps = (Most + 31) / 32;

  static int warp_of(int x) { return static_cast<int>(static_cast<unsigned>(x) / lane_count()); }

  static words_of<T> from_lane(words_of<T> value, int lane) {
    for (std::uint32_t &word : value.words)
      word = lane_shuffle(word, lane < 0 ? 0 : lane);
    return value;
  }

  [[nodiscard]] T through_warp(int last) const {
    uninitialised<T> sum;
    detail::put(sum.value, totals_[0]);
#pragma unroll
    for (int warp = 1; warp < most_warps; ++warp)
      if (warp <= last)
        detail::put(sum.value, detail::combine<T>(op_, sum.value, totals_[warp]));
    return sum.value;
  }

  int count_;
  Op &op_;
  scratch<T, most_warps> totals_;
  per_item<words_of<T>> in_warp_;
#else
  template <class Team, class Value>
  item_scan(const Team &team, int count, Op &op, Value value) : count_(count), sums_(team) {
    detail::trust(sums_.data());
    detail::each_numbered(team, [&](int x) {
      if (x < count)
        detail::put(sums_[x], value(x));
    });
    for (int x = 1; x < count; ++x)
      detail::put(sums_[x], detail::combine<T>(op, sums_[x - 1], sums_[x]));
  }

  [[nodiscard]] T total() const { return sums_[count_ - 1]; }
  [[nodiscard]] T before(int x) const { return sums_[x - 1]; }

private:
  int count_;
  scratch<T, Most> sums_;
#endif
};

} // namespace GPUC_DETAIL_PASS

template <class T, class Op> constexpr bool check_collective() {
  if constexpr (!is_callable<Op, types<T &, T &>>) {
    static_assert(
        is_callable<Op, types<T &, T &>>,
        "the operator must take two of the values that it combines, as std::plus<>{} does");
    return false;
  } else {
    constexpr bool keeps_type = stays<std::decay_t<std::invoke_result_t<Op &, T &, T &>>, T>;
    static_assert(keeps_type, "the operator must return the type of the values that it combines");
    return keeps_type;
  }
}

template <class F, class... Index> auto value_of(F &f, Index... index) {
  if constexpr (std::is_invocable_v<F &, Index...>)
    return f(index...);
  else
    return f();
}

template <class T, class Op, class F, class... Index> constexpr bool check_team_reduction() {
  // A generic lambda that takes the indices may not compile without them, so that is not tried.
  constexpr bool callable =
      std::disjunction_v<std::is_invocable<F &, Index...>, std::is_invocable<F &>>;
  static_assert(callable, "the last argument of gpuc::reduce runs as a phase, and must take one "
                          "integer for each dimension of the team, or nothing");
  if constexpr (callable) {
    using item = decltype(detail::value_of(std::declval<F &>(), Index()...));
    constexpr bool converts = std::is_constructible_v<T, std::add_lvalue_reference_t<const item>>;
    static_assert(converts, "the last argument of gpuc::reduce must return a value of init's type");
    static_assert(!narrows<item, T>, "gpuc::reduce would narrow each value to the type of init; "
                                     "give init the values' type, as in 0.0 rather than 0");
    if constexpr (converts && !narrows<item, T>)
      return detail::check_collective<T, Op>();
  }
  return false;
}

template <class T> struct same {
  using type = T;
};

} // namespace detail

/// Returns `init op f(0) op f(1) ...` over the items, in row-major order. `op` is associative. `f`
/// runs as a phase does.
template <int... Extent, class T, class Op, class F, detail::if_in_order<Op, F> = 0>
[[nodiscard]] T reduce(const team<Extent...> &items, const T &init, Op &&op, F &&f) {
  if constexpr (detail::check_team_reduction<T, Op, F, decltype(Extent)...>()) {
    per_item<T> values(items);
    items.each([&](auto... index) { detail::put(*values, detail::value_of(f, index...)); });
    constexpr int size = (Extent * ...);
    const detail::item_scan<T, size, Op> sums(items, size, op, [&](int) { return *values; });
    return detail::combine<T>(op, init, sums.total());
  } else {
    return init;
  }
}

/// Replaces each item's value by the combination of all up to its own, and returns the last.
template <int... Extent, class T, class Op = std::plus<>>
T inclusive_scan(const team<Extent...> &items, per_item<T> &values, Op &&op = {}) {
  if constexpr (detail::check_collective<T, Op>()) {
    constexpr int size = (Extent * ...);
    const detail::item_scan<T, size, Op> sums(items, size, op, [&](int) { return *values; });
    detail::each_numbered(items, [&](int x) {
      if (x != 0)
        detail::put(*values, detail::combine<T>(op, sums.before(x), *values));
    });
    return sums.total();
  } else {
    return *values;
  }
}

/// Replaces each item's value by the combination of `init` and all before its own. Returns that of
/// `init` and all of them.
template <int... Extent, class T, class Op = std::plus<>>
T exclusive_scan(const team<Extent...> &items, per_item<T> &values,
                 const typename detail::same<T>::type &init = {}, Op &&op = {}) {
  if constexpr (detail::check_collective<T, Op>()) {
    constexpr int size = (Extent * ...);
    const detail::item_scan<T, size, Op> sums(items, size, op, [&](int) { return *values; });
    detail::each_numbered(items, [&](int x) {
      detail::put(*values, x == 0 ? init : detail::combine<T>(op, init, sums.before(x)));
    });
    return detail::combine<T>(op, init, sums.total());
  } else {
    return init;
  }
}

} // namespace gpuc
