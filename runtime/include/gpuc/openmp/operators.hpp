// The operators of OpenMP's reductions and atomic updates.
#pragma once

namespace gpuc::detail::openmp {

enum class op {
  add,
  subtract,
  multiply,
  divide,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  both,
  either,
  least,
  greatest,
  assign
};

/// The operands keep their own types, and only the result becomes a `T`.
template <op Op, class T, class A, class B> T apply(const A &a, const B &b) {
  if constexpr (Op == op::add)
    return static_cast<T>(a + b);
  else if constexpr (Op == op::subtract)
    return static_cast<T>(a - b);
  else if constexpr (Op == op::multiply)
    return static_cast<T>(a * b);
  else if constexpr (Op == op::divide)
    return static_cast<T>(a / b);
  else if constexpr (Op == op::bit_and)
    return static_cast<T>(a & b);
  else if constexpr (Op == op::bit_or)
    return static_cast<T>(a | b);
  else if constexpr (Op == op::bit_xor)
    return static_cast<T>(a ^ b);
  else if constexpr (Op == op::shift_left)
    return static_cast<T>(a << b);
  else if constexpr (Op == op::shift_right)
    return static_cast<T>(a >> b);
  else if constexpr (Op == op::both)
    return static_cast<T>(a && b);
  else if constexpr (Op == op::either)
    return static_cast<T>(a || b);
  else if constexpr (Op == op::least)
    return static_cast<T>(b < a ? b : a);
  else if constexpr (Op == op::greatest)
    return static_cast<T>(b > a ? b : a);
  else
    return static_cast<T>(b);
}

template <op Op> inline constexpr bool picks = Op == op::least || Op == op::greatest;

/// Joins two partial results. One is a NaN only if the loop's own update lets those through.
template <op Op, class T> void combine(T &total, const T &value) {
  if constexpr (picks<Op> && __is_floating_point(T))
    total = __builtin_isnan(value) ? value : openmp::apply<Op, T>(total, value);
  else
    total = openmp::apply<Op, T>(total, value);
}

/// Gives a result to the program's variable. As in Clang, that keeps its value only if it is
/// strictly better, so a NaN there is replaced.
template <op Op, class T> void conclude(T &variable, const T &result) {
  if constexpr (picks<Op>)
    variable = openmp::apply<Op, T>(result, variable);
  else
    variable = openmp::apply<Op, T>(variable, result);
}

/// The largest finite value.
template <class T> T largest() {
  if constexpr (!__is_floating_point(T))
    return static_cast<T>(~0UL >> (64 - 8 * sizeof(T) + __is_signed(T)));
  else if constexpr (sizeof(T) == sizeof(float))
    return 0x1.fffffep127F;
  else
    return 0x1.fffffffffffffp1023;
}

/// What each thread's copy of a reduction's variable starts as.
template <op Op, class T> T identity() {
  if constexpr (Op == op::multiply || Op == op::both)
    return static_cast<T>(1);
  else if constexpr (Op == op::bit_and)
    return static_cast<T>(-1);
  else if constexpr (Op == op::least)
    return openmp::largest<T>();
  else if constexpr (Op == op::greatest && __is_signed(T))
    return static_cast<T>(-openmp::largest<T>() - !__is_floating_point(T));
  else
    return T();
}

/// A short array, as one of a reduction's values.
template <class T, long Size> struct row {
  T cells[Size];
};

template <long Size, class T> row<T, Size> repeat(const T &value) {
  row<T, Size> all;
  for (T &cell : all.cells)
    cell = value;
  return all;
}

/// Makes `own` a copy of a reduction's variable: it starts as the identity, and is folded into
/// `whole` at the end of the scope. `T` may be an array.
template <op Op, class T> class partial {
public:
  partial(T &whole, T &own) : whole_(whole), own_(own) { start(own); }
  partial(const partial &) = delete;
  partial &operator=(const partial &) = delete;
  ~partial() { fold(whole_, own_); }

private:
  template <class Part> static void start(Part &part) {
    if constexpr (__is_array(Part))
      for (auto &element : part)
        start(element);
    else
      part = openmp::identity<Op, Part>();
  }
  template <class Part> static void fold(Part &total, const Part &part) {
    if constexpr (__is_array(Part))
      for (unsigned long k = 0; k < __array_extent(Part, 0); ++k)
        fold(total[k], part[k]);
    else
      openmp::conclude<Op>(total, part);
  }

  T &whole_;
  T &own_;
};

/// The number of `memory_order_relaxed`.
inline constexpr int relaxed = 0;

template <class T> __remove_cv(T) atomic_read(T &source) {
  __remove_cv(T) value;
  __atomic_load(&source, &value, relaxed);
  return value;
}

template <class T, class Given> void atomic_write(T &target, Given given) {
  auto value = static_cast<__remove_cv(T)>(given);
  __atomic_store(&target, &value, relaxed);
}

template <class T> struct change {
  T before, after;
};

/// Makes `target` the result of `target Op operand`, or if it `IsReversed`, of `operand Op target`.
template <op Op, bool IsReversed, class Target, class Operand>
change<__remove_cv(Target)> atomic_update(Target &target, Operand operand) {
  using T = __remove_cv(Target);
  const auto next = [operand](T old) {
    if constexpr (IsReversed)
      return openmp::apply<Op, T>(operand, old);
    else
      return openmp::apply<Op, T>(old, operand);
  };
  // With these, to convert the operand first gives the same result.
  constexpr bool are_integers = __is_integral(T) && !__is_same(T, bool) && __is_integral(Operand);
  constexpr bool is_alike = __is_same(decltype(T() + operand), T);
  constexpr bool is_native = are_integers || is_alike;
  T old;
  if constexpr (Op == op::assign) {
    T value = static_cast<T>(operand);
    __atomic_exchange(&target, &value, &old, relaxed);
  } else if constexpr (Op == op::add && is_native) {
    old = __atomic_fetch_add(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::subtract && !IsReversed && are_integers) {
    old = __atomic_fetch_sub(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::subtract && !IsReversed && is_native) {
    old = __atomic_fetch_add(&target, -static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::bit_and && are_integers) {
    old = __atomic_fetch_and(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::bit_or && are_integers) {
    old = __atomic_fetch_or(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::bit_xor && are_integers) {
    old = __atomic_fetch_xor(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::least && are_integers && is_alike) {
    old = __atomic_fetch_min(&target, static_cast<T>(operand), relaxed);
  } else if constexpr (Op == op::greatest && are_integers && is_alike) {
    old = __atomic_fetch_max(&target, static_cast<T>(operand), relaxed);
  } else {
    __atomic_load(&target, &old, relaxed);
    for (T value = next(old);
         !__atomic_compare_exchange(&target, &old, &value, true, relaxed, relaxed);)
      value = next(old);
  }
  return {old, next(old)};
}

/// What one update of a long array starts from. Unlike 0, a negative zero costs no addition.
template <op Op, class T> T start_of_update() {
  if constexpr (Op == op::add && __is_floating_point(T))
    return -T();
  else
    return openmp::identity<Op, T>();
}

template <op Op, class Target, class T> void conclude_atomically(Target &element, T result) {
  openmp::atomic_update<Op, picks<Op>>(element, result);
}

} // namespace gpuc::detail::openmp
