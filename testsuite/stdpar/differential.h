// Runs every standard algorithm with a policy and without one, on the same seeded data.
#pragma once

#include "testsuite/support/seeded.h"

#include <execution>

// NOLINTBEGIN(performance-*): iterators and values are passed as users pass them.
/// Equal keys have different tags, which shows stability and which of equal elements is chosen.
struct Tagged {
  short key = 0;
  int tag = 0;

  bool operator==(const Tagged &) const = default;
  bool operator<(const Tagged &other) const { return key < other.key; }
  Tagged operator+(const Tagged &other) const {
    return {static_cast<short>(key ^ other.key), tag ^ other.tag};
  }
  Tagged operator-(const Tagged &other) const { return *this + other; }
};

inline int keyOf(const Tagged &each) { return each.key; }
inline int keyOf(double each) { return static_cast<int>(each); }
inline int keyOf(const std::string &each) { return each.empty() ? 0 : each.back(); }

template <class T> T elementOf(std::uint64_t bits) {
  const int key = static_cast<int>(bits % 97) - 40;
  if constexpr (std::is_same_v<T, Tagged>)
    return {static_cast<short>(key), static_cast<int>(bits >> 40 & 3)};
  else if constexpr (std::is_same_v<T, std::string>)
    return std::string(bits >> 8 & 31, 'a') + static_cast<char>('0' + bits % 10);
  else
    return static_cast<T>(key);
}

struct Forwards {
  template <class T> static auto begin(std::vector<T> &all) { return all.begin(); }
};
struct Backwards {
  template <class T> static auto begin(std::vector<T> &all) { return all.rbegin(); }
};
struct Pointers {
  template <class T> static T *begin(std::vector<T> &all) { return all.data(); }
};

/// Two inputs of one length, and an output of twice that.
template <class T, class Way> struct Arrays {
  using Iterator = decltype(Way::begin(std::declval<std::vector<T> &>()));

  explicit Arrays(std::size_t size)
      : first(seeded(size, elementOf<T>)), second(first), third(2 * size),
        n(static_cast<long>(size)) {
    // The two differ from two thirds on.
    for (long k = 2 * n / 3; k < n; ++k)
      b[k] = elementOf<T>(31 * k);
  }

  std::vector<T> first, second, third;
  long n;
  Iterator a = Way::begin(first), b = Way::begin(second), out = Way::begin(third);
  Iterator aEnd = a + n, bEnd = b + n, middle = a + n / 3;
};

/// Makes calls with the policy and without, and compares what they return and leave behind.
template <class T, class Way> class Differential {
public:
  using Data = Arrays<T, Way>;

  template <class Call> void check(const char *name, Call call) const {
    for (const std::size_t size : {0, 1, 2, 3, 33, 1000, 5003, 20011}) {
      Data wanted(size);
      Data found(size);
      EXPECT_EQ(call(found, std::execution::par), call(wanted)) << name << " of " << size;
      EXPECT_TRUE(same(found.first, wanted.first)) << name;
      EXPECT_TRUE(same(found.second, wanted.second)) << name;
      EXPECT_TRUE(same(found.third, wanted.third)) << name;
    }
  }
};

// In the expression, `d` is the data and `p...` the policy, if there is one.
#define CHECK(...)                                                                                 \
  Differential<T, Way>().check(#__VA_ARGS__,                                                       \
                               [=](Arrays<T, Way> &d, auto... p) { return __VA_ARGS__; })

inline constexpr auto isEven = [](const auto &each) { return keyOf(each) % 2 == 0; };
inline constexpr auto isRare = [](const auto &each) { return keyOf(each) == 55; };
inline constexpr auto isAlike = [](const auto &x, const auto &y) {
  return keyOf(x) / 8 == keyOf(y) / 8;
};
inline constexpr auto byKeyDown = [](const auto &x, const auto &y) { return keyOf(y) < keyOf(x); };
inline constexpr auto twice = [](const auto &each) { return each + each; };
inline constexpr auto toKey = [](const auto &each) -> long { return keyOf(each); };

