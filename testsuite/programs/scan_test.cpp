#include "testsuite/support/seeded.h"

#include <span>
#include <thread>

namespace {

using Words = std::vector<std::uint32_t>;

TEST(Scan, EqualsTheStandardLibrarys) {
  for (const std::size_t n : seededSizes(400'000)) {
    const Words in = seeded<std::uint32_t>(n);
    Words found(n), wanted(n);
    gpuc::inclusive_scan(in, found);
    std::inclusive_scan(in.begin(), in.end(), wanted.begin());
    ASSERT_TRUE(same(found, wanted));

    found = in;
    gpuc::exclusive_scan(found, found, 7);
    std::exclusive_scan(in.begin(), in.end(), wanted.begin(), 7U);
    ASSERT_TRUE(same(found, wanted));
  }
}

TEST(Scan, RefusesAnOperatorThatReadsTheOutput) {
  for (const std::size_t n : {100, 100'000}) {
    Words in(n, 1), out(n);
    EXPECT_TRUE(failsWith({"data race on", "must not use what its algorithm writes"}, [&] {
      gpuc::inclusive_scan(in, out,
                           [&](std::uint32_t a, std::uint32_t b) { return a + b + out[0]; });
    }));
  }
}

TEST(Scan, KeepsTheOrderOfItsOperands) {
  for (const std::size_t n : seededSizes(70'000)) {
    const auto in = seeded<Affine>(n);
    auto found = in, wanted = in;
    gpuc::exclusive_scan(in, found, Affine(3, 5), Compose());
    std::exclusive_scan(in.begin(), in.end(), wanted.begin(), Affine(3, 5), Compose());
    ASSERT_TRUE(same(found, wanted));
  }
}

/// An element is a map for each of `K`.
template <std::size_t... K>
void scanSeveralMaps(const std::vector<std::size_t> &sizes, std::index_sequence<K...>) {
  using Maps = std::array<Affine, sizeof...(K)>;
  const auto compose = [](const Maps &first, const Maps &then) {
    return Maps{Compose()(first[K], then[K])...};
  };
  for (const std::size_t n : sizes) {
    auto found = seeded(n, [](std::uint64_t bits) { return Maps{Affine(bits * (2 * K + 1))...}; });
    auto wanted = found;
    gpuc::inclusive_scan(found, found, compose);
    std::partial_sum(wanted.begin(), wanted.end(), wanted.begin(), compose);
    ASSERT_TRUE(same(found, wanted));
  }
}

// With elements this large a tile has 256, so these are the edges of the look-back's groups.
TEST(Scan, LooksBackOverManyGroupsOfTiles) {
  std::vector<std::size_t> sizes;
  for (const std::size_t tiles : {16, 17, 32, 33, 256, 272, 288, 600})
    sizes.insert(sizes.end(), {256 * tiles, 256 * tiles + 1});
  scanSeveralMaps(sizes, std::make_index_sequence<3>());
}

TEST(Scan, TakesElementsThatFitNoTile) {
  scanSeveralMaps({1, 31, 32, 33, 1056, 1057, 40'000}, std::make_index_sequence<9>());
}

TEST(Scan, AddsInTheOutputsType) {
  const std::vector<std::uint8_t> in(20'000, 200);
  std::vector<std::int64_t> out(in.size());
  gpuc::exclusive_scan(in, out);
  EXPECT_TRUE(holds(out, [](std::size_t i) { return 200 * i; }));
}

TEST(Scan, RepeatsFloatingPointSumsBitForBit) {
  const auto in = seeded(2'500'000, [](std::uint64_t bits) { return (bits >> 40) * 0x1p-24F; });
  std::vector<float> first(in.size()), again(in.size());
  gpuc::inclusive_scan(in, first);
  double exact = 0;
  for (std::size_t i = 0; i < in.size(); ++i) {
    exact += in[i];
    if (std::abs(first[i] - exact) > 1e-5 * exact)
      FAIL() << "element " << i << " is " << first[i] << ", and not " << exact;
  }
  for (int run = 0; run < 5; ++run) {
    gpuc::inclusive_scan(in, again);
    ASSERT_TRUE(same(again, first));
  }
}

TEST(Scan, TakesSpansViewsAndBuffers) {
  Words cells(30'000, 1);
  gpuc::buffer<std::uint32_t> sums(20'000, gpuc::uninitialized);
  gpuc::inclusive_scan(std::span(cells).first(20'000), sums);
  gpuc::inclusive_scan(sums, gpuc::view(cells.data() + 3, gpuc::range{-5, 19'995}));
  EXPECT_TRUE(
      holds(cells, [](std::size_t i) { return i < 3 || i >= 20'003 ? 1 : (i - 2) * (i - 1) / 2; }));
}

TEST(Scan, TakesColumnsOfOneMatrix) {
  Words cells(3 * 9000, 2);
  const gpuc::view matrix(cells, 9000, 3);
  gpuc::inclusive_scan(matrix.subview(gpuc::all, 2), matrix.subview(gpuc::all, 1));
  EXPECT_TRUE(holds(cells, [](std::size_t i) { return i % 3 == 1 ? 2 * (i / 3 + 1) : 2; }));
}

TEST(Scan, RefusesWrongSizesAndOverlap) {
  Words cells(10, 1), fewer(9);
  const std::span all(cells);
  EXPECT_TRUE(failsWith({"gpuc::inclusive_scan", "input has 10", "output has 9"},
                        [&] { gpuc::inclusive_scan(cells, fewer); }));
  EXPECT_TRUE(failsWith({"gpuc::exclusive_scan", "overlaps"},
                        [&] { gpuc::exclusive_scan(all.first(9), all.last(9)); }));
  EXPECT_TRUE(failsWith({"does not fit"}, [&] { gpuc::exclusive_scan(cells, cells, 1LL << 40); }));
  const gpuc::view one(cells, gpuc::strides{0}, 5), odd(cells, gpuc::strides{2}, 5);
  EXPECT_TRUE(failsWith({"stride 0"}, [&] { gpuc::inclusive_scan(odd, one); }));
  EXPECT_TRUE(holds(cells, [](std::size_t) { return 1; }));
}

TEST(Scan, EndsWhenItsOperatorFails) {
  const auto add = [](std::uint32_t a, std::uint32_t b) {
    if (a == 0 || b == 0)
      gpuc::fail(9);
    return a + b;
  };
  Words in(300'000, 1), out(in.size());
  in[9000] = 0;
  EXPECT_TRUE(failsWith({"gpuc::fail(9)"}, [&] { gpuc::inclusive_scan(in, out, add); }));
  // The operator is never given a value that is not made of elements.
  in[9000] = 1;
  gpuc::inclusive_scan(in, out, add);
  EXPECT_TRUE(holds(out, [](std::size_t i) { return i + 1; }));
}

struct Below {
  std::uint32_t limit;
  bool operator()(std::uint32_t value) const { return value < limit; }
};

TEST(CopyIf, EqualsTheStandardLibrarys) {
  std::size_t turn = 0;
  for (const std::size_t n : seededSizes(400'000)) {
    const Below keeps{std::array{1U << 31, 0U, ~0U, 1U << 24, 7U << 29}[turn++ % 5]};
    const Words in = seeded<std::uint32_t>(n);
    Words found(n, 3), wanted(n, 3);
    const auto end = std::copy_if(in.begin(), in.end(), wanted.begin(), keeps);
    ASSERT_EQ(gpuc::copy_if(in, found, keeps), static_cast<std::size_t>(end - wanted.begin()));
    ASSERT_TRUE(same(found, wanted));

    found = in;
    found.resize(gpuc::copy_if(found, found, keeps));
    ASSERT_TRUE(same(found, Words(wanted.begin(), end)));
  }
}

std::size_t countMultiples(int n, int of, int failing = -1) {
  std::vector<int> list(n);
  return gpuc::copy_if(n, list, [&](int i) {
    if (i == failing)
      gpuc::fail(1);
    return i % of == 0;
  });
}

TEST(CopyIf, StartsAfreshAfterAFailureAndAtAThreadsEnd) {
  EXPECT_EQ(countMultiples(300'000, 3), 100'000U);
  EXPECT_TRUE(failsWith({"gpuc::fail(1)"}, [] { countMultiples(300'000, 2, 200'000); }));
  EXPECT_EQ(countMultiples(300'000, 5), 60'000U);
  EXPECT_EQ(countMultiples(50'000, 2), 25'000U);

  static std::size_t atTheEnd = 0;
  struct Late {
    ~Late() noexcept(false) { atTheEnd = countMultiples(50'000, 10); }
  };
  std::thread([] {
    const thread_local Late late;
    EXPECT_EQ(countMultiples(50'000, 4), 12'500U);
  }).join();
  EXPECT_EQ(atTheEnd, 5'000U);
}

TEST(CopyIf, ListsIndices) {
  for (const std::size_t n : seededSizes(100'000)) {
    const auto x = seeded<std::int64_t>(n);
    std::vector<int> found(n), wanted;
    for (std::size_t i = 0; i < n; ++i)
      if (x[i] < 0)
        wanted.push_back(static_cast<int>(i) - 4);
    const gpuc::range space{-4, static_cast<int>(n) - 4};
    found.resize(gpuc::copy_if(space, found, [&](int i) { return x[i + 4] < 0; }));
    ASSERT_TRUE(same(found, wanted));
  }
}

TEST(CopyIf, TakesLargeElementsAndAsksOnceForEach) {
  using Record = std::array<std::uint64_t, 9>;
  const auto in =
      seeded(20'001, [](std::uint64_t bits) { return Record{bits, 0, 0, 0, 0, 0, 0, 0, ~bits}; });
  std::vector<Record> found(in.size()), wanted;
  std::copy_if(in.begin(), in.end(), std::back_inserter(wanted),
               [](const Record &each) { return each[8] % 3 == 0; });
  std::size_t calls = 0;
  found.resize(gpuc::copy_if(in, found, [&](const Record &each) {
    gpuc::atomic_add(calls, 1);
    return each[8] % 3 == 0;
  }));
  EXPECT_TRUE(same(found, wanted));
  EXPECT_EQ(calls, in.size());
}

TEST(CopyIf, NeedsRoomOnlyForWhatItKeeps) {
  const Words in = counting<std::uint32_t>(50'000);
  Words out(101, 7);
  const auto room = std::span(out).first(100);
  EXPECT_TRUE(failsWith({"gpuc::copy_if", "30000 elements", "only 100"},
                        [&] { gpuc::copy_if(in, room, Below{30'000}); }));
  EXPECT_EQ(gpuc::copy_if(in, room, Below{100}), 100U);
  EXPECT_TRUE(holds(out, [](std::size_t i) { return i < 100 ? i : 7; }));
  EXPECT_EQ(gpuc::copy_if(in, room.first(0), Below{0}), 0U);
  EXPECT_TRUE(failsWith({"overlaps"}, [&] { gpuc::copy_if(room.last(99), room, Below{1}); }));
  EXPECT_TRUE(failsWith({"must hold the range [-1, 5)"},
                        [&] { gpuc::copy_if(gpuc::range{-1, 5}, out, Below{1}); }));
}

TEST(SlowScan, GoesBeyondTwoToThe31) {
  if (!onCard())
    GTEST_SKIP() << "it takes 17 GB on a GPU";
  const std::int64_t n = (std::int64_t{1} << 31) + 12'345;
  gpuc::buffer<std::uint32_t> cells(n, gpuc::uninitialized), kept(n, gpuc::uninitialized);
  gpuc::parallel_for(n, [&](std::int64_t i) { cells[i] = 1; });
  gpuc::inclusive_scan(cells, cells);
  const auto countsFrom = [](const auto &data, std::int64_t size, std::int64_t first) {
    return gpuc::reduce(size, true, std::logical_and<>(),
                        [&](std::int64_t i) { return data[i] == first + i; });
  };
  EXPECT_TRUE(countsFrom(cells, n, 1));
  EXPECT_EQ(gpuc::copy_if(cells, kept, Below{n - 4}), static_cast<std::size_t>(n - 5));
  EXPECT_TRUE(countsFrom(kept, n - 5, 1));
}

} // namespace
