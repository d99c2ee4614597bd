// Raw pointers, smart pointers and iterators cross as the allocations that they point into.
#include "testsuite/support/checks.h"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

namespace {

using Ints = std::vector<int>;

void number(int *y, int count) {
  gpuc::parallel_for(count, [=](int i) { y[i] = i + 1; });
}

int gather(const int *x, int index) {
  const Ints indices{index};
  return gpuc::reduce(1, 0, std::plus<>{}, [&](int i) { return x[indices[i]]; });
}

/// `cells` is all of an allocation of `count` integers.
void expectBounded(int *cells, int count) {
  SCOPED_TRACE(count);
  const std::string beyond = "index " + std::to_string(count) + " is out of bounds of ";
  const std::string size = "whose size is " + std::to_string(count);
  number(cells, count);
  EXPECT_TRUE(holds(std::span(cells, count), [](int i) { return i + 1; }));
  EXPECT_TRUE(failsWith({beyond + "'y'", size}, [&] { number(cells, count + 1); }));
  EXPECT_EQ(gather(cells, count - 1), count);
  EXPECT_TRUE(failsWith({beyond + "'x'", size}, [&] { gather(cells, count); }));
  EXPECT_TRUE(failsWith({"index -1 is out of bounds"}, [&] { gather(cells, -1); }));
  EXPECT_EQ(gather(cells + count - 1, 1 - count), 1);
  EXPECT_TRUE(failsWith({"index " + std::to_string(-count) + " is out of bounds"},
                        [&] { gather(cells + count - 1, -count); }));
}

constexpr std::array counts{1, 2, 5, 6, 7, 100, 1023, 1024, 1025, 65'535, 65'536, 5'000'001};

TEST(Allocations, EveryWayToTheHeapGivesExactBounds) {
  for (const int count : counts) {
    const std::size_t bytes = count * sizeof(int);
    void *aligned = nullptr;
    ASSERT_EQ(posix_memalign(&aligned, 64, bytes), 0);
    for (void *block :
         {std::malloc(bytes), std::calloc(count, sizeof(int)), aligned,
          std::realloc(std::malloc(40), bytes), reallocarray(nullptr, count, sizeof(int))}) {
      expectBounded(static_cast<int *>(block), count);
      std::free(block);
    }
    expectBounded(std::make_unique<int[]>(count).get(), count);
    expectBounded(Ints(count).data(), count);
    expectBounded(gpuc::buffer<int>(count).data(), count);
    aligned = ::operator new(bytes, std::align_val_t{64});
    expectBounded(static_cast<int *>(aligned), count);
    ::operator delete(aligned, std::align_val_t{64});
    aligned = ::operator new[](bytes, std::align_val_t{64}, std::nothrow);
    expectBounded(static_cast<int *>(aligned), count);
    ::operator delete[](aligned, std::align_val_t{64});
  }
}

TEST(Allocations, AMappingIsBoundedByWhatIsLeftOfIt) {
  constexpr std::size_t page = 4096;
  auto *cells = static_cast<int *>(
      mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  expectBounded(cells, 4096);
  ASSERT_EQ(munmap(cells + 1024, page), 0);
  expectBounded(cells, 1024);
  expectBounded(cells + 2048, 2048);
  munmap(cells, 4 * page);
}

TEST(Allocations, APlacedMappingJoinsItsNeighbours) {
  constexpr std::size_t page = 4096;
  constexpr int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
  auto *cells = static_cast<int *>(mmap(nullptr, 8 * page, PROT_NONE, flags, -1, 0)) + 1024;
  for (const int first : {0, 2048, 1024})
    ASSERT_EQ(mmap(cells + first, page, access, flags | MAP_FIXED, -1, 0), cells + first);
  expectBounded(cells, 3072);
  ASSERT_EQ(mmap(cells + 1024, page, access, flags | MAP_FIXED, -1, 0), cells + 1024);
  expectBounded(cells, 3072);
  munmap(cells - 1024, 8 * page);
}

TEST(Allocations, AnotherThreadMayResizeAMapping) {
  for (const int count : {3000, 100'000, 300'000}) {
    std::size_t bytes = count * sizeof(int);
    void *cells = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 3; ++round) {
      const auto filled = static_cast<int>(bytes / sizeof(int));
      number(static_cast<int *>(cells), filled);
      std::thread([&] { cells = mremap(cells, bytes, 3 * bytes, MREMAP_MAYMOVE); }).join();
      ASSERT_NE(cells, MAP_FAILED);
      bytes *= 3;
      EXPECT_TRUE(holds(std::span(static_cast<int *>(cells), 3 * filled),
                        [&](int i) { return i < filled ? i + 1 : 0; }));
    }
    munmap(cells, bytes);
  }
}

int globalCells[37];

TEST(Allocations, GlobalsAndLocalsHaveBoundsToo) {
  static int staticCells[9];
  int localCells[21];
  expectBounded(globalCells, 37);
  expectBounded(staticCells, 9);
  expectBounded(localCells, 21);
  EXPECT_EQ(gather(localCells + 21, -1), 21);
  static std::array<int, 16> first, second;
  for (int *end : {first.end(), second.end()})
    gpuc::parallel_for(16, [=](int i) { end[-1 - i] = i; });
  EXPECT_EQ(first[0] + second[1], 29);
}

TEST(Allocations, AnotherThreadMayHaveAllocated) {
  std::unique_ptr<int[]> cells;
  std::thread([&] { cells = std::make_unique<int[]>(77); }).join();
  expectBounded(cells.get(), 77);
}

TEST(Allocations, AUseAfterFreeIsAnError) {
  for (const int count : {200, 100'000}) {
    int *volatile cells = new int[count]{};
    number(cells, count);
    delete[] cells;
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): that is the test.
    EXPECT_TRUE(
        failsWith({"'y' points to memory that has been freed"}, [&] { number(cells, count); }));
  }
}

struct Owner {
  void fill() {
    gpuc::parallel_for(8, [this](int i) { cells[i] = i; });
  }
  int cells[200];
};

TEST(Allocations, AFreedThisIsAnErrorToo) {
  auto *volatile owner = new Owner;
  owner->fill();
  EXPECT_EQ(owner->cells[7], 7);
  delete owner;
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): that is the test.
  EXPECT_TRUE(failsWith({"'this' points to memory that has been freed"}, [&] { owner->fill(); }));
}