template <class T, class Way> void checkLoops() {
  const T one = elementOf<T>(1), other = elementOf<T>(50);
  const auto grow = [other](T &each) { each = each + other; };
  CHECK(std::for_each(p..., d.a, d.aEnd, grow), 0);
  CHECK(std::for_each_n(p..., d.a, d.n / 2, grow) - d.a);
  CHECK(std::for_each_n(p..., d.a, 0, grow) - d.a);
  CHECK(std::transform(p..., d.a, d.aEnd, d.out, twice) - d.out);
  CHECK(std::transform(p..., d.a, d.aEnd, d.a, twice) - d.a);
  CHECK(std::transform(p..., d.a, d.aEnd, d.b, d.b, std::plus<>()) - d.b);
  CHECK(std::transform(p..., d.a, d.aEnd, d.a, d.a, std::plus<>()) - d.a);
  CHECK(std::copy(p..., d.a, d.aEnd, d.out + d.n / 2) - d.out);
  CHECK(std::copy(p..., d.a, d.middle, d.middle) - d.a);
  CHECK(std::copy_n(p..., d.a, d.n, d.out) - d.out);
  CHECK(std::copy_n(p..., d.a, -1, d.out) - d.out);
  CHECK(std::move(p..., d.a, d.aEnd, d.out) - d.out);
  CHECK(std::swap_ranges(p..., d.a, d.aEnd, d.b) - d.b);
  CHECK(std::fill(p..., d.a, d.middle, one), 0);
  CHECK(std::fill_n(p..., d.middle, d.n / 2, one) - d.a);
  CHECK(std::generate(p..., d.a, d.aEnd, [one] { return one; }), 0);
  CHECK(std::generate_n(p..., d.a, d.n / 2, [one] { return one; }) - d.a);
  CHECK(std::replace(p..., d.a, d.aEnd, one, other), 0);
  CHECK(std::replace_if(p..., d.a, d.aEnd, isEven, other), 0);
  CHECK(std::replace_copy(p..., d.a, d.aEnd, d.out, one, other) - d.out);
  CHECK(std::replace_copy_if(p..., d.a, d.aEnd, d.out, isEven, other) - d.out);
  CHECK(std::reverse(p..., d.a, d.aEnd), 0);
  CHECK(std::reverse_copy(p..., d.a, d.aEnd, d.out) - d.out);
  CHECK(std::rotate_copy(p..., d.a, d.middle, d.aEnd, d.out) - d.out);
  CHECK(std::adjacent_difference(p..., d.a, d.aEnd, d.out, std::plus<>()) - d.out);
  if constexpr (!std::is_same_v<T, std::string>)
    CHECK(std::adjacent_difference(p..., d.a, d.aEnd, d.out) - d.out);
}

template <class T, class Way> void checkLifetimes() {
  const T one = elementOf<T>(1);
  CHECK(std::destroy(p..., d.b, d.bEnd), std::uninitialized_copy(p..., d.a, d.aEnd, d.b) - d.b);
  CHECK(std::destroy_n(p..., d.b, d.n), std::uninitialized_copy_n(p..., d.a, d.n, d.b) - d.b);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_move(p..., d.a, d.aEnd, d.b) - d.b);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_move_n(p..., d.a, d.n, d.b), 0);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_fill(p..., d.b, d.bEnd, one), 0);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_fill_n(p..., d.b, d.n, one) - d.b);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_value_construct(p..., d.b, d.bEnd), 0);
  CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_value_construct_n(p..., d.b, d.n) - d.b);
  if constexpr (std::is_class_v<T>) {
    CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_default_construct(p..., d.b, d.bEnd), 0);
    CHECK(std::destroy(d.b, d.bEnd), std::uninitialized_default_construct_n(p..., d.b, d.n) - d.b);
  }
}

