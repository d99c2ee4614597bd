// Safety rule 4. Each buffer is the middle of a larger array, whose ends must stay as they are.
#include "testsuite/support/checks.h"

#include <cmath>
#include <limits>
#include <span>

namespace {

using Ints = std::vector<int>;

int sumFrom(const int *cell, int count) { // NOLINT(misc-no-recursion)
  return count == 0 ? 0 : sumFrom(cell + 1, count / 2) * 2 + *cell + sumFrom(cell, count / 2) - 1;
}

struct Bounds : testing::Test {
  /// The failure has touched nothing outside, and the next launch works.
  void TearDown() override {
    EXPECT_TRUE(holds(std::span(memory).first(n), [](std::size_t) { return 7; }));
    EXPECT_TRUE(holds(std::span(memory).last(n), [](std::size_t) { return 7; }));
    EXPECT_EQ(gpuc::reduce(n, 0, std::plus<>{}, [&](int i) { return x[order[i] % 1]; }), n * x[0]);
  }

  int n = 100;
  Ints memory = Ints(3 * n, 7);
  std::span<int> y = std::span(memory).subspan(n, n);
  Ints x = counting(n, 1);
  Ints order = counting(n, 0);
};

TEST_F(Bounds, AnAffineIndexIsRefusedBeforeTheLaunch) {
  const std::string line = "bounds_test.cpp:" + std::to_string(__LINE__ + 2);
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->x', whose size is 100", "99", line},
                        [&] { gpuc::parallel_for(n, [&](int i) { y[i] = x[i + 1]; }); }));
  EXPECT_TRUE(failsWith({"index -1 is out of bounds of 'this->y'", "item 0 writes it"},
                        [&] { gpuc::parallel_for(n, [&](std::size_t i) { y[i - 1] = 0; }); }));
  EXPECT_EQ(memory, Ints(3 * n, 7));
}

TEST_F(Bounds, AnAccessThatNeverRunsIsNoError) {
  const auto shift = [&] {
    gpuc::parallel_for(n, [&](int i) {
      if (order[i] != n - 1)
        y[i] = x[i + 1];
    });
  };
  shift();
  EXPECT_TRUE(holds(y, [&](int i) { return i == n - 1 ? 7 : i + 2; }));
  order.back() = 0;
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->x'"}, shift));
}

TEST_F(Bounds, ALoopThatMissesItsEnd) {
  EXPECT_TRUE(failsWith({"cannot prove that no index is out of bounds of 'this->x'"}, [&] {
    gpuc::parallel_for(n, [&](int i) {
      for (std::size_t k = 0; k != x.size(); k += 3)
        y[i] += x[k];
    });
  }));
}

TEST_F(Bounds, ALoopWithoutAnEnd) {
  EXPECT_TRUE(failsWith({"a loop never ends", "The loop is at"}, [&] {
    gpuc::parallel_for(n, [&, last = std::size_t{0}](int i) {
      constexpr std::size_t lowest = 0;
      int sum = 0;
      for (std::size_t k = last; k >= lowest; --k)
        sum += x[k];
      y[i] = sum;
    });
  }));
}

TEST_F(Bounds, ANullPointer) {
  const auto fill = [&](bool tests) {
    gpuc::parallel_for(15, [&](int i) {
      int *row = i < 10 ? &y[10 * i] : nullptr;
      for (int k = 0; k < n / 10 && (row || !tests); ++k)
        row[k] = i;
    });
  };
  fill(true);
  EXPECT_EQ(y[99], 9);
  EXPECT_TRUE(failsWith({"null pointer"}, [&] { fill(false); }));
}

TEST_F(Bounds, AnArrayOfOneVector) {
  const std::array<Ints, 1> fields{x};
  EXPECT_TRUE(failsWith({"out of bounds of 'fields"}, [&] {
    gpuc::parallel_for(2, [&](int i) { y[i] = fields[order[i]][0]; });
  }));
}

TEST_F(Bounds, Gathers) {
  for (const int wrong : {100, -1, std::numeric_limits<int>::min()}) {
    order[41] = wrong;
    EXPECT_TRUE(failsWith({"index " + std::to_string(wrong) + " is out of bounds of 'this->x'"},
                          [&] { gpuc::parallel_for(n, [&](int i) { y[i] = x[order[i]]; }); }));
    EXPECT_TRUE(failsWith({"index " + std::to_string(wrong)}, [&] {
      std::ignore = gpuc::reduce(n, 0, std::plus<>{}, [&](int i) { return x[order[i]]; });
    }));
    EXPECT_TRUE(failsWith({"'this->y', whose size is 100"}, [&] {
      gpuc::parallel_for(n, [&](int i) { gpuc::atomic_add(y[order[i]], 1); });
    }));
  }
}