TEST(Allocations, AnotherThreadMayHaveFreed) {
  const auto before = std::make_unique<int[]>(200);
  int *volatile cells = new int[200]{};
  std::thread([&] { delete[] cells; }).join();
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): that is the test.
  EXPECT_TRUE(failsWith({"'y' points to memory that has been freed"}, [&] { number(cells, 200); }));
  expectBounded(before.get(), 200);
}

TEST(Allocations, ASizeThatOnlyTheHostHasUsedKeepsItsBounds) {
  constexpr int count = 300'000;
  for (int k = 0; k < 2000; ++k) {
    void *volatile scratch = std::malloc(count * sizeof(int));
    std::free(scratch);
  }
  for (int k = 0; k < 2; ++k)
    expectBounded(std::make_unique<int[]>(count).get(), count);
}

TEST(Allocations, WhatTheCLibraryAllocatesIsKnown) {
  void *volatile earlier = std::malloc(6);
  std::free(earlier);
  const std::unique_ptr<char, decltype(&std::free)> word(strdup("hello"), &std::free);
  const char *text = word.get();
  EXPECT_EQ(
      gpuc::reduce(1, 0, std::plus<>{}, [=](int) { return static_cast<int>(std::strlen(text)); }),
      5);
}

TEST(Allocations, MemoryOfUnknownExtentTakesAffineIndicesOnly) {
  constexpr long page = 4096;
  auto *cells =
      reinterpret_cast<int *>(syscall(SYS_mmap, nullptr, 1L << 30, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L)) +
      (1 << 20);
  syscall(SYS_munmap, cells + 1024, page);
  number(cells, 1000);
  EXPECT_TRUE(holds(std::span(cells, 1024), [](int i) { return i < 1000 ? i + 1 : 0; }));
  EXPECT_TRUE(failsWith({"data decides the index of 'x'", "gpuc::view(pointer, n)"},
                        [&] { gather(cells, 0); }));
  EXPECT_TRUE(failsWith({"where there is no memory"}, [&] { number(cells, 1025); }));
}

thread_local std::array<int, 3000> unknownCells;

TEST(Allocations, PointersIntoUnknownMemoryKeepTheirDistances) {
  int *first = unknownCells.data();
  int *middle = first + 2000;
  const int *last = first + 3000;
  gpuc::parallel_for(10, [=](int i) {
    first[i] = static_cast<int>(last - first);
    middle[i] = middle - 1 - i >= first ? static_cast<int>(middle - first) : -1;
  });
  EXPECT_EQ(first[9], 3000);
  EXPECT_EQ(middle[9], 2000);
}

