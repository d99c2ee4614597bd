// Calls that stay on the host, between calls that leave their data on the device.
#include "testsuite/support/seeded.h"

#include <cmath>
#include <cstdarg>
#include <deque>
#include <execution>
#include <list>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <sstream>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace {

using std::execution::par;

constexpr int size = 100'000;
constexpr auto all = std::views::iota(0, size);

/// Each step has a kernel before and after `middle`, which must add 1 to each element.
template <class Middle> void checkBetweenKernels(Middle middle) {
  std::vector<double> x(size);
  for (int step = 0; step < 3; ++step) {
    std::for_each(par, all.begin(), all.end(), [&](int i) { x[i] += i; });
    middle(x);
    std::transform(par, x.begin(), x.end(), x.begin(), [](double each) { return each + 2; });
  }
  EXPECT_TRUE(holds(x, [](int i) { return 3 * (i + 3); }));
}

TEST(OnTheHost, Allocates) {
  checkBetweenKernels([](std::vector<double> &x) {
    std::for_each(par, x.begin(), x.end(),
                  [](double &each) { each = std::stod(std::to_string(each)) + 1; });
  });
}

TEST(OnTheHost, Locks) {
  std::mutex mutex;
  long count = 0;
  checkBetweenKernels([&](std::vector<double> &x) {
    std::for_each(par, x.begin(), x.end(), [&](double &each) {
      const std::scoped_lock lock(mutex);
      ++count, ++each;
    });
  });
  EXPECT_EQ(count, 3 * size);
}

TEST(OnTheHost, Spins) {
  std::atomic_flag isTaken;
  long count = 0;
  checkBetweenKernels([&](std::vector<double> &x) {
    std::for_each(par, x.begin(), x.end(), [&](double &each) {
      while (isTaken.test_and_set())
        continue;
      ++count, ++each;
      isTaken.clear();
    });
  });
  EXPECT_EQ(count, 3 * size);
}

TEST(OnTheHost, CatchesWhatALibraryThrows) {
  const std::map<int, int> few{{7, 1}};
  checkBetweenKernels([&](std::vector<double> &x) {
    std::for_each(par, all.begin(), all.end(), [&](int i) {
      try {
        x[i] += few.at(i % 1000 == 0 ? 0 : 7);
      } catch (const std::out_of_range &) {
        x[i] += 1;
      }
    });
  });
}

TEST(OnTheHost, WritesAFile) {
  std::FILE *file = std::tmpfile();
  checkBetweenKernels([&](std::vector<double> &x) {
    std::for_each_n(par, all.begin(), 100, [&](int part) {
      constexpr ssize_t bytes = size / 100 * sizeof(double);
      double *own = &x[part * size / 100];
      const bool isSent = pwrite(fileno(file), own, bytes, part * bytes) == bytes;
      std::fill_n(own, size / 100, 0);
      if (isSent && pread(fileno(file), own, bytes, part * bytes) == bytes)
        std::for_each_n(own, size / 100, [](double &each) { ++each; });
    });
  });
  std::fclose(file);
}

TEST(OnTheHost, NestsCalls) {
  checkBetweenKernels([](std::vector<double> &x) {
    std::for_each_n(par, all.begin(), 10, [&](int part) {
      std::for_each_n(par, x.begin() + part * size / 10, size / 10, [](double &each) { ++each; });
    });
  });
}

TEST(OnTheHost, CallsALibraryThroughAPointer) {
  checkBetweenKernels([](std::vector<double> &x) {
    double (*volatile const chosen)(double) = [](double each) {
      return each + (getpid() > 0 ? 1 : 0);
    };
    std::transform(par, x.begin(), x.end(), x.begin(), +chosen);
  });
}

TEST(OnTheHost, KeepsScratchInItsFunction) {
  checkBetweenKernels([](std::vector<double> &x) {
    std::for_each(par, x.begin(), x.end(),
                  [scratch = std::vector<double>(8)](double &each) mutable {
                    const auto at = static_cast<int>(each) % 8;
                    scratch[at] = each;
                    each = scratch[at] + 1;
                  });
  });
}

