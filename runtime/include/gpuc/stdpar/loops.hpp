// The standard algorithms that are one loop. `on` is `on_device` or `on_host`, here and in the
// neighbouring files. Bodies capture the program's functions by copy, as the standard allows, so a
// kernel that writes to one is refused.
#pragma once

#include <gpuc/stdpar/iterators.hpp>

#include <functional>
#include <memory>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar {

template <class E, class I, class N, class F> static I for_each_n(E &on, I first, N size, F f) {
  const std::int64_t count = stdpar::count_of(size);
  on.template loop<index_for<I>>(
      count, [first, f](index_on<E, I> k) mutable { static_cast<void>(f(*stdpar::at(first, k))); });
  return stdpar::after(first, count);
}

template <class E, class I, class F> static void for_each(E &on, I first, I last, F f) {
  stdpar::for_each_n(on, first, last - first, std::move(f));
}

/// Calls `f` with each element of the input and its counterpart in the output.
template <class E, class In, class Out, class F>
static Out for_pairs(E &on, In first, std::int64_t count, Out result, F f) {
  on.template loop<index_for<In>>(count, [first, result, f](index_on<E, In> k) mutable {
    f(*stdpar::at(first, k), *stdpar::at(result, k));
  });
  return stdpar::after(result, count);
}

template <class E, class In, class Out, class F>
static Out transform(E &on, In first, In last, Out result, F f) {
  return stdpar::for_pairs(on, first, stdpar::count_of(first, last), result,
                           [f](auto &&from, auto &&to) mutable {
                             static_cast<decltype(to)>(to) = f(static_cast<decltype(from)>(from));
                           });
}

template <class E, class A, class B, class Out, class F>
static Out transform(E &on, A first1, A last1, B first2, Out result, F f) {
  const std::int64_t count = stdpar::count_of(first1, last1);
  on.template loop<index_for<A>>(count, [first1, first2, result, f](index_on<E, A> k) mutable {
    *stdpar::at(result, k) = f(*stdpar::at(first1, k), *stdpar::at(first2, k));
  });
  return stdpar::after(result, count);
}

template <class E, class In, class N, class Out>
static Out copy_n(E &on, In first, N count, Out result) {
  return stdpar::for_pairs(on, first, stdpar::count_of(count), result, [](auto &&from, auto &&to) {
    static_cast<decltype(to)>(to) = static_cast<decltype(from)>(from);
  });
}

template <class E, class In, class Out> static Out copy(E &on, In first, In last, Out result) {
  return stdpar::copy_n(on, first, last - first, result);
}

template <class E, class In, class Out> static Out move(E &on, In first, In last, Out result) {
  return stdpar::for_pairs(on, first, stdpar::count_of(first, last), result,
                           [](auto &&from, auto &&to) {
                             static_cast<decltype(to)>(to) =
                                 static_cast<std::remove_reference_t<decltype(from)> &&>(from);
                           });
}

struct swapper {
  template <class A, class B> void operator()(A &&a, B &&b) const {
    using std::swap;
    swap(static_cast<A &&>(a), static_cast<B &&>(b));
  }
};

template <class E, class A, class B> static B swap_ranges(E &on, A first1, A last1, B first2) {
  return stdpar::for_pairs(on, first1, stdpar::count_of(first1, last1), first2, swapper());
}

template <class E, class I> static void reverse(E &on, I first, I last) {
  const std::int64_t count = stdpar::count_of(first, last);
  on.loop(count / 2, [first, count](std::int64_t k) {
    swapper()(*stdpar::at(first, k), *stdpar::at(first, count - 1 - k));
  });
}

template <class E, class In, class Out>
static Out reverse_copy(E &on, In first, In last, Out result) {
  const std::int64_t count = stdpar::count_of(first, last);
  on.loop(count, [first, result, count](std::int64_t k) {
    *stdpar::at(result, k) = *stdpar::at(first, count - 1 - k);
  });
  return stdpar::after(result, count);
}

template <class E, class In, class Out>
static Out rotate_copy(E &on, In first, In middle, In last, Out result) {
  const std::int64_t shift = stdpar::count_of(first, middle), rest = stdpar::count_of(middle, last);
  on.loop(shift + rest, [first, result, shift, rest](std::int64_t k) {
    *stdpar::at(result, k) = *stdpar::at(first, k < rest ? k + shift : k - rest);
  });
  return stdpar::after(result, shift + rest);
}

template <class E, class I, class N, class F> static I generate_n(E &on, I first, N count, F f) {
  return stdpar::for_each_n(on, first, count,
                            [f](auto &&to) mutable { static_cast<decltype(to)>(to) = f(); });
}

template <class E, class I, class F> static void generate(E &on, I first, I last, F f) {
  stdpar::generate_n(on, first, last - first, std::move(f));
}

/// A number is taken by copy, since it may be one of the elements that are written.
template <class T> using given = std::conditional_t<std::is_scalar_v<T>, const T, const T &>;

template <class E, class I, class N, class T>
static I fill_n(E &on, I first, N count, const T &filling) {
  given<T> value = filling;
  return stdpar::for_each_n(on, first, count,
                            [&value](auto &&to) { static_cast<decltype(to)>(to) = value; });
}

