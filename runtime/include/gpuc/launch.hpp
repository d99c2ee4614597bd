// parallel_for and reduce.
#pragma once

#include <gpuc/detail/closure.hpp>
#include <gpuc/detail/entry_points.hpp>
#include <gpuc/detail/markers.hpp>
#include <gpuc/error.hpp>

#include <functional>

namespace gpuc {
namespace detail {

template <class From, class To, class = void> inline constexpr bool converts_in_braces = false;
template <class From, class To>
inline constexpr bool
    converts_in_braces<From, To, std::void_t<decltype(To{std::declval<From>()})>> = true;

/// The language's notion of narrowing, except that an integer which always fits may become a
/// floating-point number. A class is judged by its `value_type`, as `std::complex` needs.
template <class From, class To, class = void> struct narrowing {
  static constexpr bool test() {
    if constexpr (!std::is_arithmetic_v<From> || !std::is_arithmetic_v<To>)
      return false;
    else if constexpr (std::is_integral_v<From> && std::is_floating_point_v<To>)
      return std::numeric_limits<From>::digits > std::numeric_limits<To>::digits;
    else // A count of `int`s may go into a `std::size_t`.
      return !converts_in_braces<From, To> &&
             !(std::is_integral_v<From> && sizeof(From) < sizeof(To));
  }
};

template <class From, class To>
struct narrowing<From, To, std::void_t<typename From::value_type, typename To::value_type>>
    : narrowing<typename From::value_type, typename To::value_type> {};

template <template <class...> class Tuple, class A, class B, class... As, class C, class D,
          class... Cs>
struct narrowing<Tuple<A, B, As...>, Tuple<C, D, Cs...>,
                 std::enable_if_t<std::tuple_size<Tuple<A, B, As...>>::value ==
                                  std::tuple_size<Tuple<C, D, Cs...>>::value>> {
  template <class From, class To>
  static constexpr bool one = narrowing<std::decay_t<From>, std::decay_t<To>>::test();
  static constexpr bool test() { return one<A, C> || one<B, D> || (one<As, Cs> || ...); }
};

template <class From, class To>
inline constexpr bool narrows = narrowing<std::decay_t<From>, To>::test();

/// `std::is_invocable` takes a millisecond to compile, for each kernel.
template <class F, class Indices, class = void> inline constexpr bool is_callable = false;
template <class F, class... Index>
inline constexpr bool
    is_callable<F, types<Index...>, decltype(void(std::declval<F &>()(std::declval<Index>()...)))> =
        true;

/// The compiler would refuse such a kernel too, but at a line of the standard library.
template <class F> inline constexpr bool hides_its_code = false;
#ifdef __GPUC__
template <class Signature> inline constexpr bool hides_its_code<std::function<Signature>> = true;
#endif

template <class F, class Indices> inline constexpr bool is_kernel = false;
template <class F, class... Index>
inline constexpr bool is_kernel<F, types<Index...>> =
    is_callable<F, types<Index...>> && (std::is_integral_v<Index> && ...) &&
    __is_class(std::remove_reference_t<F>) &&
    !hides_its_code<std::remove_cv_t<std::remove_reference_t<F>>>;

template <class F, class... Index> void refuse_kernel(types<Index...>) {
  using given = std::remove_reference_t<F>;
  constexpr bool object = std::is_class_v<given>, integers = (std::is_integral_v<Index> && ...);
  constexpr bool callable = is_callable<F, types<Index...>>;
  if constexpr (!object)
    static_assert(object,
                  "the kernel must be a lambda or a function object; wrap a function in one");
  else if constexpr (hides_its_code<std::remove_cv_t<given>>)
    static_assert(!hides_its_code<std::remove_cv_t<given>>,
                  "the kernel cannot be a std::function, which calls host code; pass the lambda "
                  "itself, as an 'auto' or template parameter");
  else if constexpr (!integers)
    static_assert(integers, "the kernel's indices must have integer types; it gets an index and "
                            "not an element, as in [&](int i) { x[i] = 0; }");
  else if constexpr (is_callable<std::remove_const_t<given>, types<Index...>>)
    static_assert(callable, "the kernel is const, but its operator() is not; make that const, or "
                            "take 'mutable' off the lambda");
  else
    static_assert(callable, "the kernel must take one integer for each dimension of the space, by "
                            "value, as in [&](int j, int i) for gpuc::grid{ny, nx}");
}

/// Whether `op(a, b)` can be made a `T`, for two of those.
template <class Op, class T, class = void> inline constexpr bool combines = false;
template <class Op, class T>
inline constexpr bool combines<Op, T,
                               decltype(void(static_cast<T>(std::declval<Op &>()(
                                   std::declval<T &>(), std::declval<T &>()))))> = true;

/// Checks a reduction whose kernel returns an `Item`.
template <class T, class Op, class Item> constexpr bool check_reduction() {
  constexpr bool flat = std::is_trivially_destructible_v<T>;
  constexpr bool converts = std::is_convertible_v<Item, T>;
  if constexpr (!flat) {
    static_assert(
        flat,
        "gpuc::reduce needs a flat type: arithmetic types, enums, or structs and arrays of those");
  } else if constexpr (!converts) {
    static_assert(converts, "the kernel of gpuc::reduce must return a value of init's type; it "
                            "returns its item's share, and the operator combines those");
  } else if constexpr (!combines<Op, T>) {
    static_assert(combines<Op, T>, "the operator of gpuc::reduce must take two values of init's "
                                   "type and return one, as std::plus<>{} does");
  } else {
    using combined =
        std::decay_t<decltype(std::declval<Op &>()(std::declval<T &>(), std::declval<T &>()))>;
    // Adding two shorts gives an int, which is no sign of a mistake.
    constexpr bool promoted = std::is_integral_v<T> && std::is_same_v<combined, int>;
    constexpr bool keeps_digits = !narrows<Item, T> && (promoted || !narrows<combined, T>);
    static_assert(keeps_digits, "gpuc::reduce would narrow each value to the type of init; give "
                                "init the values' type, as in 0.0 rather than 0");
    return keeps_digits;
  }
  return false;
}

/// A number in either place means that the arguments are out of order. The result would then have
/// the wrong type, so such a call must not match.
template <class Op, class F>
using if_in_order = std::enable_if_t<!std::is_arithmetic_v<std::remove_reference_t<Op>> &&
                                         !std::is_arithmetic_v<std::remove_reference_t<F>>,
                                     int>;

template <std::size_t Dimension = 0, std::size_t Rank, class Visit>
void for_each_item(const grid<Rank> &space, std::int64_t (&index)[4], Visit &visit) {
  if constexpr (Dimension == Rank)
    visit();
  else
    for (index[Dimension] = space.axes[Dimension].lo; index[Dimension] < space.axes[Dimension].hi;
         ++index[Dimension])
      detail::for_each_item<Dimension + 1>(space, index, visit);
}

/// Room for a `T` that is filled bytewise.
template <class T> union uninitialised {
  uninitialised() {} // NOLINT(modernize-use-equals-default): the default would be deleted.
  T value;
};

#ifdef __GPUC__

/// One type for all kernels, so that they share the code of their checks.
struct kernel_refusal {
  void *kernel;
  [[noreturn]] void operator()(const char *cause) const { __gpuc_refuse(kernel, cause); }
};

template <class Closure, class T>
static void run(Closure closure, const grid<Closure::rank> &space, T *result) {
  void *kernel = detail::descriptor_of<Closure>();
  closure.space.check(space, kernel_refusal{kernel});
  __gpuc_launch(kernel, &closure, space.axes, result);
}

#else

struct serial_refusal {
  [[noreturn]] void operator()(const char *cause) const { throw_error(cause); }
};

template <class Closure, class T>
static void run(Closure closure, const grid<Closure::rank> &space, T *result) {
  closure.space.check(space, serial_refusal());
  if constexpr (reduces<Closure>)
    Closure::initial(closure, result);
  std::int64_t index[4] = {};
  auto visit = [&] {
    if constexpr (reduces<Closure>) {
      uninitialised<T> next;
      Closure::item(closure, &next.value, index[0], index[1], index[2], index[3]);
      Closure::combine(closure, result, &next.value);
    } else {
      Closure::item(closure, result, index[0], index[1], index[2], index[3]);
    }
  };
  detail::for_each_item(space, index, visit);
}

#endif

template <class Space, class... Index>
grid_items<Index...> items_of(const Space &, types<Index...>) {
  return {};
}

template <class... Index> listed_items<Index...> items_of(const indices &list, types<Index...>) {
  return {list};
}

template <class Space> struct kernel_over {
  template <class F> using parameters = index_types<F, Space>;
};

template <> struct kernel_over<indices> {
  template <class F>
  using parameters = index_types<
      F, std::conditional_t<is_callable<F, types<std::int64_t, std::int64_t>>, grid<2>, range>>;
};

/// The types of a kernel's parameters.
template <class F, class Space>
using parameters_for = typename kernel_over<Space>::template parameters<F>;

/// Adds to `total` the items that start with the indices `outer`. The compiler knows this function
/// by name, and may give the rounds of its loop to several lanes.
template <class T, class Op, class F, class Index, class... Inner, class... Outer>
void reduce_in_kernel(T &total, Op &op, F &body, const range *axes, types<Index, Inner...>,
                      Outer... outer) {
  // The compiler can follow a counter only if it has the index's own type.
  using counter = std::conditional_t<sizeof(Index) == sizeof(int), Index, std::int64_t>;
  if (!detail::holds<Index>(*axes) ||
      (sizeof(counter) < sizeof axes->hi &&
       axes->hi > static_cast<std::int64_t>(std::numeric_limits<counter>::max())))
    detail::raise("the index of a nested gpuc::reduce cannot hold the range [%lld, %lld); declare "
                  "it std::int64_t",
                  axes->lo, axes->hi);
  for (auto k = static_cast<counter>(axes->lo), end = static_cast<counter>(axes->hi); k < end;
       ++k) {
    if constexpr (sizeof...(Inner) != 0) {
      detail::reduce_in_kernel(total, op, body, axes + 1, types<Inner...>(), outer...,
                               static_cast<Index>(k));
    } else {
      T value(body(Outer(outer)..., static_cast<Index>(k)));
      detail::fold<true>(op, total, value);
    }
  }
}

template <class Space, class T, class Op, class F, class... Index>
static T run_reduction(const Space &given, const T &init, Op &&op, F &&body,
                       types<Index...> parameters) {
  const auto space = space_traits<Space>::to_grid(given);
  auto items = detail::items_of(given, parameters);
  if constexpr (!is_kernel<F, types<Index...>>) {
    detail::refuse_kernel<F>(parameters);
  } else if constexpr (detail::check_reduction<T, Op, decltype(body(std::declval<Index>()...))>()) {
    if (!detail::is_empty(space)) {
      if constexpr (!std::is_same_v<Space, indices>) {
        if (detail::is_in_kernel()) {
          T total(init);
          detail::reduce_in_kernel(total, op, body, space.axes, parameters);
          return total;
        }
      }
      uninitialised<T> result;
      detail::run(reduction<T, Op, F, decltype(items)>{std::forward<F>(body), items,
                                                       std::forward<Op>(op), init},
                  space, __builtin_addressof(result.value));
      return result.value;
    }
  }
  return init;
}

} // namespace detail

/// Calls `body` once for each item of `space`, in no particular order, on the current device.
template <class Space, class F> static void parallel_for(const Space &space, F &&body) {
  if constexpr (detail::check_space<Space>()) {
    using parameters = detail::parameters_for<F, Space>;
    const auto all = detail::space_traits<Space>::to_grid(space);
    auto items = detail::items_of(space, parameters());
    if constexpr (!detail::is_kernel<F, parameters>)
      detail::refuse_kernel<F>(parameters());
    else if (!detail::is_empty(all))
      detail::run(detail::loop<F, decltype(items)>{static_cast<F &&>(body), items}, all,
                  static_cast<void *>(nullptr));
  }
}
GPUC_DETAIL_REFUSE(parallel_for(...),
                   "gpuc::parallel_for takes a space and a lambda, as in parallel_for(n, [&](int "
                   "i) { ... }); bounds go in a gpuc::range{lo, hi}, several sizes in a "
                   "gpuc::grid{ny, nx}, and data in the lambda's captures");

/// Combines `init` and every `body(item)` with `op`, which is associative and commutative. The
/// order depends only on the space and the device model. A kernel may call it too.
template <class Space, class T, class Op, class F, detail::if_in_order<Op, F> = 0>
[[nodiscard]] static T reduce(const Space &space, const T &init, Op &&op, F &&body) {
  if constexpr (detail::check_space<Space>())
    return detail::run_reduction(space, init, std::forward<Op>(op), std::forward<F>(body),
                                 detail::parameters_for<F, Space>());
  else
    return init;
}
GPUC_DETAIL_REFUSE(reduce(...),
                   "gpuc::reduce takes a space or a team, an initial value, an operator and a "
                   "kernel, in that order, as in reduce(n, 0.0, std::plus<>{}, [&](int i) { return "
                   "x[i]; }); wrap a function in a lambda");

/// Waits for every launch that has returned early, and throws its error if it had one.
static inline void synchronize() {
#ifdef __GPUC__
  __gpuc_synchronize();
#endif
}

/// Starts the launches that are held back for fusion, and does not wait for them.
static inline void submit() {
#ifdef __GPUC__
  __gpuc_submit();
#endif
}

/// The device that runs kernels, as `GPUC_DEVICE` spells it, or "serial" under another compiler.
static inline std::string device_name() {
#ifdef __GPUC__
  return __gpuc_device_name();
#else
  return "serial";
#endif
}

} // namespace gpuc
