// libstdc++ 12's `stable_sort` calls a function that it has deprecated.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#include "testsuite/support/seeded.h"

#include <bit>
#include <cmath>
#include <span>

namespace {

using Words = std::vector<std::uint32_t>;

/// The positions of the keys, in the order of a stable sort.
template <class Key, class Less> Words stableOrder(const std::vector<Key> &keys, Less less) {
  Words order = counting<std::uint32_t>(keys.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return less(keys[a], keys[b]); });
  return order;
}

template <class T> std::vector<T> gathered(const std::vector<T> &values, const Words &order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const std::uint32_t position : order)
    result.push_back(values[position]);
  return result;
}

template <class Key, class Less = std::less<>>
testing::AssertionResult sorts(std::vector<Key> keys, Less less = {}) {
  std::vector<Key> wanted = keys;
  std::stable_sort(wanted.begin(), wanted.end(), less);
  gpuc::sort(keys, less);
  return same(keys, wanted);
}

template <class Key, class Less = std::less<>>
testing::AssertionResult sortsStably(std::vector<Key> keys, Less less = {}) {
  const Words order = stableOrder(keys, less);
  const std::vector<Key> wanted = gathered(keys, order);
  Words values = counting<std::uint32_t>(keys.size());
  gpuc::sort_by_key(keys, values, less);
  return values == order ? same(keys, wanted) : same(values, order);
}

/// Keys that differ only in the bits of `mask`.
Words masked(std::size_t count, std::uint32_t mask) {
  return seeded(count,
                [=](std::uint64_t bits) { return static_cast<std::uint32_t>(bits) | ~mask; });
}

