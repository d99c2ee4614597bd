// The standard algorithms that go through a temporary array: scans, selections, sorts and merges.
// The program's iterators appear only in loops that fill such an array or empty it. So their bounds
// are checked, they may overlap, and the data stays as it is until the last loop.
#pragma once

#include <gpuc/stdpar/folds.hpp>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar {

template <class E, class Room, class Out>
static Out unstage(E &on, Room &room, std::int64_t count, Out result) {
  on.loop(count, [staged = room.all(), result](std::int64_t k) {
    *stdpar::at(result, k) = std::move(staged[k]);
  });
  return stdpar::after(result, count);
}

/// Scans the values `make(k)`.
template <class T, class E, class Out, class Op, class F>
static Out scan_into(E &on, std::int64_t size, Out result, Op op, F make) {
  const std::int64_t count = on.plan(size);
  auto room = on.template gather<T>(count, std::move(make));
  on.scan(room, combiner<T, Op>{std::move(op)});
  return stdpar::unstage(on, room, count, result);
}

template <class E, class In, class Out, class Op, class F, class T = std::decay_t<result_of<F, In>>,
          if_sums<E, T, T, Op> = 0>
static Out transform_inclusive_scan(E &on, In first, In last, Out result, Op op, F f) {
  return stdpar::scan_into<T>(
      on, stdpar::count_of(first, last), result, std::move(op),
      [first, f](std::int64_t k) mutable -> T { return f(*stdpar::at(first, k)); });
}

template <class E, class In, class Out, class Op, class F, class T,
          if_sums<E, result_of<F, In>, T, Op> = 0>
static Out transform_inclusive_scan(E &on, In first, In last, Out result, Op op, F f, T init) {
  return stdpar::scan_into<T>(on, stdpar::count_of(first, last), result, op,
                              [first, op, f, &init](std::int64_t k) mutable -> T {
                                T value = f(*stdpar::at(first, k));
                                if (k != 0)
                                  return value;
                                T start = std::move(init);
                                return static_cast<T>(op(start, value));
                              });
}

template <class E, class In, class Out, class T, class Op, class F,
          if_sums<E, result_of<F, In>, T, Op> = 0>
static Out transform_exclusive_scan(E &on, In first, In last, Out result, T init, Op op, F f) {
  return stdpar::scan_into<T>(on, stdpar::count_of(first, last), result, std::move(op),
                              [first, f, &init](std::int64_t k) mutable -> T {
                                if (k == 0)
                                  return std::move(init);
                                return f(*stdpar::at(first, k - 1));
                              });
}

template <class E, class In, class Out, class Op = std::plus<>,
          if_sums<E, reference_of<In>, value_of<In>, Op> = 0>
static Out inclusive_scan(E &on, In first, In last, Out result, Op op = {}) {
  return stdpar::scan_into<value_of<In>>(
      on, stdpar::count_of(first, last), result, std::move(op),
      [first](std::int64_t k) -> value_of<In> { return *stdpar::at(first, k); });
}

template <class E, class In, class Out, class Op, class T, if_sums<E, reference_of<In>, T, Op> = 0>
static Out inclusive_scan(E &on, In first, In last, Out result, Op op, T init) {
  return stdpar::transform_inclusive_scan(on, first, last, result, std::move(op), identity(),
                                          std::move(init));
}

template <class E, class In, class Out, class T, class Op = std::plus<>,
          if_sums<E, reference_of<In>, T, Op> = 0>
static Out exclusive_scan(E &on, In first, In last, Out result, T init, Op op = {}) {
  return stdpar::transform_exclusive_scan(on, first, last, result, std::move(init), std::move(op),
                                          identity());
}

template <class I, class F> auto where(I first, F f) {
  return [first, f](std::int64_t k) mutable { return static_cast<bool>(f(*stdpar::at(first, k))); };
}

template <class I, class F> auto where_new(I first, F same) {
  return [first, same](std::int64_t k) mutable {
    return k == 0 || !same(*stdpar::at(first, k - 1), *stdpar::at(first, k));
  };
}

template <class E, class In, class Out, class F>
static Out copy_where(E &on, In first, In last, Out result, F keeps) {
  auto chosen = on.split(on.plan(stdpar::count_of(first, last)), false, std::move(keeps));
  on.loop(chosen.kept, [first, order = chosen.order.all(), result](std::int64_t k) {
    *stdpar::at(result, k) = *stdpar::at(first, order[k]);
  });
  return stdpar::after(result, chosen.kept);
}