template <class T, class Way> void checkFolds() {
  const T one = elementOf<T>(1);
  const auto product = [](const T &x, const T &y) -> long { return keyOf(x) * keyOf(y); };
  const auto offsets = [](auto pair, auto first, auto second) {
    return std::pair(pair.first - first, pair.second - second);
  };
  if constexpr (!std::is_same_v<T, std::string>) {
    CHECK(std::reduce(p..., d.a, d.aEnd));
    CHECK(std::reduce(p..., d.a, d.aEnd, one));
    CHECK(std::reduce(p..., d.a, d.aEnd, one, std::plus<T>()));
  }
  if constexpr (std::is_arithmetic_v<T>)
    CHECK(std::transform_reduce(p..., d.a, d.aEnd, d.b, 0.5));
  CHECK(std::transform_reduce(p..., d.a, d.aEnd, 7L, std::plus<>(), toKey));
  CHECK(std::transform_reduce(p..., d.a, d.aEnd, d.b, 7L, std::bit_xor<>(), product));
  CHECK(std::count(p..., d.a, d.aEnd, one));
  CHECK(std::count_if(p..., d.a, d.aEnd, isEven));
  CHECK(std::find(p..., d.a, d.aEnd, one) - d.a);
  CHECK(std::find_if(p..., d.a, d.aEnd, isRare) - d.a);
  CHECK(std::find_if(p..., d.out, d.out + d.n, isRare) - d.out);
  CHECK(std::find_if_not(p..., d.a, d.aEnd, isEven) - d.a);
  CHECK(std::pair(std::any_of(p..., d.a, d.aEnd, isRare),
                  std::any_of(p..., d.out, d.out + d.n, isRare)));
  CHECK(std::pair(std::all_of(p..., d.a, d.aEnd, isEven),
                  std::all_of(p..., d.out, d.out + d.n, isEven)));
  CHECK(std::none_of(p..., d.a, d.aEnd, isRare));
  CHECK(offsets(std::mismatch(p..., d.a, d.aEnd, d.b), d.a, d.b));
  CHECK(offsets(std::mismatch(p..., d.a, d.aEnd, d.b, isAlike), d.a, d.b));
  CHECK(offsets(std::mismatch(p..., d.a, d.aEnd, d.b, d.b + d.n / 2), d.a, d.b));
  CHECK(offsets(std::mismatch(p..., d.a, d.middle, d.b, d.bEnd, isAlike), d.a, d.b));
  CHECK(std::pair(std::equal(p..., d.a, d.aEnd, d.b), std::equal(p..., d.a, d.middle, d.b)));
  CHECK(std::equal(p..., d.a, d.aEnd, d.b, isAlike));
  CHECK(std::equal(p..., d.a, d.middle, d.b, d.b + d.n / 2));
  CHECK(std::equal(p..., d.a, d.aEnd, d.a, d.aEnd, isAlike));
  CHECK(std::pair(std::lexicographical_compare(p..., d.a, d.aEnd, d.b, d.bEnd),
                  std::lexicographical_compare(p..., d.a, d.middle, d.b, d.bEnd)));
  CHECK(std::lexicographical_compare(p..., d.a, d.aEnd, d.b, d.bEnd, byKeyDown));
  CHECK(std::adjacent_find(p..., d.a, d.aEnd) - d.a);
  CHECK(std::adjacent_find(p..., d.a, d.aEnd, isAlike) - d.a);
  CHECK(std::sort(d.a, d.middle), std::is_sorted_until(p..., d.a, d.aEnd) - d.a);
  CHECK(std::is_sorted_until(p..., d.a, d.aEnd, byKeyDown) - d.a);
  CHECK(std::sort(d.a, d.aEnd),
        std::pair(std::is_sorted(p..., d.a, d.aEnd), std::is_sorted(p..., d.a, d.aEnd, byKeyDown)));
  CHECK(std::make_heap(d.a, d.middle), std::is_heap_until(p..., d.a, d.aEnd) - d.a);
  CHECK(std::is_heap_until(p..., d.a, d.aEnd, byKeyDown) - d.a);
  CHECK(std::make_heap(d.a, d.aEnd),
        std::pair(std::is_heap(p..., d.a, d.aEnd), std::is_heap(p..., d.a, d.aEnd, byKeyDown)));
  CHECK(std::partition(d.a, d.aEnd, isEven),
        std::pair(std::is_partitioned(p..., d.a, d.aEnd, isEven),
                  std::is_partitioned(p..., d.b, d.bEnd, isEven)));
  CHECK(std::find_first_of(p..., d.a, d.aEnd, d.bEnd - d.n / 500, d.bEnd) - d.a);
  CHECK(std::find_first_of(p..., d.a, d.aEnd, d.bEnd - d.n / 500, d.bEnd, isAlike) - d.a);
  CHECK(std::search(p..., d.a, d.aEnd, d.middle, d.middle + d.n / 500) - d.a);
  CHECK(std::search(p..., d.a, d.middle, d.b, d.bEnd, isAlike) - d.a);
  CHECK(std::find_end(p..., d.a, d.aEnd, d.middle, d.middle + d.n / 500) - d.a);
  CHECK(std::find_end(p..., d.a, d.aEnd, d.b, d.b + d.n / 500, isAlike) - d.a);
  CHECK(std::min_element(p..., d.a, d.aEnd) - d.a);
  CHECK(std::min_element(p..., d.a, d.aEnd, byKeyDown) - d.a);
  CHECK(std::max_element(p..., d.a, d.aEnd) - d.a);
  CHECK(std::max_element(p..., d.a, d.aEnd, byKeyDown) - d.a);
  CHECK(offsets(std::minmax_element(p..., d.a, d.aEnd), d.a, d.a));
  CHECK(offsets(std::minmax_element(p..., d.a, d.aEnd, byKeyDown), d.a, d.a));
}