TEST(Pointers, AnInteriorPointerReachesBothWays) {
  const Ints cells = counting(102, 0);
  Ints result(100);
  const int *u = cells.data() + 1;
  int *y = result.data();
  gpuc::parallel_for(100, [=](int i) { y[i] = u[i - 1] + u[i + 1]; });
  EXPECT_TRUE(holds(result, [](int i) { return 2 * i + 2; }));
  EXPECT_TRUE(failsWith({"index -2 is out of bounds of 'u'"},
                        [&] { gpuc::parallel_for(100, [=](int i) { y[i] = u[i - 2]; }); }));
}

TEST(Pointers, OneThatIsMovedBeforeItsBlockIsBoundedByThat) {
  Ints cells(60);
  int *y = reinterpret_cast<int *>(reinterpret_cast<std::uintptr_t>(cells.data()) - sizeof(int));
  const auto fill = [&](int last) {
    gpuc::parallel_for(gpuc::range{1, last + 1}, [=](int i) { y[i] = i; });
  };
  fill(60);
  EXPECT_EQ(cells, counting(60, 1));
  EXPECT_TRUE(failsWith({"index 61 is out of bounds"}, [&] { fill(61); }));
  EXPECT_EQ(gather(y, 60), 60);
  for (const int outside : {0, 61})
    EXPECT_TRUE(failsWith({"index " + std::to_string(outside) + " is out of bounds"},
                          [&] { gather(y, outside); }));
}

TEST(Pointers, AGlobalMayBeIndexedFromOne) {
  static int first[64], second[64], third[64];
  for (int *cells : {first, second, third}) {
    gpuc::parallel_for(gpuc::range{1, 65}, [y = cells - 1](int i) { y[i] = i; });
    EXPECT_TRUE(holds(std::span(cells, 64), [](int i) { return i + 1; }));
    EXPECT_TRUE(failsWith({"index 1 is out of bounds"}, [&] {
      gpuc::parallel_for(gpuc::range{1, 2}, [y = cells + 63](int i) { y[i] = i; });
    }));
  }
}

TEST(Pointers, AnyAddressIsFineUntilItIsFollowed) {
  struct Level {
    Level *coarse;
    int *cells;
    bool hasCoarse;
  };
  void *closed = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (void *address : {MAP_FAILED, reinterpret_cast<void *>(-17), closed}) {
    Ints cells(100);
    Level level{static_cast<Level *>(address), cells.data(), false};
    const auto launch = [&] {
      gpuc::parallel_for(
          100, [&](int i) { level.cells[i] = level.hasCoarse ? level.coarse->cells[i] : i; });
    };
    launch();
    EXPECT_EQ(cells[99], 99);
    level.hasCoarse = true;
    EXPECT_TRUE(failsWith({"level.coarse"}, launch));
  }
  EXPECT_TRUE(failsWith({"no memory"}, [&] { number(static_cast<int *>(closed), 8); }));
  munmap(closed, 4096);
}

TEST(Pointers, AtomicUpdatesBeforeAPointerAreKept) {
  constexpr int items = 1 << 16;
  Ints counts(8);
  for (const int start : {0, 4}) {
    int *bins = counts.data() + start;
    gpuc::parallel_for(items, [=](int i) { gpuc::atomic_add(bins[i % 8 - start], 1); });
  }
  EXPECT_EQ(counts, Ints(8, items / 4));
}

TEST(Pointers, APairDelimitsARange) {
  struct Point {
    int x, y;
  };
  const std::vector<Point> points(50, {1, 2});
  const Point *first = points.data();
  const Point *last = first + points.size();
  EXPECT_EQ(gpuc::reduce(1, 0L, std::plus<>{}, [=](int) { return first->y * (last - first); }),
            100);
  EXPECT_EQ(gpuc::reduce(2, 0, std::plus<>{},
                         [=](int) {
                           int sum = 0;
                           for (const Point *point = first; point != last; ++point)
                             sum += point->x + point->y;
                           return sum;
                         }),
            300);
}