template <class E, class I, class T> static void fill(E &on, I first, I last, const T &value) {
  stdpar::fill_n(on, first, last - first, value);
}

template <class T> auto equal_to(const T &value) {
  return [&value](auto &&element) { return static_cast<bool>(element == value); };
}

template <class F> auto negated(F f) {
  return [f](auto &&...each) mutable { return !f(static_cast<decltype(each)>(each)...); };
}

template <class E, class I, class F, class T>
static void replace_if(E &on, I first, I last, F f, const T &value) {
  stdpar::for_each(on, first, last, [f, &value](auto &&element) mutable {
    if (f(element))
      static_cast<decltype(element)>(element) = value;
  });
}

template <class E, class I, class T>
static void replace(E &on, I first, I last, const T &old_value, const T &value) {
  stdpar::replace_if(on, first, last, stdpar::equal_to(old_value), value);
}

template <class E, class In, class Out, class F, class T>
static Out replace_copy_if(E &on, In first, In last, Out result, F f, const T &value) {
  return stdpar::for_pairs(on, first, stdpar::count_of(first, last), result,
                           [f, &value](auto &&from, auto &&to) mutable {
                             if (f(from))
                               static_cast<decltype(to)>(to) = value;
                             else
                               static_cast<decltype(to)>(to) = from;
                           });
}

template <class E, class In, class Out, class T>
static Out replace_copy(E &on, In first, In last, Out result, const T &old_value, const T &value) {
  return stdpar::replace_copy_if(on, first, last, result, stdpar::equal_to(old_value), value);
}

template <class E, class In, class Out, class F = std::minus<>>
static Out adjacent_difference(E &on, In first, In last, Out result, F f = {}) {
  const std::int64_t count = stdpar::count_of(first, last);
  on.loop(count, [first, result, f](std::int64_t k) mutable {
    if (k == 0)
      *stdpar::at(result, k) = *stdpar::at(first, k);
    else
      *stdpar::at(result, k) = f(*stdpar::at(first, k), *stdpar::at(first, k - 1));
  });
  return stdpar::after(result, count);
}

template <class T> void *place_of(T &element) {
  return const_cast<void *>(static_cast<const volatile void *>(std::addressof(element)));
}

template <class E, class In, class N, class Out>
static Out uninitialized_copy_n(E &on, In first, N count, Out result) {
  return stdpar::for_pairs(on, first, stdpar::count_of(count), result, [](auto &&from, auto &to) {
    ::new (stdpar::place_of(to)) value_of<Out>(static_cast<decltype(from)>(from));
  });
}

template <class E, class In, class Out>
static Out uninitialized_copy(E &on, In first, In last, Out result) {
  return stdpar::uninitialized_copy_n(on, first, last - first, result);
}

/// libstdc++ returns the output's end alone, where the standard has a pair.
template <class E, class In, class N, class Out>
static Out uninitialized_move_n(E &on, In first, N count, Out result) {
  return stdpar::for_pairs(on, first, stdpar::count_of(count), result, [](auto &&from, auto &to) {
    ::new (stdpar::place_of(to))
        value_of<Out>(static_cast<std::remove_reference_t<decltype(from)> &&>(from));
  });
}

template <class E, class In, class Out>
static Out uninitialized_move(E &on, In first, In last, Out result) {
  return stdpar::uninitialized_move_n(on, first, last - first, result);
}

template <class E, class I, class N, class T>
static I uninitialized_fill_n(E &on, I first, N count, const T &value) {
  return stdpar::for_each_n(
      on, first, count, [&value](auto &to) { ::new (stdpar::place_of(to)) value_of<I>(value); });
}

template <class E, class I, class T>
static void uninitialized_fill(E &on, I first, I last, const T &value) {
  stdpar::uninitialized_fill_n(on, first, last - first, value);
}

template <class E, class I, class N>
static I uninitialized_value_construct_n(E &on, I first, N count) {
  return stdpar::for_each_n(on, first, count,
                            [](auto &to) { ::new (stdpar::place_of(to)) value_of<I>(); });
}

template <class E, class I> static void uninitialized_value_construct(E &on, I first, I last) {
  stdpar::uninitialized_value_construct_n(on, first, last - first);
}

template <class E, class I, class N>
static I uninitialized_default_construct_n(E &on, I first, N count) {
  if constexpr (!std::is_trivially_default_constructible_v<value_of<I>>)
    stdpar::for_each_n(on, first, count,
                       [](auto &to) { ::new (stdpar::place_of(to)) value_of<I>; });
  return stdpar::after(first, stdpar::count_of(count));
}

template <class E, class I> static void uninitialized_default_construct(E &on, I first, I last) {
  stdpar::uninitialized_default_construct_n(on, first, last - first);
}

template <class E, class I, class N> static I destroy_n(E &on, I first, N count) {
  if constexpr (!std::is_trivially_destructible_v<value_of<I>>)
    stdpar::for_each_n(on, first, count, [](auto &each) { std::destroy_at(std::addressof(each)); });
  return stdpar::after(first, stdpar::count_of(count));
}

template <class E, class I> static void destroy(E &on, I first, I last) {
  stdpar::destroy_n(on, first, last - first);
}

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