template <class T, class Way> void checkScans() {
  const T one = elementOf<T>(1);
  // It keeps the order of its arguments apart.
  const auto lastEven = [](const T &x, const T &y) { return isEven(y) ? y : x; };
  if constexpr (!std::is_same_v<T, std::string>) {
    CHECK(std::inclusive_scan(p..., d.a, d.aEnd, d.out) - d.out);
    CHECK(std::inclusive_scan(p..., d.a, d.aEnd, d.a) - d.a);
    CHECK(std::exclusive_scan(p..., d.a, d.aEnd, d.a, one) - d.a);
  }
  // libstdc++ 16's serial `inclusive_scan` would move from its input.
  CHECK((sizeof...(p) == 0 ? std::partial_sum(d.a, d.aEnd, d.out, lastEven)
                           : std::inclusive_scan(p..., d.a, d.aEnd, d.out, lastEven)) -
        d.out);
  CHECK(std::inclusive_scan(p..., d.a, d.aEnd, d.out, lastEven, one) - d.out);
  CHECK(std::exclusive_scan(p..., d.a, d.aEnd, d.out, one, lastEven) - d.out);
  CHECK(std::transform_inclusive_scan(p..., d.a, d.aEnd, d.out, lastEven, twice) - d.out);
  CHECK(std::transform_inclusive_scan(p..., d.a, d.aEnd, d.out, lastEven, twice, one) - d.out);
  CHECK(std::transform_exclusive_scan(p..., d.a, d.aEnd, d.out, one, lastEven, twice) - d.out);
}

template <class T, class Way> void checkSelections() {
  const T one = elementOf<T>(1);
  // What lies behind the new end has no specified value.
  const auto cut = [](auto end, const auto &d) { return std::fill(end, d.aEnd, T()), end - d.a; };
  CHECK(std::copy_if(p..., d.a, d.aEnd, d.out, isEven) - d.out);
  CHECK(std::remove_copy(p..., d.a, d.aEnd, d.out, one) - d.out);
  CHECK(std::remove_copy_if(p..., d.a, d.aEnd, d.out, isEven) - d.out);
  CHECK(std::unique_copy(p..., d.a, d.aEnd, d.out) - d.out);
  CHECK(std::unique_copy(p..., d.a, d.aEnd, d.out, isAlike) - d.out);
  CHECK(std::partition_copy(p..., d.a, d.aEnd, d.out, d.b, isEven).first - d.out);
  CHECK(std::partition_copy(p..., d.a, d.aEnd, d.out, d.out + d.n, isEven).second - d.out);
  CHECK(cut(std::remove(p..., d.a, d.aEnd, one), d));
  CHECK(cut(std::remove_if(p..., d.a, d.aEnd, isEven), d));
  CHECK(cut(std::unique(p..., d.a, d.aEnd), d));
  CHECK(cut(std::unique(p..., d.a, d.aEnd, isAlike), d));
  CHECK(std::stable_partition(p..., d.a, d.aEnd, isEven) - d.a);
  CHECK(std::rotate(p..., d.a, d.middle, d.aEnd) - d.a);
}