template <class E, class In, class Out, class F>
static Out copy_if(E &on, In first, In last, Out result, F f) {
  return stdpar::copy_where(on, first, last, result, stdpar::where(first, std::move(f)));
}

template <class E, class In, class Out, class F>
static Out remove_copy_if(E &on, In first, In last, Out result, F f) {
  return stdpar::copy_if(on, first, last, result, stdpar::negated(std::move(f)));
}

template <class E, class In, class Out, class T>
static Out remove_copy(E &on, In first, In last, Out result, const T &value) {
  return stdpar::remove_copy_if(on, first, last, result, stdpar::equal_to(value));
}

template <class E, class In, class Out, class F = std::equal_to<>>
static Out unique_copy(E &on, In first, In last, Out result, F same = {}) {
  return stdpar::copy_where(on, first, last, result, stdpar::where_new(first, std::move(same)));
}

template <class E, class In, class A, class B, class F>
static std::pair<A, B> partition_copy(E &on, In first, In last, A out_true, B out_false, F f) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  auto chosen = on.split(count, true, stdpar::where(first, std::move(f)));
  on.loop(count, [first, order = chosen.order.all(), kept = chosen.kept, out_true,
                  out_false](std::int64_t k) {
    if (k < kept)
      *stdpar::at(out_true, k) = *stdpar::at(first, order[k]);
    else
      *stdpar::at(out_false, k - kept) = *stdpar::at(first, order[k]);
  });
  return {stdpar::after(out_true, chosen.kept), stdpar::after(out_false, count - chosen.kept)};
}

/// Returns the array whose element `k` is moved from the position `source(k)`.
template <class E, class I, class F>
static auto take(E &on, I first, std::int64_t count, F source) {
  return on.template gather<value_of<I>>(count, [first, source](std::int64_t k) -> value_of<I> {
    return E::template take<value_of<I>>(*stdpar::at(first, source(k)));
  });
}

/// Moves the elements that it `keeps` to the front, and returns their end.
template <class E, class I, class F>
static I move_where(E &on, I first, I last, bool keeps_others, F keeps) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  auto chosen = on.split(count, keeps_others, std::move(keeps));
  const std::int64_t moved = keeps_others ? count : chosen.kept;
  auto room = stdpar::take(on, first, moved,
                           [order = chosen.order.all()](std::int64_t k) { return order[k]; });
  stdpar::unstage(on, room, moved, first);
  return stdpar::after(first, chosen.kept);
}

template <class E, class I, class F, if_holds<E, value_of<I>> = 0>
static I remove_if(E &on, I first, I last, F f) {
  return stdpar::move_where(on, first, last, false,
                            stdpar::where(first, stdpar::negated(std::move(f))));
}

template <class E, class I, class T, if_holds<E, value_of<I>> = 0>
static I remove(E &on, I first, I last, const T &value) {
  return stdpar::remove_if(on, first, last, stdpar::equal_to(value));
}

template <class E, class I, class F = std::equal_to<>, if_holds<E, value_of<I>> = 0>
static I unique(E &on, I first, I last, F same = {}) {
  return stdpar::move_where(on, first, last, false, stdpar::where_new(first, std::move(same)));
}

template <class E, class I, class F, if_holds<E, value_of<I>> = 0>
static I stable_partition(E &on, I first, I last, F f) {
  return stdpar::move_where(on, first, last, true, stdpar::where(first, std::move(f)));
}

template <class E, class I, class F, if_holds<E, value_of<I>> = 0>
static I partition(E &on, I first, I last, F f) {
  return stdpar::stable_partition(on, first, last, std::move(f));
}

template <class E, class I, if_holds<E, value_of<I>> = 0>
static I rotate(E &on, I first, I middle, I last) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  const std::int64_t shift = stdpar::count_of(first, middle), rest = stdpar::count_of(middle, last);
  auto room = stdpar::take(
      on, first, count, [shift, rest](std::int64_t k) { return k < rest ? k + shift : k - rest; });
  stdpar::unstage(on, room, count, first);
  return stdpar::after(first, rest);
}

template <class E, class I, class F = std::less<>, if_holds<E, value_of<I>> = 0>
static void stable_sort(E &on, I first, I last, F less = {}) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  auto room = stdpar::take(on, first, count, identity());
  on.sort(room, std::move(less));
  stdpar::unstage(on, room, count, first);
}

template <class E, class I, class F = std::less<>, if_holds<E, value_of<I>> = 0>
static void sort(E &on, I first, I last, F less = {}) {
  stdpar::stable_sort(on, first, last, std::move(less));
}

