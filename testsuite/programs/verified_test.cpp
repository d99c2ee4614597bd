// Writes that no formula describes: the launch verifies them, or a counter or a constant proves
// them.
#include "testsuite/support/checks.h"

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace {

using Ints = std::vector<int>;

Ints shuffled(int count) {
  Ints order(count);
  for (int i = 0; i < count; ++i)
    order[i] = static_cast<int>(i * std::int64_t{7919} % count);
  return order;
}

constexpr int scatterLine = __LINE__ + 2;
void scatter(const Ints &order, Ints &y) {
  gpuc::parallel_for(order.size(), [&](std::size_t i) { y[order[i]] = static_cast<int>(i); });
}

class Scatter : public testing::TestWithParam<int> {
protected:
  void settle() {
    for (int step = 0; step < 4; ++step)
      scatter(order, y);
  }

  int n = GetParam();
  Ints order = shuffled(n);
  Ints y = Ints(n, -1);
};

TEST_P(Scatter, APermutationRuns) {
  settle();
  EXPECT_TRUE(holds(order, [&](int i) { return y[order[i]] == i ? order[i] : -1; }));
}

TEST_P(Scatter, ADuplicateIsNamedBeforeAnythingChanges) {
  order[n - 1] = order[3];
  const std::string line = "verified_test.cpp:" + std::to_string(scatterLine);
  EXPECT_TRUE(failsWith(
      {"data race on 'y': item 3 writes element " + std::to_string(order[3]) + " of 'y' at",
       line + ", and item " + std::to_string(n - 1) + " writes it at", line + "; give"},
      [&] { scatter(order, y); }));
  EXPECT_EQ(y, Ints(n, -1));
}

TEST_P(Scatter, AChangeOnTheHostIsSeen) {
  for (const int changed : {1, n / 2, n - 1}) {
    settle();
    const int old = std::exchange(order[changed], 0);
    EXPECT_TRUE(failsWith({"data race"}, [&] { scatter(order, y); }));
    order[changed] = old;
  }
}

TEST_P(Scatter, AChangeByARepeatedKernelIsSeen) {
  const int last = order.back();
  const auto setLast = [&](int value) {
    gpuc::parallel_for(1, [&](int) { order[n - 1] = value; });
  };
  for (int step = 0; step < 4; ++step)
    setLast(last);
  for (int step = 0; step < 4; ++step) {
    settle();
    setLast(last);
  }
  settle();
  setLast(0);
  EXPECT_TRUE(failsWith({"data race"}, [&] { scatter(order, y); }));
}

TEST_P(Scatter, AnIndexOutsideIsOutOfBounds) {
  for (const int wrong : {n, -1, INT32_MAX}) {
    order[5] = wrong;
    EXPECT_TRUE(failsWith({"index " + std::to_string(wrong) + " is out of bounds of 'y'"},
                          [&] { scatter(order, y); }));
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, Scatter, testing::Values(10, 3000, 300'000));

TEST(Verified, SegmentsMustNotOverlap) {
  Ints start{0, 2, 2, 7, 10};
  Ints values(10, 1);
  const auto scale = [&] {
    gpuc::parallel_for(4, [&](int row) {
      for (int k = start[row]; k < start[row + 1]; ++k)
        values[k] *= row + 2;
    });
  };
  scale();
  EXPECT_EQ(values, (Ints{2, 2, 4, 4, 4, 4, 4, 5, 5, 5}));
  start[2] = 1;
  EXPECT_TRUE(failsWith({"item 0 writes element 1 of 'values'", "item 2 "}, scale));
}

TEST(Verified, HardArithmeticIsRun) {
  const auto fill = [](int n, int extra) {
    Ints packed(n * (n + 1) / 2 + extra);
    gpuc::parallel_for(n, [&](int i) {
      for (int j = 0; j <= i + extra; ++j)
        packed[i * (i + 1) / 2 + j] = i * (i + 1) / 2 + j;
    });
    return packed;
  };
  EXPECT_EQ(fill(100, 0), counting(5050, 0));
  EXPECT_TRUE(failsWith({"data race on 'packed'"}, [&] { fill(100, 1); }));
}

TEST(Verified, ABitReversalSwapsInPlace) {
  Ints x = counting(256, 0);
  const int bits = std::countr_zero(x.size());
  gpuc::parallel_for(256, [&](int i) {
    int reversed = 0;
    for (int b = 0; b < bits; ++b)
      reversed |= (i >> b & 1) << (bits - 1 - b);
    if (i < reversed)
      std::swap(x[i], x[reversed]);
  });
  EXPECT_EQ(x[1], 128);
  EXPECT_EQ(x[0b11010000], 0b00001011);
}

TEST(Verified, AFloatingPointValueInTheIndexCounts) {
  const std::vector<double> x{0.0, 1.0, 2.0, 3.0};
  Ints y(8);
  const auto place = [&](double scale) {
    gpuc::parallel_for(4, [&](int i) { y[static_cast<int>(x[i] * scale)] = i; });
  };
  for (int step = 0; step < 4; ++step)
    place(2.0);
  EXPECT_EQ(y[6], 3);
  EXPECT_TRUE(failsWith({"data race"}, [&] { place(0.5); }));
}

TEST(Verified, AConditionOnDataMayPickOneItem) {
  Ints keys = counting(100, 0);
  int found = -1;
  const auto search = [&] {
    gpuc::parallel_for(100, [&](int i) {
      if (keys[i] == 42)
        found = i;
    });
  };
  search();
  EXPECT_EQ(found, 42);
  keys[7] = 42;
  EXPECT_TRUE(failsWith({"item 7 writes 'found'", "item 42 writes it"}, search));
}

TEST(Verified, AnItemMayTestWhatItHasScattered) {
  const Ints order = shuffled(50);
  Ints y = counting(50, 0);
  const int clamped = gpuc::reduce(50, 0, std::plus<>{}, [&](int i) {
    y[order[i]] -= 10;
    if (y[order[i]] >= 0)
      return 0;
    y[order[i]] = 0;
    return 1;
  });
  EXPECT_EQ(clamped, 10);
  EXPECT_TRUE(holds(y, [](int i) { return std::max(0, i - 10); }));
}

TEST(Verified, AReadUnderAnotherNameIsNotMissed) {
  const Ints order = shuffled(50);
  Ints pool = counting(100, 0);
  const auto run = [&](int distance) {
    const int *x = pool.data();
    int *y = pool.data() + distance;
    gpuc::parallel_for(50, [&](int i) { y[order[i]] = x[i]; });
  };
  run(50);
  EXPECT_EQ(pool[50 + order[9]], 9);
  EXPECT_TRUE(failsWith({"data race on 'y'", "reads it as element 49 of 'x'"}, [&] { run(49); }));
}

TEST(Verified, AGatherFromTheSamePoolIsNoRaceUnlessItMeetsAWrite) {
  Ints order = shuffled(50);
  Ints pool = counting(100, 0);
  const int *x = pool.data();
  int *y = pool.data() + 50;
  const auto run = [&] { gpuc::parallel_for(50, [&](int i) { y[i] = x[order[i]]; }); };
  run();
  EXPECT_EQ(Ints(y, y + 50), order);
  order[3] = 60;
  EXPECT_TRUE(
      failsWith({"item 10 writes element 10 of 'y'", "item 3 reads it as element 60 of 'x'"}, run));
}

TEST(Verified, AScatterInPlaceMayUseTwoNames) {
  const Ints order = shuffled(50);
  Ints cells = counting(50, 0);
  int *y = cells.data();
  const int *x = y;
  gpuc::parallel_for(50, [&](int i) { y[order[i]] = 2 * x[order[i]]; });
  EXPECT_TRUE(holds(cells, [](int i) { return 2 * i; }));
}

TEST(Verified, IndexDataMustNotBeWrittenUnderAnotherName) {
  Ints cells = counting(20, 0);
  Ints y(20);
  const auto run = [&](const int *order, int *copy) {
    gpuc::parallel_for(20, [&](int i) {
      copy[i] = 0;
      y[order[i]] = i;
    });
  };
  EXPECT_TRUE(failsWith({"race on 'copy', which may overlap 'order'"},
                        [&] { run(cells.data(), cells.data()); }));
}

TEST(Verified, ConstantStoresMayMeetBesideOthers) {
  Ints order{1, 2, 3, 4};
  Ints y(5);
  const auto run = [&] {
    gpuc::parallel_for(4, [&](int i) {
      y[0] = 7;
      y[order[i]] = i;
    });
  };
  run();
  EXPECT_EQ(y, (Ints{7, 0, 1, 2, 3}));
  order[2] = 0;
  EXPECT_TRUE(failsWith({"item 2 writes element 0 of 'y'", "item 0 writes it"}, run));
}

TEST(Verified, AListThatIsVerifiedStillHasTheBoundsOfEachBuffer) {
  const Ints order = shuffled(50);
  Ints x = counting(60, 0);
  Ints y(50);
  const auto run = [&](int shift) {
    gpuc::parallel_for(50, [&](int i) { y[order[i]] = x[order[i] + shift]; });
  };
  for (int shift = 0; shift <= 10; ++shift) {
    run(shift);
    run(shift);
    EXPECT_EQ(y, counting(50, shift));
  }
  EXPECT_TRUE(failsWith({"index 60 is out of bounds of 'x'"}, [&] { run(11); }));
  x.resize(59);
  EXPECT_TRUE(failsWith({"index 59 is out of bounds of 'x'"}, [&] { run(10); }));
}

TEST(Verified, AGathersBoundsHoldOnlyWhileItsListIsUnchanged) {
  constexpr int n = 5000;
  Ints order = shuffled(n);
  const Ints source = counting(n, 0);
  Ints y(n);
  const int *x = source.data();
  const auto run = [&] { gpuc::parallel_for(n, [&](int i) { y[i] = x[order[i]]; }); };
  for (const bool onHost : {true, false}) {
    order[7] = 0;
    for (int step = 0; step < 5; ++step)
      run();
    EXPECT_EQ(y, order);
    if (onHost)
      order[7] = n;
    else
      gpuc::parallel_for(1, [&](int) { order[7] = n; });
    for (int step = 0; step < 3; ++step)
      EXPECT_TRUE(failsWith({"index 5000 is out of bounds of 'x'"}, run));
  }
}

TEST(Verified, ASearchThatOnlyAFailureEndsStillEnds) {
  const Ints keys{4, 5, 6};
  const Ints wanted{6, 9};
  Ints y(3);
  EXPECT_TRUE(failsWith({"fail"}, [&] {
    gpuc::parallel_for(2, [&](int i) {
      int slot = 0;
      while (keys[slot] != wanted[i]) {
        slot = (slot + 1) % 3;
        if (slot == wanted[i] % 3)
          gpuc::fail(1);
      }
      y[slot] = i;
    });
  }));
}

TEST(Proved, ASlotFromACounterIsTheItemsOwn) {
  const Ints x = counting(1000, 0);
  Ints pairs(200, -1);
  int count = 0;
  const auto append = [&](int every, int step) {
    gpuc::parallel_for(1000, [&](int i) {
      if (x[i] % every != 0)
        return;
      const int slot = gpuc::atomic_add(count, step);
      pairs[slot] = i;
      pairs[slot + 1] = i + 1;
    });
  };
  append(10, 2);
  EXPECT_EQ(count, 200);
  std::ranges::sort(pairs);
  EXPECT_TRUE(holds(pairs, [](int k) { return k / 2 * 10 + k % 2; }));
  count = 0;
  EXPECT_TRUE(failsWith({"out of bounds of 'pairs'"}, [&] { append(9, 2); }));
  EXPECT_TRUE(
      failsWith({"data race on 'pairs': its counter gives an item 1 slots, and the item uses 2"},
                [&] { append(10, 1); }));
}

TEST(Proved, ACounterMayFall) {
  Ints list(100, -1);
  std::atomic<int> left = 100;
  const auto prepend = [&](int count) {
    gpuc::parallel_for(count, [&](int i) { list[--left] = i; });
  };
  prepend(100);
  std::ranges::sort(list);
  EXPECT_TRUE(holds(list, [](int k) { return k; }));
  EXPECT_TRUE(failsWith({"index -1 is out of bounds of 'list'"}, [&] { prepend(1); }));
  left = 50;
  EXPECT_TRUE(failsWith({"cannot prove that items do not race on 'list'"}, [&] {
    gpuc::parallel_for(left.load(), [&](int i) { i % 2 == 0 ? list[--left] = i : ++left; });
  }));
}

TEST(Proved, ItemsMayAllStoreOneConstant) {
  const Ints x = counting(1000, 0);
  Ints seen(10);
  bool any = false;
  gpuc::parallel_for(1000, [&](int i) {
    seen[x[i] % 5 * 2] = 1;
    if (x[i] > 500)
      any = true;
  });
  EXPECT_TRUE(any);
  EXPECT_TRUE(holds(seen, [](int i) { return 1 - i % 2; }));
}

} // namespace
