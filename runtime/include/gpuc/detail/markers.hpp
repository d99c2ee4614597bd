// The compiler knows these functions by name, and learns from their calls in a kernel what the
// types that call them have verified. Their bodies serve only host code and replays.
#pragma once

#include <gpuc/detail/entry_points.hpp>

#include <cstddef>
#include <cstdint>

namespace gpuc::detail {

/// `value` differs from item to item, and lies from `lowest` to `highest` in steps of `stride`.
inline std::int64_t mark_listed(std::int64_t value, std::int64_t /*lowest*/,
                                std::int64_t /*highest*/, std::int64_t /*stride*/) noexcept {
  return value;
}

/// The item takes the part of a region that its subscripts `row` and `column` name. Parts with
/// different numbers are disjoint. `width` and `pitch` are in bytes.
inline void mark_part(const void * /*first*/, std::int64_t /*rows*/, std::int64_t /*width*/,
                      std::int64_t /*pitch*/, std::int64_t /*number*/, std::int64_t /*row*/,
                      std::int64_t /*column*/) noexcept {}

/// `element` has `bytes` bytes, and is number `index` among the `size` of its dimension. Alone, an
/// index has the dimension -1.
template <class T>
[[gnu::always_inline]] constexpr T *mark_element(T *element, std::size_t /*bytes*/,
                                                 std::int64_t /*size*/, std::int64_t /*index*/,
                                                 std::int64_t /*dimension*/) noexcept {
  return element;
}

/// `first` starts an array of `bytes` bytes, whose elements have `unit` bytes each.
template <class T>
[[gnu::always_inline]] constexpr T *mark_array(T *first, std::size_t /*unit*/,
                                               std::size_t /*bytes*/) noexcept {
  return first;
}

/// The user vouches that items do not race on the buffer that `data` points into.
inline void mark_vouched(const void * /*data*/) noexcept {}

/// For the library's own kernels: the same, and the bounds go unchecked too. It takes scratch also.
inline void trust(const void * /*data*/) noexcept {}

/// The launch assigns every element of that buffer, which therefore need not go in.
inline void mark_overwritten(const void * /*data*/) noexcept {}

/// In a kernel, the compiler makes this true.
inline bool is_in_kernel() noexcept { return false; }

/// As the default argument of a constructor, the name of the variable that is constructed.
using variable_name = const char *;
inline variable_name mark_variable() noexcept { return nullptr; }

#ifdef __GPUC__

/// The kernel is a team's, with these extents; 0 stands for none.
inline void mark_team(int first, int second, int third) noexcept {
  *__gpuc_replay() = {{first, second != 0 ? second : 1, third != 0 ? third : 1}, -1};
}

/// The test of a phase's loop, which holds once for each item, and that item's index.
inline bool mark_phase() noexcept {
  replay_state &team = *__gpuc_replay();
  if (++team.item == team.extents[0] * team.extents[1] * team.extents[2])
    team.item = -1;
  return team.item >= 0;
}
inline int mark_item(int dimension) noexcept {
  const replay_state &team = *__gpuc_replay();
  int number = team.item;
  for (int d = 2; d > dimension; --d)
    number /= team.extents[d];
  return number % team.extents[dimension];
}

/// The first of `count` elements that the team shares.
inline void *mark_scratch(std::int64_t count, std::size_t unit, std::size_t alignment,
                          variable_name) noexcept {
  return __gpuc_replay_memory(static_cast<std::size_t>(count) * unit, alignment);
}

/// A value for each item, and the running item's among them.
inline void *mark_per_item(std::size_t bytes, std::size_t alignment) noexcept {
  const replay_state &team = *__gpuc_replay();
  return __gpuc_replay_memory(
      bytes * static_cast<std::size_t>(team.extents[0] * team.extents[1] * team.extents[2]),
      alignment);
}
inline void *mark_own(void *values, std::size_t bytes) noexcept {
  return static_cast<char *>(values) + bytes * static_cast<std::size_t>(__gpuc_replay()->item);
}

#endif

} // namespace gpuc::detail