template <class E, class I, class F = std::less<>, if_holds<E, value_of<I>> = 0>
static void partial_sort(E &on, I first, I middle, I last, F less = {}) {
  if (stdpar::count_of(first, middle) != 0)
    stdpar::stable_sort(on, first, last, std::move(less));
}

template <class E, class I, class F = std::less<>, if_holds<E, value_of<I>> = 0>
static void nth_element(E &on, I first, I nth, I last, F less = {}) {
  if (stdpar::count_of(nth, last) != 0)
    stdpar::stable_sort(on, first, last, std::move(less));
}

template <class E, class In, class Out, class F = std::less<>, if_holds<E, value_of<Out>> = 0,
          std::enable_if_t<std::is_convertible_v<reference_of<In>, value_of<Out>> &&
                               keeps_values<value_of<In>, value_of<Out>>(),
                           int> = 0>
static Out partial_sort_copy(E &on, In first, In last, Out result, Out result_last, F less = {}) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  auto room = on.template gather<value_of<Out>>(
      count, [first](std::int64_t k) -> value_of<Out> { return *stdpar::at(first, k); });
  on.sort(room, std::move(less));
  return stdpar::unstage(on, room, detail::least(count, stdpar::count_of(result, result_last)),
                         result);
}

/// Returns, for each place of a merge, where its element stands in the two ranges laid end to end.
template <class E, class A, class B, class F>
static auto merge_order(E &on, A first1, std::int64_t count1, B first2, std::int64_t count,
                        F less) {
  const std::int64_t count2 = count - count1;
  auto takes_second = [first1, first2, less](std::int64_t one, std::int64_t other) mutable {
    return static_cast<bool>(less(*stdpar::at(first2, other), *stdpar::at(first1, one)));
  };
  // Returns the source of place `k`, if `lo` of the earlier ones come from the first range.
  auto source = [count1, count2](auto &takes, std::int64_t k, std::int64_t lo) {
    return lo == count1 || (k - lo < count2 && takes(lo, k - lo)) ? count1 + k - lo : lo;
  };
  auto room = on.template gather<std::int64_t>(count, [=](std::int64_t k) mutable {
    std::int64_t lo = k < count2 ? 0 : k - count2;
    for (std::int64_t hi = detail::least(k, count1); lo < hi;) {
      const std::int64_t middle = lo + (hi - lo) / 2;
      if (takes_second(middle, k - middle - 1))
        hi = middle;
      else
        lo = middle + 1;
    }
    return source(takes_second, k, lo);
  });

  // Unless both ranges are sorted, the searches may take an element twice and another never.
  const auto order = room.all();
  const auto is_misfit = [order, count1, count](std::int64_t k) {
    const auto first_before = [&](std::int64_t at) {
      return at == count ? count1 : order[at] < count1 ? order[at] : count1 + at - order[at];
    };
    return first_before(k + 1) != first_before(k) + (order[k] < count1 ? 1 : 0) ? 1 : 0;
  };
  if (on.fold(count, 0, lawful{std::bit_or<>()}, is_misfit) != 0)
    on.serially("its ranges are not sorted, or hold NaNs", [&] {
      for (std::int64_t k = 0, lo = 0; k < count; ++k) {
        order[k] = source(takes_second, k, lo);
        lo += order[k] < count1 ? 1 : 0;
      }
    });
  return room;
}

template <class E, class A, class B, class Out, class F = std::less<>>
static Out merge(E &on, A first1, A last1, B first2, B last2, Out result, F less = {}) {
  const std::int64_t count1 = stdpar::count_of(first1, last1);
  const std::int64_t count = on.plan(count1 + stdpar::count_of(first2, last2));
  auto room = stdpar::merge_order(on, first1, count1, first2, count, std::move(less));
  on.loop(count, [first1, first2, count1, result, order = room.all()](std::int64_t k) {
    if (order[k] < count1)
      *stdpar::at(result, k) = *stdpar::at(first1, order[k]);
    else
      *stdpar::at(result, k) = *stdpar::at(first2, order[k] - count1);
  });
  return stdpar::after(result, count);
}

template <class E, class I, class F = std::less<>, if_holds<E, value_of<I>> = 0>
static void inplace_merge(E &on, I first, I middle, I last, F less = {}) {
  const std::int64_t count = on.plan(stdpar::count_of(first, last));
  auto places = stdpar::merge_order(on, first, stdpar::count_of(first, middle), middle, count,
                                    std::move(less));
  auto room =
      stdpar::take(on, first, count, [order = places.all()](std::int64_t k) { return order[k]; });
  stdpar::unstage(on, room, count, first);
}

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
