// The five primitives of the standard algorithms, as launches: loop, fold, scan, sort and split.
//
// They run within an *offer* (<gpuc/detail/entry_points.hpp>). Once the runtime has declined that,
// they do nothing and return zeros, and the algorithm starts again on the host. So an algorithm
// changes the program's data only in its last launch, or in launches that can be repeated.
#pragma once

#include <gpuc/algorithms/copy_if.hpp>
#include <gpuc/algorithms/scan.hpp>
#include <gpuc/algorithms/sort.hpp>

// NOLINTBEGIN(performance-unnecessary-value-param): the standard passes by value.
namespace gpuc::detail::stdpar {

/// The program's operator. The compiler leaves the call to the host if it breaks its laws.
template <class T, class Op> struct combiner {
  Op op;
  T operator()(T &a, T &b) { return static_cast<T>(op(a, b)); }
};

/// One of the algorithms' own, which the compiler does not test.
template <class Op> struct lawful : Op {};
template <class Op> lawful(Op) -> lawful<Op>;

template <class T> bool is_nan([[maybe_unused]] const T &value) {
  if constexpr (std::is_floating_point_v<T>)
    return __builtin_isnan(value);
  else
    return false;
}

/// An operator that picks, as `std::max` does, stops being associative at a NaN.
template <class T, class Op> inline constexpr bool minds_nans = std::is_floating_point_v<T>;
template <class T, class U> inline constexpr bool minds_nans<T, combiner<T, std::plus<U>>> = false;

/// The standard lets a comparison take its arguments by any reference.
template <class Less> struct comparison {
  Less less;
  template <class T> bool operator()(const T &a, const T &b) {
    return static_cast<bool>(less(const_cast<T &>(a), const_cast<T &>(b)));
  }
};

/// The positions of `kept` elements, in their order, and then maybe those of the others.
template <class Order> struct selection {
  Order order;
  std::int64_t kept;
};

class on_device {
public:
  /// Whether a fold or an array of `gather` can have this type.
  template <class T>
  static constexpr bool holds = std::is_trivially_destructible_v<T> && !std::is_pointer_v<T> &&
                                std::is_trivially_copy_constructible_v<T> && !std::is_array_v<T>;

  template <class Wanted> using index = Wanted;

  /// An element is only copied, since the algorithm may start again.
  template <class T, class From> static T take(From &&element) {
    if constexpr (std::is_same_v<std::decay_t<From>, T>)
      return std::as_const(element);
    else
      return static_cast<std::remove_reference_t<From> &&>(element);
  }

  explicit on_device(offer &made) : offer_(made) { __gpuc_offer(&offer_); }
  on_device(const on_device &) = delete;
  on_device &operator=(const on_device &) = delete;
  ~on_device() { __gpuc_offer(nullptr); }

  /// An algorithm with temporary arrays starts with this, and goes on with the count that it gets.
  std::int64_t plan(std::int64_t count) {
    offer_.items = count;
    __gpuc_offer(&offer_);
    return is_open() ? count : 0;
  }

  template <class Index = std::int64_t, class F> void loop(std::int64_t count, F body) {
    const grid_items<Index> items{};
    launch(detail::loop<F, grid_items<Index>>{std::move(body), items}, items, count, nullptr);
  }

  template <class Index = std::int64_t, class T, class Op, class F>
  T fold(std::int64_t count, T init, Op op, F body) {
    const grid_items<Index> items{};
    uninitialised<T> result;
    using closure = reduction<T, Op, F, grid_items<Index>>;
    if (!launch(closure{std::move(body), items, Op(op), init}, items, count,
                std::addressof(result.value)))
      return init;
    // The kernel treats a NaN alike on both sides, but one that comes first may have to stay.
    if constexpr (minds_nans<T, Op>)
      if (stdpar::is_nan(init))
        return op(init, result.value);
    return result.value;
  }

  /// Returns the array whose element `k` is `make(k)`.
  template <class T, class F> temporary<T> gather(std::int64_t count, F make) {
    temporary<T> room(is_open() ? count : 0);
    loop(count, [staged = room.all(), make](std::int64_t k) mutable {
      detail::put(staged[k], static_cast<T>(make(k)));
    });
    return room;
  }

  template <class T, class Op> void scan(temporary<T> &room, Op op) {
    const sequence<T> all = room.all();
    if constexpr (minds_nans<T, Op>)
      if (fold(all.size, 0, lawful{std::bit_or<>()},
               [all](std::int64_t k) { return stdpar::is_nan(all[k]) ? 1 : 0; }) != 0)
        decline("its values include a NaN, with which the order of its operator matters");
    if (is_open())
      detail::scan("inclusive_scan", all.memory, all.memory, inclusive(), op);
  }

  template <class T, class Less> void sort(temporary<T> &room, Less less) {
    using order = std::conditional_t<is_radix_order<T, Less, std::less> ||
                                         is_radix_order<T, Less, std::greater>,
                                     Less, comparison<Less>>;
    order chosen{less};
    if (is_open())
      detail::sort_sequences(room.all(), sequence<no_value>(), chosen);
  }

  template <class F> auto split(std::int64_t count, bool lists_all, F keeps) {
    temporary<unsigned char> room(is_open() ? count : 0);
    const sequence<unsigned char> flags = room.all();
    const std::int64_t kept = fold(count, std::int64_t{0}, lawful{std::plus<>()},
                                   [flags, keeps](std::int64_t k) mutable -> std::int64_t {
                                     return flags[k] = keeps(k) ? 1 : 0;
                                   });
    const std::int64_t listed = !is_open() ? 0 : lists_all ? count : kept;
    selection<temporary<std::int64_t>> chosen{temporary<std::int64_t>(listed), kept};
    list(flags, 1, chosen.order.all(), 0, kept);
    list(flags, 0, chosen.order.all(), kept, listed - kept);
    return chosen;
  }

  /// Only the host runs such a step.
  template <class F> void serially(const char *reason, F) { decline(reason); }

private:
  [[nodiscard]] bool is_open() const { return offer_.state == offer::open; }

  void decline(const char *reason) {
    offer_.refusal = reason;
    __gpuc_offer(&offer_);
  }

  template <class Closure, class Index>
  bool launch(Closure closure, const grid_items<Index> &, std::int64_t count, void *result) {
    if (count <= 0 || !is_open())
      return false;
    if (count > std::numeric_limits<Index>::max() || count >> 62 != 0) {
      decline("its range is too long for its iterators");
      return false;
    }
    const range axis{0, count};
    __gpuc_launch(detail::descriptor_of<Closure>(), &closure, &axis, result);
    return is_open();
  }

  /// Writes the positions of the `count` flags that are `wanted` to `order`, from `first` on.
  template <class T>
  void list(const sequence<T> &flags, int wanted, const sequence<std::int64_t> &order,
            std::int64_t first, std::int64_t count) {
    if (count > 0 && is_open())
      detail::select(
          flags.size, [&](std::int64_t k) { return flags[k] == wanted; },
          [](std::int64_t k) { return k; },
          sequence<std::int64_t>{view<std::int64_t>(&order[first], count), count});
  }

  offer &offer_;
};

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-value-param)
