// Updates that items share. Each is indivisible, and orders no other access.
#pragma once

#include <gpuc/detail/wrong_calls.hpp>

#include <cstdint>
#include <type_traits>

namespace gpuc {
namespace detail {

template <class T>
inline constexpr bool is_atomic_target =
    std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_const_v<T>;

#define GPUC_DETAIL_ATOMIC_TARGETS                                                                 \
  "gpuc's atomics take an integer, a float or a double that is not const; give the element "       \
  "itself and not its address, as in atomic_add(x[i], 1), capture a variable by reference, and "   \
  "use a std::atomic through its own members"

/// An atomic returns its target's type, so a wrong one is refused at the call.
#define GPUC_DETAIL_ATOMIC                                                                         \
  GPUC_DETAIL_REFUSED_IF(!detail::is_atomic_target<T>, GPUC_DETAIL_ATOMIC_TARGETS)
#define GPUC_DETAIL_BITWISE                                                                        \
  GPUC_DETAIL_ATOMIC GPUC_DETAIL_REFUSED_IF(detail::is_atomic_target<T> && !std::is_integral_v<T>, \
                                            "gpuc's bitwise atomics take an integer")

/// The same check, for compilers that cannot refuse the call.
template <class T> struct atomic_operand {
  static_assert(is_atomic_target<T>, GPUC_DETAIL_ATOMIC_TARGETS);
  using type = T;
};

/// Converts an operand to its target's type. An `int` always passes, since literals are those.
template <class T, class Given> typename atomic_operand<T>::type operand(const Given &given) {
  constexpr bool is_alike = std::is_integral_v<T> == std::is_integral_v<Given>;
  static_assert(!std::is_arithmetic_v<Given> || std::is_same_v<Given, int> ||
                    (is_alike ? sizeof(Given) <= sizeof(T) : std::is_floating_point_v<T>),
                "this atomic would narrow its operand to the target's type; widen the target, or "
                "cast the operand");
  constexpr bool converts = std::is_convertible_v<const Given &, T>;
  static_assert(converts, "the operand of an atomic must be a number");
  if constexpr (converts)
    return given;
  else
    return T();
}

/// Stores `change(old)`, and returns `old`.
template <class T, class Change> T update(T &target, Change change) {
  T old;
  __atomic_load(&target, &old, __ATOMIC_RELAXED);
  for (T next = change(old);
       !__atomic_compare_exchange(&target, &old, &next, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
    next = change(old);
  return old;
}

template <bool Greatest, class T> T keep_integer(T &target, T value) {
#ifdef __clang__
  return Greatest ? __atomic_fetch_max(&target, value, __ATOMIC_RELAXED)
                  : __atomic_fetch_min(&target, value, __ATOMIC_RELAXED);
#else
  return update(target, [value](T old) { return (old < value) == Greatest ? value : old; });
#endif
}

/// GPUs compare only integers atomically. The bits of positive numbers are ordered as signed
/// integers are, and those of negative ones as unsigned integers in reverse.
template <bool Greatest, class T> T keep_extreme(T &target, T value) {
  if constexpr (std::is_integral_v<T>) {
    return keep_integer<Greatest>(target, value);
  } else {
    using bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    using natural = std::make_unsigned_t<bits>;
    constexpr auto infinity = __builtin_bit_cast(natural, static_cast<T>(__builtin_inf()));
    const auto own = __builtin_bit_cast(natural, value);
    auto &shared = reinterpret_cast<natural &>(target);
    if ((own << 1 >> 1) > infinity)
      return __builtin_bit_cast(T, __atomic_load_n(&shared, __ATOMIC_RELAXED));
    if (static_cast<bits>(own) < 0)
      return __builtin_bit_cast(T, keep_integer<!Greatest>(shared, own));
    return __builtin_bit_cast(
        T, keep_integer<Greatest>(reinterpret_cast<bits &>(target), static_cast<bits>(own)));
  }
}

} // namespace detail

template <class T> [[nodiscard]] GPUC_DETAIL_ATOMIC T atomic_load(const T &source) {
  typename detail::atomic_operand<T>::type value;
  __atomic_load(&source, &value, __ATOMIC_RELAXED);
  return value;
}

template <class T, class Given = T>
GPUC_DETAIL_ATOMIC void atomic_store(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  __atomic_store(&target, &value, __ATOMIC_RELAXED);
}

// Each of the rest returns the value that `target` had.

template <class T, class Given = T>
GPUC_DETAIL_ATOMIC T atomic_exchange(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  T old;
  __atomic_exchange(&target, &value, &old, __ATOMIC_RELAXED);
  return old;
}

/// Stores `given` if `target` has the bits of `old`.
template <class T, class Expected = T, class Given = T>
GPUC_DETAIL_ATOMIC T atomic_compare_exchange(T &target, const Expected &old, const Given &given) {
  T expected = detail::operand<T>(old);
  T desired = detail::operand<T>(given);
  __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_RELAXED,
                            __ATOMIC_RELAXED);
  return expected;
}

template <class T, class Given = T> GPUC_DETAIL_ATOMIC T atomic_add(T &target, const Given &given) {
  T value = detail::operand<T>(given);
#ifndef __clang__
  if constexpr (std::is_floating_point_v<T>)
    return detail::update(target, [value](T old) { return old + value; });
  else
#endif
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
}

template <class T, class Given = T> GPUC_DETAIL_ATOMIC T atomic_sub(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  if constexpr (std::is_floating_point_v<T>)
    return gpuc::atomic_add(target, -value);
  else
    return __atomic_fetch_sub(&target, value, __ATOMIC_RELAXED);
}

/// In these two, a NaN operand changes nothing, and -0 is less than +0. `target` is not NaN.
template <class T, class Given = T> GPUC_DETAIL_ATOMIC T atomic_min(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  return detail::keep_extreme<false>(target, value);
}

template <class T, class Given = T> GPUC_DETAIL_ATOMIC T atomic_max(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  return detail::keep_extreme<true>(target, value);
}

template <class T, class Given = T>
GPUC_DETAIL_BITWISE T atomic_and(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  return __atomic_fetch_and(&target, value, __ATOMIC_RELAXED);
}

template <class T, class Given = T> GPUC_DETAIL_BITWISE T atomic_or(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  return __atomic_fetch_or(&target, value, __ATOMIC_RELAXED);
}

template <class T, class Given = T>
GPUC_DETAIL_BITWISE T atomic_xor(T &target, const Given &given) {
  T value = detail::operand<T>(given);
  return __atomic_fetch_xor(&target, value, __ATOMIC_RELAXED);
}

#define GPUC_DETAIL_UPDATES                                                                        \
  "this atomic takes the element itself and one operand, as in atomic_add(x[i], 1); it takes no "  \
  "address, no temporary and no memory order"
GPUC_DETAIL_REFUSE(atomic_store(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_exchange(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_add(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_sub(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_min(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_max(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_and(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_or(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_xor(...), GPUC_DETAIL_UPDATES);
GPUC_DETAIL_REFUSE(atomic_load(...),
                   "gpuc::atomic_load takes the element itself, and no memory order");
GPUC_DETAIL_REFUSE(
    atomic_compare_exchange(...),
    "gpuc::atomic_compare_exchange takes the element itself, the value that it should have and the "
    "new one; it takes no address, no temporary and no memory order");

} // namespace gpuc

#undef GPUC_DETAIL_ATOMIC_TARGETS
#undef GPUC_DETAIL_ATOMIC
#undef GPUC_DETAIL_BITWISE
#undef GPUC_DETAIL_UPDATES
