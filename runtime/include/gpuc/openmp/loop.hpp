// One run of an OpenMP loop: it is offered to the device, and otherwise runs as it is written.
//
// Programs do not include this. Under -fgpuc-openmp, the front end writes code that uses it before
// each directive (frontend/openmp/loops.h), and knows `descriptor_of` and `shape` by name.
#pragma once

#include "axes.hpp"
#include "entry_points.hpp"
#include "operators.hpp"
#include "sums.hpp"

namespace gpuc::detail::openmp {

/// Each generated lambda takes one, so that the program's own keep their mangled names.
struct tag {};

} // namespace gpuc::detail::openmp

inline void *operator new(decltype(sizeof 0), gpuc::detail::openmp::tag, void *place) {
  return place;
}

namespace gpuc::detail::openmp {

// These are OpenMP's own, under names that cannot clash with <omp.h>.
int max_threads() noexcept __asm__("omp_get_max_threads");
int thread_limit() noexcept __asm__("omp_get_thread_limit");
int max_active_levels() noexcept __asm__("omp_get_max_active_levels");
int in_parallel() noexcept __asm__("omp_in_parallel");

/// As a default argument, it holds the place of the directive.
struct site {
  explicit site(const char *own_file = __builtin_FILE(), int own_line = __builtin_LINE())
      : file(own_file), line(own_line) {}
  const char *file;
  int line;
};

/// Tells the report why a loop stays on the host, and returns false.
inline bool stay(site at, const char *reason) {
  __gpuc_begin_loop(at.file, at.line, 0, reason);
  return __gpuc_end_loop();
}

/// Returns the number of threads that a region would get, or 0 if it stays on the host.
inline int team(site at, bool condition, int threads) {
  if (!condition)
    return openmp::stay(at, "its 'if' clause is false");
  if (openmp::in_parallel() != 0)
    return openmp::stay(at, "it is reached within a parallel region");
  return threads > 1 && openmp::thread_limit() > 1 && openmp::max_active_levels() > 0 ? threads : 1;
}

/// `Number` is the loop's among those of its file. `Added` of the dimensions are inner loops that
/// the directive does not name.
template <int Number, int Added, bool IsNarrow> struct shape {};

/// These closures have the members of the closures in <gpuc/detail/closure.hpp>.
template <class F, class Shape, unsigned long Rank> struct nest {
  static constexpr unsigned long rank = Rank;
  F &&body;
  const Shape &space;

  static void item(nest &self, void *, long i0, long i1, long i2, long i3) {
    self.body(tag(), i0, i1, i2, i3);
  }
};

template <class T, class Op, class F, class Shape, unsigned long Rank> struct reducing_nest {
  static constexpr unsigned long rank = Rank;
  F &&body;
  const Shape &space;
  const Op &op;
  const T &init;

  static void item(reducing_nest &self, T *value, long i0, long i1, long i2, long i3) {
    ::new (tag(), value) T(self.body(tag(), i0, i1, i2, i3));
  }
  static void combine(reducing_nest &self, T *total, T *value) { self.op(tag(), *total, *value); }
  static void initial(reducing_nest &self, T *value) { ::new (tag(), value) T(self.init); }
};

/// Two loops as one dimension, which is the fastest form of a reduction on a GPU.
template <class Index> struct rows {
  Index first_row, first_column;
  int columns;
};

template <class T, class Op, class F, class Shape, class Index> struct reducing_rows {
  static constexpr unsigned long rank = 1;
  F &&body;
  const Shape &space;
  const Op &op;
  const T &init;
  const rows<Index> &bounds;

  static void item(reducing_rows &self, T *value, long i0, long, long, long) {
    const rows<Index> &all = self.bounds;
    const int position = static_cast<int>(i0);
    ::new (tag(), value) T(self.body(tag(), all.first_row + position / all.columns,
                                     all.first_column + position % all.columns, 0, 0));
  }
  static void combine(reducing_rows &self, T *total, T *value) { self.op(tag(), *total, *value); }
  static void initial(reducing_rows &self, T *value) { ::new (tag(), value) T(self.init); }
};

/// Each instantiation is a kernel, as with `gpuc::detail::descriptor_of`.
template <class Closure, bool Reduces> static void *descriptor_of() {
  if (false) {
    static_cast<void>(&Closure::item);
    static_assert(Closure::rank > 0);
    if constexpr (Reduces) {
      static_cast<void>(&Closure::combine);
      static_cast<void>(&Closure::initial);
    }
  }
  return nullptr;
}

/// The variables of all of a loop's `reduction` clauses, as one value.
template <class T, class Op> struct reduction {
  T start;
  Op op;
  T total;
};

template <class T, class Op> reduction<T, Op> make_reduction(const T &start, Op op) {
  return {start, op, start};
}

struct no_reduction {};

/// What the front end has found out about a loop.
enum trait : int {
  /// One iteration may see what another has left in a private variable.
  carries = 1,
  /// The pragma is no promise for the kernel, whose items share a copy that each thread would have.
  shares_copies = 2,
  /// The bounds of its inner loops lie in memory that only the promise keeps unchanged.
  has_shared_bounds = 4,
  /// It changes variables even if it has no iterations.
  sets_counters = 8
};

class loop {
public:
  loop(site at, int threads, int traits) : at_(at), is_alone_(threads == 1), traits_(traits) {}