TEST(Pointers, SlicesOfOnePoolRaceOnlyWhereTheyMeet) {
  Ints pool = counting(200, 0);
  const auto copy = [&](int distance) {
    const int *from = pool.data();
    int *to = pool.data() + distance;
    gpuc::parallel_for(100, [=](int i) { to[i] = 2 * from[i]; });
  };
  copy(100);
  copy(0);
  EXPECT_TRUE(holds(pool, [](int i) { return 2 * (i % 100); }));
  EXPECT_TRUE(failsWith({"data race on 'to', which overlaps 'from'"}, [&] { copy(99); }));
}

struct Options {
  int width = 10;
  double scale = 2;
};

TEST(Pointers, ANullPointerIsFineUntilItIsFollowed) {
  Ints y(20);
  const auto run = [&](const int *weights, const Options *options, bool tests) {
    gpuc::parallel_for(20, [&](int i) {
      y[i] = (weights || !tests ? weights[i] : 1) * (options || !tests ? options->width : 3);
    });
    return y.back();
  };
  const Ints weights = counting(20, 0);
  const Options options;
  EXPECT_EQ(run(nullptr, nullptr, true), 3);
  EXPECT_EQ(run(weights.data(), &options, true), 190);
  EXPECT_TRUE(
      failsWith({"'weights'", "the pointer is null"}, [&] { run(nullptr, &options, false); }));
  EXPECT_TRUE(failsWith({"'options' is null"}, [&] { run(weights.data(), nullptr, false); }));
}

TEST(Pointers, TheEndOfAnArrayOfStructsIsFineUntilItIsFollowed) {
  const std::vector<Options> all(2);
  const auto width = [](const Options *options, int items) {
    return gpuc::reduce(3, 0, std::plus<>{}, [=](int i) { return i < items ? options->width : 1; });
  };
  EXPECT_EQ(width(all.data() + 1, 3), 30);
  EXPECT_EQ(width(all.data() + 2, 0), 3);
  EXPECT_TRUE(failsWith({"'options' is null, or points to no live object"},
                        [&] { width(all.data() + 2, 1); }));
}

TEST(Pointers, AFixedPathIsFollowedByTheLaunch) {
  struct Mesh {
    std::shared_ptr<Options> options = std::make_shared<Options>();
    std::unique_ptr<double[]> u = std::make_unique<double[]>(50);
    Mesh *coarser = nullptr;
  };
  Mesh coarse;
  const auto fine = std::make_unique<Mesh>();
  fine->coarser = &coarse;
  gpuc::parallel_for(gpuc::grid{5, 10}, [&](int j, int i) {
    fine->coarser->u[j * fine->options->width + i] = fine->options->scale * (j * 10 + i);
  });
  EXPECT_TRUE(holds(std::span(coarse.u.get(), 50), [](int i) { return 2.0 * i; }));
}

TEST(Pointers, IteratorsAndUntypedPointersWork) {
  Ints cells(30);
  const auto middle = cells.begin() + 10;
  void *raw = cells.data();
  gpuc::parallel_for(20, [=](int i) { middle[i] = i; });
  gpuc::parallel_for(10, [=](int i) { static_cast<int *>(raw)[i] = i - 10; });
  EXPECT_EQ(cells, counting(30, -10));
}

TEST(Strings, AreReadWhetherShortOrLong) {
  for (const std::string text :
       {"", "upwind", "a text that is too long to be kept in the string itself"}) {
    const std::string_view view = text;
    EXPECT_EQ(gpuc::reduce(1, 0, std::plus<>{}, [&](int) { return text == "upwind" ? 1 : 0; }),
              text == "upwind");
    EXPECT_EQ(gpuc::reduce(text.size(), 0L, std::plus<>{},
                           [&](std::size_t i) { return text[i] == 'i' && view[i] == 'i' ? 1 : 0; }),
              std::ranges::count(text, 'i'));
    EXPECT_TRUE(failsWith({"out of bounds"}, [&] {
      return gpuc::reduce(text.size() + 2, 0, std::plus<>{},
                          [&](std::size_t i) { return int{text[i]}; });
    }));
  }
}

TEST(Bits, AreReadWithinTheirCount) {
  std::vector<bool> bits(100);
  bits[3] = bits[99] = true;
  const auto count = [&](int items) {
    return gpuc::reduce(items, 0, std::plus<>{}, [&](int i) { return bits[i] ? 1 : 0; });
  };
  EXPECT_EQ(count(100), 2);
  EXPECT_TRUE(failsWith({"index 100 is out of bounds", "whose size is 100"}, [&] { count(101); }));
}

} // namespace