TEST(OnTheHost, UsesSeveralThreads) {
  if (std::thread::hardware_concurrency() < 2)
    GTEST_SKIP();
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::for_each_n(par, all.begin(), 64, [&](int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    const std::scoped_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
  });
  EXPECT_GT(threads.size(), 1U);
}

TEST(OnTheHost, KeepsTheOrderOfAnOperatorThatDoesNotCommute) {
  const std::vector<Affine> maps = seeded<Affine>(size);
  EXPECT_EQ(std::reduce(par, maps.begin(), maps.end(), Affine(1, 0), Compose()),
            std::accumulate(maps.begin(), maps.end(), Affine(1, 0), Compose()));
  const std::vector<std::string> words(999, "ab");
  EXPECT_EQ(std::reduce(par, words.begin(), words.end(), std::string(">")),
            std::accumulate(words.begin(), words.end(), std::string(">")));
}

TEST(OnTheHost, SumsFractionsIntoAnIntegerSerially) {
  const std::vector<double> x =
      seeded(size, [](std::uint64_t bits) { return static_cast<double>(bits % 9) - 4.5; });
  // NOLINTNEXTLINE(bugprone-fold-init-type): that mistake must keep its serial result.
  EXPECT_EQ(std::reduce(par, x.begin(), x.end(), 0), std::reduce(x.begin(), x.end(), 0));
}

TEST(OnTheHost, TakesOtherContainers) {
  std::list<int> list{3, 1, 2};
  std::deque<int> deque(size, 2);
  std::vector<int> copied;
  std::for_each(par, list.begin(), list.end(), [](int &each) { each *= 2; });
  std::for_each(par, deque.begin(), deque.end(), [](int &each) { each *= 2; });
  std::copy(par, list.begin(), list.end(), std::back_inserter(copied));
  EXPECT_EQ(copied, (std::vector{6, 2, 4}));
  EXPECT_EQ(std::reduce(par, deque.begin(), deque.end()), 4 * size);
}

TEST(OnTheHost, SortsBitsWithoutAWarning) {
  std::vector<bool> bits(size);
  for (int i = 0; i < size; i += 4)
    bits[i] = true;
  testing::internal::CaptureStderr();
  std::sort(par, bits.begin(), bits.end());
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(std::ranges::find(bits, true) - bits.begin(), size / 4 * 3);
  EXPECT_EQ(std::ranges::count(bits, true), size / 4);
}

TEST(OnTheHost, GivesEachOverloadItsOwnTypes) {
  struct Mean {
    Mean(double total = 0, int values = 0) : sum(total), count(values) {}
    double sum;
    int count;
  };
  struct Add {
    Mean operator()(Mean a, Mean b) const { return {a.sum + b.sum, a.count + b.count}; }
    Mean operator()(Mean a, double b) const { return {a.sum + b, a.count + 1}; }
    Mean operator()(double a, Mean b) const { return (*this)(b, a); }
    Mean operator()(double a, double b) const { return {a + b, 2}; }
  };
  const std::vector<double> x(size, 2);
  std::vector<Mean> means(size);
  EXPECT_EQ(std::reduce(par, x.begin(), x.end(), Mean(), Add()).count, size);
  std::inclusive_scan(par, x.begin(), x.end(), means.begin(), Add(), Mean());
  EXPECT_EQ(means.back().count, size);
}

TEST(OnTheHost, LeavesReadOnlyMemoryAlone) {
  constexpr std::size_t count = 1 << 18, bytes = count * sizeof(int);
  auto *x = static_cast<int *>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  x[1] = 4;
  ASSERT_EQ(mprotect(x, bytes, PROT_READ), 0);
  std::for_each(par, x, x + count, [](int &each) {
    if (each < 0)
      each = 0;
  });
  EXPECT_EQ(x[1], 4);
  munmap(x, bytes);
}

int sumOfTwo(int first, ...) {
  std::va_list rest;
  va_start(rest, first);
  const int second = va_arg(rest, int);
  va_end(rest);
  return first + second;
}

TEST(OnTheHost, CallsWithAVariableArgumentList) {
  std::vector<int> x(size, 1);
  std::for_each(par, x.begin(), x.end(), [](int &each) { each = sumOfTwo(each, 4); });
  EXPECT_EQ(x, std::vector<int>(size, 5));
}

