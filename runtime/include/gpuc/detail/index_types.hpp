// Finds the integer types that a kernel takes, so that a launch can check that they hold the space.
#pragma once

#include <gpuc/space.hpp>

#include <cstdio>
#include <type_traits>
#include <utility>

namespace gpuc::detail {

template <class... T> struct types {
  using type = types;
};
template <class T, std::size_t> using repeat = T;

/// A larger number wins overload resolution.
template <int N> struct priority : priority<N - 1> {};
template <> struct priority<0> {};

template <class R, class... A> types<std::decay_t<A>...> parameters(R (*)(A...));
template <class R, class C, class... A> types<std::decay_t<A>...> parameters(R (C::*)(A...));
template <class R, class C, class... A> types<std::decay_t<A>...> parameters(R (C::*)(A...) const);
template <class R, class C, class... A>
types<std::decay_t<A>...> parameters(R (C::*)(A...) const &);

template <class Default, class Dimensions> struct index_deduction;

/// Kernels share this class, which is slow to instantiate.
template <class Default, std::size_t... D>
struct index_deduction<Default, std::index_sequence<D...>> {
  /// Default arguments, or a pack beside an `int`, give a list of another length.
  template <class... A, std::enable_if_t<sizeof...(A) == sizeof...(D), int> = 0>
  static types<A...> of_rank(types<A...>);

  template <class G, class... A>
  using generic = decltype(of_rank(parameters(&G::template operator()<A...>)));

  /// Braces refuse to narrow, which tells the parameters of an overloaded `operator()`.
  template <class G, class T>
  using braced = decltype(void(std::declval<G &>()({std::declval<repeat<T, D>>()}...)),
                          types<repeat<T, D>...>{});

  template <class G> static generic<G, repeat<Default, D>...> find(priority<8>);
  template <class G> static generic<G, Default> find(priority<7>);
  template <class G> static generic<G, Default, Default> find(priority<6>);
  template <class G> static generic<G, Default, Default, Default> find(priority<5>);
  template <class G> static braced<G, std::int64_t> find(priority<4>);
  template <class G> static braced<G, std::uint64_t> find(priority<3>);
  template <class G> static braced<G, std::int32_t> find(priority<2>);
  template <class G> static braced<G, std::uint32_t> find(priority<1>);
  template <class G> static types<repeat<Default, D>...> find(priority<0>);

  /// Only a kernel that is generic or overloaded pays for trying all those.
  template <class G> struct search {
    using type = decltype(find<G>(priority<8>{}));
  };
  template <class G> static decltype(of_rank(parameters(&G::operator()))) start(priority<1>);
  template <class G> static search<G> start(priority<0>);
};

template <class Space>
using deduction_for = index_deduction<typename space_traits<Space>::index,
                                      std::make_index_sequence<space_traits<Space>::rank>>;

template <class F, class Space>
using index_types =
    typename decltype(deduction_for<Space>::template start<std::remove_reference_t<F>>(
        priority<1>{}))::type;

template <class Index> constexpr bool holds(range axis) {
  using limits = std::numeric_limits<Index>;
  if constexpr (sizeof(Index) >= sizeof(std::int64_t))
    return limits::is_signed || axis.lo >= 0;
  else
    return axis.lo >= static_cast<std::int64_t>(limits::min()) &&
           axis.hi - 1 <= static_cast<std::int64_t>(limits::max());
}

template <std::size_t Rank> constexpr bool is_empty(const grid<Rank> &space) {
  for (const range &axis : space.axes)
    if (axis.hi <= axis.lo)
      return true;
  return false;
}

template <std::size_t Rank> constexpr bool is_too_large(const grid<Rank> &space) {
  std::uint64_t items = 1;
  for (const range &axis : space.axes)
    if (__builtin_mul_overflow(items, axis.size(), &items))
      return true;
  return items >> 62 != 0;
}

/// These two call `refuse`, which does not return, with the reason why the space cannot be run.
template <std::size_t Rank, class Refuse> void check_size(const grid<Rank> &space, Refuse refuse) {
  if (is_too_large(space))
    refuse("the space has 2^62 items or more; has an unsigned size wrapped around, as n - 1 does "
           "when n is 0?");
}

/// Inlined into each launch, this text would take longer to compile than the kernel.
template <class Refuse>
[[gnu::cold, gnu::noinline]] void refuse_index_type(std::size_t dimension, std::size_t bits,
                                                    bool is_signed, range axis, Refuse refuse) {
  char cause[192];
  std::snprintf(cause, sizeof cause,
                "index %zu of the kernel is %s %zu-bit integer, which cannot hold the range "
                "[%lld, %lld); declare it std::int64_t",
                dimension, is_signed ? "a signed" : "an unsigned", bits,
                static_cast<long long>(axis.lo), static_cast<long long>(axis.hi));
  refuse(cause);
}

template <class... Index, class Refuse> void check_index_types(const range *axes, Refuse refuse) {
  std::size_t dimension = 0;
  const auto check = [&](bool fits, std::size_t bits, bool is_signed) {
    const range axis = axes[dimension++];
    if (!fits) {
      detail::refuse_index_type(dimension, bits, is_signed, axis, refuse);
      __builtin_unreachable();
    }
  };
  (check(holds<Index>(axes[dimension]), 8 * sizeof(Index), std::is_signed_v<Index>), ...);
}

} // namespace gpuc::detail
