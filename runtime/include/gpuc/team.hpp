// A team, its phases, and the two kinds of memory that last from one phase to the next.
#pragma once

#include <gpuc/detail/markers.hpp>
#include <gpuc/error.hpp>
#include <gpuc/space.hpp>

#include <new>
#include <utility>
#include <vector>

namespace gpuc {

/// The items of each team, in one to three dimensions. The last index runs fastest.
template <int... Extent> struct shape {
  static_assert(sizeof...(Extent) >= 1 && sizeof...(Extent) <= 3,
                "a gpuc::shape has one to three dimensions");
  static_assert(((Extent > 0) && ...) && (std::int64_t{Extent} * ... * 1) <= 1024,
                "a team has 1 to 1024 items");
};
GPUC_DETAIL_REFUSE_DEDUCTION(
    struct, shape, -1,
    "the extents of a gpuc::shape are template arguments, as in gpuc::shape<16, 16>()");

namespace detail {
struct team_access;
} // namespace detail

/// What the kernel of `parallel_teams` gets first.
template <int... Extent> class team {
public:
  static constexpr int rank = sizeof...(Extent);
  static constexpr int size = (Extent * ...);

  static constexpr int extent(int dimension) {
    constexpr int extents[] = {Extent...};
    return extents[dimension];
  }

  /// Runs a phase: calls `body` once for each of the team's items, with its indices or with
  /// nothing. All that it writes can be read after the call.
  template <class F> void each(F &&body) const { run(body, std::make_index_sequence<rank>()); }
  GPUC_DETAIL_REFUSE_MEMBER(each(...) const,
                            "a team's each takes only a lambda, which runs once for each of its "
                            "items, as in team.each([&](int x) { ... })");

private:
  friend detail::team_access;

#ifdef __GPUC__
  team() = default;

  template <class F, std::size_t... D> void run(F &body, std::index_sequence<D...>) const {
    while (detail::mark_phase())
      visit(body, detail::mark_item(D)...);
  }
#else
  explicit team(int *number) : current_(number) {}

  template <class F, std::size_t... D> void run(F &body, std::index_sequence<D...>) const {
    if (*current_ >= 0)
      detail::throw_error("a phase cannot run another phase");
    for (*current_ = 0; *current_ < size; ++*current_)
      visit(body, index_of(*current_, D)...);
    *current_ = -1;
  }

  static int index_of(int number, int dimension) {
    for (int d = rank - 1; d > dimension; --d)
      number /= extent(d);
    return number % extent(dimension);
  }

  /// The running item's number; -1 between phases.
  int *current_;
#endif

  template <class F, class... I> static void visit(F &body, I... index) {
    if constexpr (std::is_invocable_v<F &, I...>) {
      static_cast<void>(body(index...));
    } else if constexpr (std::is_invocable_v<F &>) {
      static_cast<void>(body());
    } else {
      static_assert(std::is_invocable_v<F &>,
                    "a phase must take one integer for each dimension of the team, or nothing");
    }
  }
};

namespace detail {

struct team_access {
  /// Calls `body` with a new team.
  template <class Team, class Body> static void start(Body body) {
#ifdef __GPUC__
    detail::mark_team(Team::extent(0), Team::rank > 1 ? Team::extent(1 % Team::rank) : 0,
                      Team::rank > 2 ? Team::extent(2 % Team::rank) : 0);
    Team team;
#else
    int current = -1;
    Team team(&current);
#endif
    body(team);
  }

#ifndef __GPUC__
  template <class Team> static const int *current(const Team &team) { return team.current_; }
#endif
};

/// Calls `body` in a phase with the item's number, counted in row-major order.
template <int... Extent, class F> void each_numbered(const team<Extent...> &team, F body) {
  team.each([&](auto... index) {
    int number = 0;
    ((number = number * Extent + index), ...);
    body(number);
  });
}

#ifndef __GPUC__
/// Elements whose bytes are all zero.
template <class T> class raw_array {
public:
  explicit raw_array(std::size_t count)
      : count_(count), data_(std::allocator<T>().allocate(count)) {
    __builtin_memset(static_cast<void *>(data_), 0, count * sizeof(T));
  }
  raw_array(const raw_array &) = delete;
  raw_array &operator=(const raw_array &) = delete;
  ~raw_array() { std::allocator<T>().deallocate(data_, count_); }

  [[nodiscard]] T *data() const { return data_; }

private:
  std::size_t count_;
  T *data_;
};
#endif

} // namespace detail

/// An array that the items of a team share. Its bytes start as zero. Without extents, it
/// has one dimension, whose length is given to the constructor and fixed at launch.
template <class T, int... Extent> class scratch {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_const_v<T>,
                "gpuc::scratch needs a flat type that is not const");
  static_assert(((Extent > 0) && ...), "the extents of a gpuc::scratch must be positive");
  static constexpr std::size_t rank = sizeof...(Extent) == 0 ? 1 : sizeof...(Extent);

public:
  using value_type = T;

  template <int... Shape>
  explicit scratch(const team<Shape...> &, detail::variable_name name = detail::mark_variable())
      : scratch((std::int64_t{Extent} * ... * 1), name) {
    static_assert(sizeof...(Extent) != 0, "a gpuc::scratch without extents needs a length");
  }

  template <int... Shape, class N, std::enable_if_t<detail::is_integer<N>, int> = 0>
  scratch(const team<Shape...> &, N length, detail::variable_name name = detail::mark_variable())
      : scratch(static_cast<std::int64_t>(length), name) {
    static_assert(sizeof...(Extent) == 0, "a gpuc::scratch with extents takes no length");
  }

