// The launch of teams. To the runtime it is a loop, and each team is one of that loop's items.
#pragma once

#include <gpuc/launch.hpp>
#include <gpuc/team.hpp>

namespace gpuc {
namespace detail {

/// `Items` gives the indices, and this puts the team before them.
template <class Team, class Items> struct team_items : Items {
  template <class F> void call(F &body, const std::int64_t (&index)[4]) const {
    team_access::start<Team>([&](Team &team) {
      auto with_team = [&](auto... each) { static_cast<void>(body(team, each...)); };
      Items::call(with_team, index);
    });
  }
};

/// The types of a kernel's parameters after the team. If the team is `auto`, indices may be too,
/// and become `D`.
template <class Team, class D> struct team_deduction {
  template <class... Index> static types<Index...> rest(types<Team, Index...>);
  template <class F, class... A>
  using generic = decltype(rest(parameters(&F::template operator()<A...>)));

  template <class F> static decltype(rest(parameters(&F::operator()))) find(priority<6>);
  template <class F> static generic<F, Team> find(priority<5>);
  template <class F> static generic<F, Team, D> find(priority<4>);
  template <class F> static generic<F, Team, D, D> find(priority<3>);
  template <class F> static generic<F, Team, D, D, D> find(priority<2>);
  template <class F> static generic<F, Team, D, D, D, D> find(priority<1>);
  template <class F> static types<> find(priority<0>);
};

template <class Team, class Space, class F, class... Index>
static void run_teams(const Space &given, F &&body, types<Index...> parameters) {
  constexpr std::size_t count = sizeof...(Index);
  constexpr bool fits =
      (count == space_traits<Space>::rank || (count == 2 && std::is_same_v<Space, indices>)) &&
      (std::is_integral_v<Index> && ...) && is_callable<F, types<Team &, Index &...>>;
  constexpr bool object = std::is_class_v<std::remove_reference_t<F>>;
  if constexpr (!object)
    detail::refuse_kernel<F>(parameters);
  else
    static_assert(fits, "the kernel of gpuc::parallel_teams must take the team, and then one "
                        "integer for each dimension of the space; if one of those is 'auto', the "
                        "team must be too");
  if constexpr (fits) {
    const auto space = space_traits<Space>::to_grid(given);
    const team_items<Team, decltype(detail::items_of(given, parameters))> items{
        detail::items_of(given, parameters)};
    if (!detail::is_empty(space))
      detail::run(loop<F, std::remove_const_t<decltype(items)>>{std::forward<F>(body), items},
                  space, static_cast<void *>(nullptr));
  }
}

} // namespace detail

/// Calls `body` once for each point of `space`, with a team of that shape and the point's indices.
template <class Space, int... Extent, class F>
static void parallel_teams(const Space &space, shape<Extent...>, F &&body) {
  if constexpr (detail::check_space<Space>()) {
    using deduction =
        detail::team_deduction<team<Extent...>, typename detail::space_traits<Space>::index>;
    detail::run_teams<team<Extent...>>(
        space, std::forward<F>(body),
        decltype(deduction::template find<std::remove_reference_t<F>>(detail::priority<6>()))());
  }
}
GPUC_DETAIL_REFUSE(parallel_teams(...),
                   "gpuc::parallel_teams takes a space, a shape and a kernel, as in "
                   "parallel_teams(n, gpuc::shape<256>(), [&](auto team, int i) { ... })");

} // namespace gpuc