TEST_F(Bounds, AnIndexWhoseAddressComesRound) {
  const std::vector<std::int64_t> far(n, std::numeric_limits<std::int64_t>::min());
  EXPECT_TRUE(failsWith({"index -9223372036854775808"},
                        [&] { gpuc::parallel_for(n, [&](int i) { y[i] = x[far[i]]; }); }));
}

TEST_F(Bounds, ASparseMatrix) {
  Ints rowStart{0, 40, 40, 100};
  const auto multiply = [&](std::span<const int> vector) {
    gpuc::parallel_for(3, [&](int row) {
      int sum = 0;
      for (int k = rowStart[row]; k < rowStart[row + 1]; ++k)
        sum += vector[order[k]];
      y[row] = sum;
    });
  };
  multiply(x);
  EXPECT_EQ(Ints(y.begin(), y.begin() + 3), (Ints{820, 0, 4230}));
  EXPECT_TRUE(failsWith({"index 99 is out of bounds of 'vector', whose size is 99"},
                        [&] { multiply(std::span(x).first(99)); }));
  EXPECT_TRUE(failsWith({"out of bounds of 'vector', whose size is 0"}, [&] { multiply({}); }));
  order[3] = -5;
  EXPECT_TRUE(failsWith({"index -5 is out of bounds of 'vector'"}, [&] { multiply(x); }));
  order[3] = 3;
  rowStart.back() = 150;
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->order'"}, [&] { multiply(x); }));
  rowStart = {-2, 0, 0, 0};
  EXPECT_TRUE(failsWith({"index -2 is out of bounds of 'this->order'"}, [&] { multiply(x); }));
  rowStart = {900, 900, 900, 900};
  multiply({});
  EXPECT_EQ(y[2], 0);
}

TEST_F(Bounds, ASearchThatFindsNothing) {
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->x'"}, [&] {
    gpuc::parallel_for(n, [&](int i) {
      int k = i;
      while (x[k] > 0)
        ++k;
      y[i] = k;
    });
  }));
}

TEST_F(Bounds, TheBufferThatAPointerComesFromCounts) {
  const std::span<const int> front = std::span(x).first(50);
  const std::span<const int> back = std::span(x).last(50);
  const auto pick = [&](int items) {
    gpuc::parallel_for(items, [&](int i) { y[i] = (order[i] % 2 == 0 ? front : back)[order[i]]; });
  };
  pick(50);
  EXPECT_EQ(y[49], 100);
  EXPECT_TRUE(failsWith({"index 50 is out of bounds", "'front'"}, [&] { pick(51); }));
}

TEST_F(Bounds, CapturedArrays) {
  const std::array<int, 4> table{1, 2, 3, 4};
  std::array<int, 4> counts{};
  const std::array<Ints, 2> fields{x, x};
  EXPECT_TRUE(failsWith({"index 4 is out of bounds of 'table', whose size is 4"},
                        [&] { gpuc::parallel_for(5, [&](int i) { y[i] = table[order[i]]; }); }));
  EXPECT_TRUE(failsWith({"index 4 is out of bounds of 'counts'"},
                        [&] { gpuc::parallel_for(5, [&](int i) { counts[i] = 1; }); }));
  EXPECT_TRUE(failsWith({"index 2 is out of bounds of 'fields', whose size is 2"}, [&] {
    gpuc::parallel_for(3, [&](int i) { y[i] = fields[order[i]][0]; });
  }));
}

TEST_F(Bounds, CopiesAndLibraryCalls) {
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->x'"}, [&] {
    gpuc::parallel_for(1, [&](int) { std::copy_n(&x[60], order[50], y.begin()); });
  }));
  gpuc::parallel_for(1, [&](int) { std::copy_n(x.end(), order[0], y.end()); });
  const auto split = [&](int items) {
    gpuc::parallel_for(items, [&](int i) { std::ignore = std::frexp(8.0 + i, y.data() + i); });
  };
  split(n);
  EXPECT_EQ(y[0], 4);
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->y'"}, [&] { split(n + 1); }));
}

TEST_F(Bounds, Recursion) {
  const auto run = [&](int items) {
    gpuc::parallel_for(items, [&](int i) { y[i] = sumFrom(&x[i], order[7]); });
  };
  run(98);
  EXPECT_EQ(y[97], sumFrom(&x[97], 7));
  EXPECT_TRUE(failsWith({"index 100 is out of bounds of 'this->x'"}, [&] { run(99); }));
}

TEST_F(Bounds, ResidentDataStaysUsable) {
  const gpuc::resident keep{y, std::as_const(x)};
  order[9] = n;
  EXPECT_TRUE(failsWith({"out of bounds"},
                        [&] { gpuc::parallel_for(n, [&](int i) { y[i] = x[order[i]]; }); }));
  gpuc::parallel_for(n, [&](int i) { y[i] = x[i]; });
  EXPECT_TRUE(holds(keep.read(y), [](int i) { return i + 1; }));
}

} // namespace