  GPUC_DETAIL_REFUSE_CONSTRUCTION(
      scratch, "a gpuc::scratch takes the team, as in gpuc::scratch<float, 256> s(team), and "
               "without extents an integer length too, as in gpuc::scratch<float> s(team, n)");

  scratch(const scratch &) GPUC_DETAIL_DELETED(
      "a gpuc::scratch cannot be copied; capture it with [&], and pass it by reference");
  scratch &operator=(const scratch &) = delete;

  template <class... I> T &operator()(I... index) const {
    constexpr bool fits = sizeof...(I) == rank && (detail::is_integer<I> && ...);
    static_assert(fits, "a gpuc::scratch takes one integer for each of its dimensions");
    if constexpr (!fits)
      return *data_;
    else if constexpr (rank == 1)
      return data_[static_cast<std::int64_t>((index, ...))];
    else
      return element(std::make_index_sequence<rank>(), static_cast<std::int64_t>(index)...);
  }

  template <class I>
  GPUC_DETAIL_REFUSED_IF(
      rank != 1,
      "a gpuc::scratch of several dimensions takes its indices in parentheses, as in s(j, i)")
  T &operator[](I index) const {
    return (*this)(index);
  }

  [[nodiscard]] T *data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(size_); }

  /// A phase that gives every element this value.
  template <int... Shape> void fill(const team<Shape...> &owner, const T &value) const {
    detail::each_numbered(owner, [&](int number) {
      for (std::int64_t k = number; k < size_; k += (Shape * ...))
        ::new (static_cast<void *>(data_ + k)) T(value);
    });
  }
  GPUC_DETAIL_REFUSE_MEMBER(fill(...) const, "the fill of a gpuc::scratch takes the team and a "
                                             "value of the elements' type, as in s.fill(team, 0)");

private:
  template <std::size_t... D, class... I> T &element(std::index_sequence<D...>, I... index) const {
    std::int64_t offset = 0;
    ((offset = offset * Extent + index), ...);
    T *found = data_ + offset;
    ((found = detail::mark_element(found, sizeof(T), Extent, index, D)), ...);
    return *found;
  }

#ifdef __GPUC__
  scratch(std::int64_t count, detail::variable_name name)
      : size_(count),
        data_(static_cast<T *>(detail::mark_scratch(count, sizeof(T), alignof(T), name))) {}
#else
  scratch(std::int64_t count, detail::variable_name)
      : memory_(checked(count)), size_(count), data_(memory_.data()) {}

  static std::size_t checked(std::int64_t count) {
    if (count < 0)
      detail::throw_error("a gpuc::scratch has the negative length " + std::to_string(count));
    return static_cast<std::size_t>(count);
  }

  detail::raw_array<T> memory_;
#endif
  std::int64_t size_;
  T *data_;
};

GPUC_DETAIL_REFUSE_DEDUCTION(
    class, scratch, detail::undeduced,
    "a gpuc::scratch needs the type of its elements, as in gpuc::scratch<float, 256> s(team)");

/// A value that each item keeps from phase to phase. Within a phase, `*value` is the item's own.
template <class T> class per_item {
  static_assert(std::is_trivially_destructible_v<T> && !std::is_const_v<T>,
                "gpuc::per_item needs a flat type that is not const");

public:
  using value_type = T;

  /// The values are default-initialised, from bytes that are zero.
  template <int... Shape> explicit per_item(const team<Shape...> &owner) : per_item(owner, 0, 0) {
    if constexpr (!std::is_trivially_default_constructible_v<T> &&
                  std::is_default_constructible_v<T>)
      owner.each([&] { ::new (static_cast<void *>(own())) T; });
  }

  template <int... Shape>
  per_item(const team<Shape...> &owner, const T &value) : per_item(owner, 0, 0) {
    owner.each([&] { ::new (static_cast<void *>(own())) T(value); });
  }

  GPUC_DETAIL_REFUSE_CONSTRUCTION(per_item, "a gpuc::per_item takes the team, and may take a value "
                                            "of its type, as in gpuc::per_item sum(team, 0.0)");

  per_item(const per_item &) GPUC_DETAIL_DELETED(
      "a gpuc::per_item cannot be copied; capture it with [&], and pass it by reference");
  per_item &operator=(const per_item &) = delete;

  T &operator*() { return *own(); }
  const T &operator*() const { return *own(); }
  T *operator->() { return own(); }
  const T *operator->() const { return own(); }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it assigns nothing.
  template <class U>
  void operator=(const U &)
      GPUC_DETAIL_DELETED("the item's own value of a gpuc::per_item is *v, as in *v = 0");
  template <class U>
  void operator+=(const U &)
      GPUC_DETAIL_DELETED("the item's own value of a gpuc::per_item is *v, as in *v += 1");

private:
#ifdef __GPUC__
  template <class Team>
  per_item(const Team &, int, int) : values_(detail::mark_per_item(sizeof(T), alignof(T))) {}

  [[nodiscard]] T *own() const { return static_cast<T *>(detail::mark_own(values_, sizeof(T))); }

  void *values_;
#else
  template <class Team>
  per_item(const Team &owner, int, int)
      : values_(Team::size), current_(detail::team_access::current(owner)) {}

  [[nodiscard]] T *own() const {
    if (*current_ < 0)
      detail::throw_error("a gpuc::per_item has a value only within a phase");
    return values_.data() + *current_;
  }

  detail::raw_array<T> values_;
  const int *current_;
#endif
};

GPUC_DETAIL_REFUSE_DEDUCTION(class, per_item, detail::undeduced,
                             "a gpuc::per_item takes the team, and needs a type or a value, as in "
                             "gpuc::per_item<double> sum(team) or gpuc::per_item sum(team, 0.0)");

} // namespace gpuc