TEST(OnTheHost, MovesWhatCannotBeCopied) {
  std::vector<std::unique_ptr<int>> owners;
  for (const int value : seeded<int>(size / 10))
    owners.push_back(std::make_unique<int>(value));
  const auto byValue = [](const auto &a, const auto &b) { return *a < *b; };
  owners.erase(std::remove_if(par, owners.begin(), owners.end(),
                              [](const auto &each) { return *each % 4 == 0; }),
               owners.end());
  std::sort(par, owners.begin(), owners.end(), byValue);
  std::vector<int> wanted = seeded<int>(size / 10);
  std::erase_if(wanted, [](int each) { return each % 4 == 0; });
  std::ranges::sort(wanted);
  EXPECT_TRUE(std::ranges::equal(owners, wanted, {}, [](const auto &each) { return *each; }));
}

TEST(OnTheHost, SortsPointers) {
  const std::vector<int> values = seeded<int>(size);
  std::vector<const int *> places(size);
  std::transform(par, values.begin(), values.end(), places.begin(),
                 [](const int &each) { return &each; });
  std::sort(par, places.begin(), places.end(), [](const int *a, const int *b) { return *a < *b; });
  EXPECT_TRUE(std::ranges::is_sorted(places, {}, [](const int *each) { return *each; }));
  std::ranges::sort(places);
  EXPECT_TRUE(holds(places, [&](int i) { return &values[i]; }));
}

TEST(OnTheHost, ComputesWithLongDoubles) {
  const std::vector<long double> x(size, 1 + 0x1p-40L);
  EXPECT_EQ(std::reduce(par, x.begin(), x.end()), size + size * 0x1p-40L);
}

TEST(OnTheHost, TakeMaximaAmongNansAsTheSerialLoopDoes) {
  // Large values follow NaNs, wherever a part of the range may start.
  std::vector<double> x(size);
  for (int i = 0; i < size; ++i)
    x[i] = i % 7 == 6 ? static_cast<double>(i) : NAN;
  const auto larger = [](double a, double b) { return std::max(a, b); };
  const auto isSame = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (const double first : {5.0, double{NAN}}) {
    x[0] = first;
    std::vector<double> found(size), expected(size);
    std::inclusive_scan(par, x.begin(), x.end(), found.begin(), larger);
    std::partial_sum(x.begin(), x.end(), expected.begin(), larger);
    EXPECT_TRUE(std::ranges::equal(found, expected, isSame));
    EXPECT_TRUE(isSame(std::reduce(par, x.begin(), x.end(), first, larger), expected.back()));
  }
}

TEST(OnTheHost, MergesUnsortedRangesAsTheSerialLoopDoes) {
  const auto isSame = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (const int half : {4, 5000}) {
    std::vector<double> x(2L * half), found(x.size()), expected(x.size());
    for (int i = 0; i < half; ++i) {
      x[i] = 2 * i;
      x[half + i] = 2 * i + 1;
    }
    x[half - 1] = x.back() = NAN;
    const auto middle = x.begin() + half;
    std::merge(x.begin(), middle, middle, x.end(), expected.begin());
    std::merge(par, x.begin(), middle, middle, x.end(), found.begin());
    EXPECT_TRUE(std::ranges::equal(found, expected, isSame));
    std::inplace_merge(par, x.begin(), middle, x.end());
    EXPECT_TRUE(std::ranges::equal(x, expected, isSame));
  }
}

TEST(OnTheHost, UniqueComparesNeighboursAtEveryLength) {
  for (const int count : {0, 1, 100, 5000}) {
    std::vector<double> x(count, 1.5);
    std::vector<int> whole(count);
    EXPECT_EQ(std::unique_copy(par, x.begin(), x.end(), whole.begin()) - whole.begin(),
              std::min(count, 1));
    for (int i = 0; i < count; ++i)
      x[i] = 0.25 * i + (i < 50 ? 0 : 10);
    x.erase(std::unique(par, x.begin(), x.end(), [](double a, double b) { return b - a < 1; }),
            x.end());
    std::vector<double> expected{0, 22.5};
    expected.resize(std::min(count, 2));
    EXPECT_EQ(x, expected);
  }
}

} // namespace