template <class T, class Way> void checkSorts() {
  // It leaves only what the standard specifies: which keys lie on either side of `end`.
  const auto settle = [](auto end, const auto &d) {
    const auto canonical = [](const T &each) { return elementOf<T>(keyOf(each) + 40); };
    if constexpr (std::is_same_v<T, Tagged>)
      std::transform(d.a, d.aEnd, d.a, canonical);
    std::sort(end, d.aEnd);
    return end - d.a;
  };
  const auto sortedFront = [settle](auto end, const auto &d) {
    return std::sort(d.a, end), settle(end, d);
  };
  const auto halves = [](const auto &d, auto less) {
    std::stable_sort(d.a, d.middle, less);
    std::stable_sort(d.middle, d.aEnd, less);
  };
  CHECK(sortedFront(std::partition(p..., d.a, d.aEnd, isEven), d));
  CHECK(std::sort(p..., d.a, d.aEnd), settle(d.aEnd, d));
  CHECK(std::stable_sort(p..., d.a, d.aEnd), 0);
  CHECK(std::stable_sort(p..., d.a, d.aEnd, byKeyDown), 0);
  CHECK(std::partial_sort(p..., d.a, d.middle, d.aEnd), settle(d.middle, d));
  CHECK(std::nth_element(p..., d.a, d.middle, d.aEnd), sortedFront(d.middle, d));
  CHECK(std::partial_sort_copy(p..., d.b, d.bEnd, d.a, d.middle) - d.a + settle(d.middle, d));
  if constexpr (!std::is_same_v<T, Tagged>) {
    const std::greater<> down;
    CHECK(std::sort(p..., d.a, d.aEnd, down), 0);
    CHECK(std::partial_sort(p..., d.a, d.middle, d.aEnd, down), settle(d.middle, d));
    CHECK(std::nth_element(p..., d.a, d.middle, d.aEnd, down), sortedFront(d.middle, d));
    CHECK(std::partial_sort_copy(p..., d.a, d.aEnd, d.out, d.out + 2 * d.n, down) - d.out);
  }
  CHECK(halves(d, std::less<>()), std::merge(p..., d.a, d.middle, d.middle, d.aEnd, d.out) - d.out);
  CHECK(halves(d, byKeyDown),
        std::merge(p..., d.middle, d.aEnd, d.a, d.middle, d.out, byKeyDown) - d.out);
  CHECK(halves(d, std::less<>()), std::inplace_merge(p..., d.a, d.middle, d.aEnd), 0);
  CHECK(halves(d, byKeyDown), std::inplace_merge(p..., d.a, d.middle, d.aEnd, byKeyDown), 0);
}

/// These have no kernels.
template <class T, class Way> void checkSets() {
  const T one = elementOf<T>(1);
  const auto sorted = [](const auto &d) { std::sort(d.a, d.aEnd), std::sort(d.b, d.bEnd); };
  const std::less<> less;
  CHECK(std::search_n(p..., d.a, d.aEnd, 2, one) -
        std::search_n(p..., d.a, d.aEnd, 2, one, isAlike));
  CHECK(sorted(d), std::pair(std::includes(p..., d.a, d.aEnd, d.b, d.bEnd),
                             std::includes(p..., d.a, d.aEnd, d.a, d.middle, less)));
  CHECK(sorted(d), std::set_union(p..., d.a, d.aEnd, d.b, d.bEnd, d.out) - d.out);
  CHECK(sorted(d), std::set_intersection(p..., d.a, d.aEnd, d.b, d.bEnd, d.out, less) - d.out);
  CHECK(sorted(d), std::set_difference(p..., d.a, d.aEnd, d.b, d.bEnd, d.out) - d.out);
  CHECK(sorted(d),
        std::set_symmetric_difference(p..., d.a, d.aEnd, d.b, d.bEnd, d.out, less) - d.out);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define TEST_ALL_ALGORITHMS(suite, T, Way)                                                         \
  TEST(suite, Loops) { checkLoops<T, Way>(); }                                                     \
  TEST(suite, Lifetimes) { checkLifetimes<T, Way>(); }                                             \
  TEST(suite, Folds) { checkFolds<T, Way>(); }                                                     \
  TEST(suite, Scans) { checkScans<T, Way>(); }                                                     \
  TEST(suite, Selections) { checkSelections<T, Way>(); }                                           \
  TEST(suite, Sorts) { checkSorts<T, Way>(); }
// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(performance-*)