TEST(Sort, EqualsTheStandardLibrarys) {
  for (const std::size_t n : seededSizes(130'000))
    ASSERT_TRUE(sorts(seeded<std::uint32_t>(n)));
}

TEST(Sort, KeepsEqualKeysInOrderWhicheverBytesDiffer) {
  std::size_t turn = 0;
  for (const std::size_t n : seededSizes(70'000))
    ASSERT_TRUE(sortsStably(
        masked(n, std::array{0x83010307U, 0U, 0xff00U, 0x0f0000ffU, 0x070707U}[turn++ % 5])));
}

TEST(Sort, TakesSignedKeysOfOtherWidths) {
  for (const std::size_t n : {2, 1000, 50'001}) {
    EXPECT_TRUE(sorts(seeded<std::int8_t>(n), std::greater<>()));
    EXPECT_TRUE(sorts(seeded<std::int64_t>(n)));
  }
}

template <class T, class Bits, class Less> void sortSpecialValues(Less less) {
  using limits = std::numeric_limits<T>;
  auto keys = seeded(20'000, [](std::uint64_t bits) {
    const std::array special{T(0), limits::infinity(), limits::quiet_NaN(), limits::denorm_min()};
    const T rare = special[bits >> 8 & 3];
    return bits % 4 != 0      ? std::bit_cast<T>(static_cast<Bits>(bits))
           : (bits & 16) != 0 ? -rare
                              : rare;
  });
  const auto wanted = gathered(keys, stableOrder(keys, [&](T a, T b) {
                                 return std::isnan(b) ? !std::isnan(a) : less(a, b);
                               }));
  gpuc::sort(keys, less);
  for (std::size_t i = 0; i < keys.size(); ++i)
    ASSERT_EQ(std::bit_cast<Bits>(keys[i]), std::bit_cast<Bits>(wanted[i])) << i;
}

TEST(Sort, PutsNansLastAndTakesZerosAsEqual) {
  sortSpecialValues<float, std::uint32_t>(std::less<>());
  sortSpecialValues<double, std::uint64_t>(std::greater<double>());
}

struct ByRemainder {
  std::uint32_t divisor;
  bool operator()(std::uint32_t a, std::uint32_t b) const { return a % divisor < b % divisor; }
};

TEST(Sort, TakesAComparison) {
  for (const std::size_t n : seededSizes(40'000))
    ASSERT_TRUE(sortsStably(seeded<std::uint32_t>(n), ByRemainder{1000}));
  // The CPU takes longer chunks from here on.
  Words descending = counting<std::uint32_t>((1 << 20) + 5);
  std::reverse(descending.begin(), descending.end());
  EXPECT_TRUE(sortsStably(descending, ByRemainder{1'000'000}));
}

TEST(Sort, TakesLargeKeysByTheirOwnOrder) {
  for (const std::size_t n : {2, 300, 9001})
    EXPECT_TRUE(sortsStably(seeded(n, [](std::uint64_t bits) {
      return std::array<std::uint64_t, 6>{bits % 3, 0, 0, 0, 0, bits % 101};
    })));
}

TEST(Sort, MovesLargeValuesWithAColumnOfKeys) {
  const std::size_t n = 12'000;
  Words cells = masked(2 * n, 0xfff), wanted = cells, column(n);
  auto values =
      seeded(n, [](std::uint64_t bits) { return std::array{Affine(bits), Affine(~bits)}; });
  for (std::size_t i = 0; i < n; ++i)
    column[i] = cells[2 * i + 1];
  const Words order = stableOrder(column, std::less<>());
  for (std::size_t i = 0; i < n; ++i)
    wanted[2 * i + 1] = column[order[i]];
  const auto moved = gathered(values, order);
  gpuc::sort_by_key(gpuc::view(cells, n, 2).subview(gpuc::all, 1), values);
  EXPECT_TRUE(same(cells, wanted));
  EXPECT_TRUE(same(values, moved));
}

/// Orders positions by what a table has there, and says yes to anything if that is 0.
struct ByEntry {
  const Words &table;
  bool operator()(std::uint32_t a, std::uint32_t b) const {
    return table[a] == 0 || table[a] < table[b];
  }
};

TEST(Sort, StaysInBoundsWhateverItsComparisonDoes) {
  Words weights = masked(30'000, 0x3ff), cells = counting<std::uint32_t>(weights.size());
  gpuc::sort(cells, ByEntry{weights});
  EXPECT_TRUE(same(cells, stableOrder(weights, std::less<>())));

  for (std::size_t i = 0; i < weights.size(); i += 3)
    weights[i] = 0;
  gpuc::sort(cells, ByEntry{weights});
  EXPECT_LT(std::ranges::max(cells), weights.size());

  cells[777] = 30'001;
  EXPECT_TRUE(failsWith({"table", "30001"}, [&] { gpuc::sort(cells, ByEntry{weights}); }));
}

TEST(Sort, KeepsEveryElementWhateverItsComparisonDoes) {
  for (const std::size_t count : {3, 100, 5'000, 100'000}) {
    const Words all = counting<std::uint32_t>(count);
    const auto expectPermutation = [&](auto less) {
      Words cells = all;
      gpuc::sort(cells, less);
      std::ranges::sort(cells);
      EXPECT_TRUE(same(cells, all)) << count;
    };
    std::vector<double> weights(count);
    for (std::size_t i = 0; i < count; ++i)
      weights[i] = i % 50 == 1 ? NAN : static_cast<double>(i * 7919 % count);
    expectPermutation([&](std::uint32_t a, std::uint32_t b) { return weights[a] < weights[b]; });
    expectPermutation([](std::uint32_t a, std::uint32_t b) {
      return ((a * 0x9e3779b1U + b * 0x85ebca6bU) & 0x10000U) != 0;
    });
  }
}

TEST(Sort, TakesSpansBuffersAndResidentData) {
  const Words original = seeded<std::uint32_t>(20'000);
  Words cells = original, wanted = original;
  std::sort(wanted.begin() + 1, wanted.end() - 2);
  {
    const gpuc::resident keep{cells};
    gpuc::sort(std::span(cells).subspan(1, cells.size() - 3));
  }
  EXPECT_TRUE(same(cells, wanted));

  gpuc::buffer<std::uint32_t> keys(original);
  gpuc::sort(keys);
  EXPECT_TRUE(std::ranges::is_sorted(keys.read()));
}

TEST(Sort, RefusesWrongSizesAndOverlap) {
  Words keys(10), values(9);
  EXPECT_TRUE(failsWith({"gpuc::sort_by_key", "10 keys", "9 values"},
                        [&] { gpuc::sort_by_key(keys, values); }));
  EXPECT_TRUE(failsWith({"overlap"}, [&] { gpuc::sort_by_key(keys, keys); }));
}

TEST(Sort, RefusesAComparisonThatReadsTheKeys) {
  Words cells = counting<std::uint32_t>(30'000);
  EXPECT_TRUE(failsWith({"race", "less.table"}, [&] { gpuc::sort(cells, ByEntry{cells}); }));
}

TEST(Sort, LeavesCallsWithIteratorsToTheStandardLibrary) {
  using gpuc::sort;
  Words keys{3, 1, 2};
  sort(keys.begin(), keys.end());
  EXPECT_EQ(keys, (Words{1, 2, 3}));
}

TEST(SlowSort, GoesBeyondTwoToThe31) {
  if (!onCard())
    GTEST_SKIP() << "it takes 35 GB on a GPU";
  const std::int64_t n = (std::int64_t{1} << 31) + 12'345;
  gpuc::buffer<std::uint32_t> keys(n, gpuc::uninitialized);
  // The factor is prime, so the keys are the numbers below n, each once.
  const auto shuffle = [&] {
    gpuc::parallel_for(n, [&](std::int64_t i) { keys[i] = i * 1'000'000'007 % n; });
  };
  const auto counts = [&](const gpuc::buffer<std::uint32_t> &data) {
    return gpuc::reduce(n, true, std::logical_and<>(),
                        [&](std::int64_t i) { return data[i] == i; });
  };
  shuffle();
  gpuc::sort(keys);
  EXPECT_TRUE(counts(keys));

  gpuc::buffer<std::uint32_t> values(n, gpuc::uninitialized);
  shuffle();
  gpuc::parallel_for(n, [&](std::int64_t i) { values[i] = keys[i]; });
  gpuc::sort_by_key(keys, values, ByRemainder{~0U});
  EXPECT_TRUE(counts(keys) && counts(values));
}

} // namespace