  /// Takes a loop that the directive names. Returns true if there is something to launch.
  template <class Axis> bool enter(const Axis &next) {
    if (is_alone_ && has(carries))
      return openmp::stay(at_, "with one thread, its private variables may pass values on");
    if (next.count == 0)
      is_done_ = !has(sets_counters);
    else if (!grow(next))
      openmp::stay(at_, "its bounds or its step do not suit its counter");
    named_items_ = items_;
    return next.count != 0 && items_ > 0;
  }

  /// Returns true if inner loops may become dimensions, so that their bounds may be computed.
  [[nodiscard]] bool may_widen() const {
    return !has(has_shared_bounds) || (!is_alone_ && named_items_ > 1);
  }
  template <class Axis> bool widen(const Axis &next) { return grow(next); }

  /// Offers a kernel, unless an earlier one has run.
  template <int Number, int Added, class Reduction, class F, class... Axis>
  void run(Reduction &values, F &&body, const Axis &...axes) {
    constexpr unsigned long rank = sizeof...(Axis);
    const long bounds[rank][2] = {{axes.lower(), axes.upper()}...};
    if (is_done_ || (Added > 0 && !is_worth_adding(bounds[rank - 1])))
      return;
    constexpr bool are_narrow[] = {Axis::is_narrow...};
    using own_shape = shape<Number, Added, are_narrow[rank - 1]>;
    const own_shape space{};
    const int terms = Added > 0                         ? needs_proof | is_trial
                      : is_alone_ || has(shares_copies) ? needs_proof
                                                        : 0;
    if constexpr (__is_same(Reduction, no_reduction))
      launch<false>(nest<F, own_shape, rank>{static_cast<F &&>(body), space}, bounds, terms,
                    nullptr);
    else if constexpr (rank == 2 && Added == 1)
      reduce_rows<Number, decltype((typename Axis::index() + ...))>(values, static_cast<F &&>(body),
                                                                    bounds, terms);
    else
      reduce<rank>(values, static_cast<F &&>(body), space, bounds, terms);
  }

  /// If this is false in the end, the loop runs on the host.
  [[nodiscard]] bool is_done() const { return is_done_; }

private:
  [[nodiscard]] bool has(trait wanted) const { return (traits_ & wanted) != 0; }

  template <class Axis> bool grow(const Axis &next) {
    if (next.count <= 0 || __builtin_mul_overflow(items_, next.count, &items_) || items_ > longest)
      items_ = 0;
    return items_ > 0;
  }

  /// A very short loop is cheaper within the item, if the other loops give enough items.
  [[nodiscard]] bool is_worth_adding(const long (&last)[2]) const {
    return last[1] - last[0] >= 8 || named_items_ < 65536;
  }

  template <unsigned long Rank, class T, class Op, class F, class Shape>
  void reduce(reduction<T, Op> &values, F &&body, const Shape &space, const void *bounds,
              int terms) {
    launch<true>(reducing_nest<T, Op, F, Shape, Rank>{static_cast<F &&>(body), space, values.op,
                                                      values.start},
                 bounds, terms, &values.total);
  }

  /// A space that is too large for this is left to the kernel that has only the outer loop.
  template <int Number, class Index, class T, class Op, class F>
  void reduce_rows(reduction<T, Op> &values, F &&body, const long (&bounds)[2][2], int terms) {
    const long columns = bounds[1][1] - bounds[1][0];
    const long flat[2] = {0, (bounds[0][1] - bounds[0][0]) * columns};
    if (flat[1] > openmp::largest<int>())
      return;
    using own_shape = shape<Number, 1, true>;
    const own_shape space{};
    const rows<Index> all{static_cast<Index>(bounds[0][0]), static_cast<Index>(bounds[1][0]),
                          static_cast<int>(columns)};
    launch<true>(reducing_rows<T, Op, F, own_shape, Index>{static_cast<F &&>(body), space,
                                                           values.op, values.start, all},
                 flat, terms, &values.total);
  }

  template <bool Reduces, class Closure>
  void launch(Closure closure, const void *bounds, int terms, void *result) {
    if (__gpuc_begin_loop(at_.file, at_.line, terms, nullptr))
      __gpuc_launch(openmp::descriptor_of<Closure, Reduces>(), &closure,
                    static_cast<const range *>(bounds), result);
    is_done_ = __gpuc_end_loop();
  }

  site at_;
  bool is_alone_;
  int traits_;
  bool is_done_ = false;
  long items_ = 1;
  long named_items_ = 1;
};

} // namespace gpuc::detail::openmp
