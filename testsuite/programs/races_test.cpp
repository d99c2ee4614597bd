// Safety rules 2 and 3: the loops that are accepted as they are, and those that a launch refuses.
#include "testsuite/support/checks.h"

#include <cmath>
#include <cstring>
#include <span>

namespace {

using Ints = std::vector<int>;

/// Runs `kernel(data, indices...)` as a launch and as plain loops, which must agree.
template <class Kernel>
testing::AssertionResult agrees(std::size_t elements, gpuc::range axis, Kernel kernel) {
  Ints data = counting(elements, 1);
  Ints expected = data;
  gpuc::parallel_for(axis, [&](int i) { kernel(data, i); });
  for (auto i = static_cast<int>(axis.lo); i < axis.hi; ++i)
    kernel(expected, i);
  return holds(data, [&](std::size_t k) { return expected[k]; });
}

template <class Kernel>
testing::AssertionResult agrees(std::size_t elements, gpuc::grid<2> space, Kernel kernel) {
  Ints data = counting(elements, 1);
  Ints expected = data;
  gpuc::parallel_for(space, [&](int j, int i) { kernel(data, j, i); });
  for (auto j = static_cast<int>(space.axes[0].lo); j < space.axes[0].hi; ++j)
    for (auto i = static_cast<int>(space.axes[1].lo); i < space.axes[1].hi; ++i)
      kernel(expected, j, i);
  return holds(data, [&](std::size_t k) { return expected[k]; });
}

struct Accepted : testing::Test {
  int nx = 37;
  int ny = 11;
  int nz = 5;
  int n = nx * ny;
  Ints in = counting(static_cast<std::size_t>(n) * nz, 3);
};

TEST_F(Accepted, StencilsInOneDimension) {
  EXPECT_TRUE(
      agrees(n, gpuc::range{1, n - 1}, [&](Ints &y, int i) { y[i] = in[i - 1] * in[i + 1]; }));
  EXPECT_TRUE(agrees(in.size(), in.size(), [&](Ints &y, std::size_t i) {
    y[i] = (i > 0 ? in[i - 1] : 7) + (i + 1 < in.size() ? in[i + 1] : 9);
  }));
  EXPECT_TRUE(agrees(
      n, n, [&](Ints &y, int i) { y[i] = in[(i + n - 1) % n] - 2 * in[std::min(i + 2, n - 1)]; }));
}

TEST_F(Accepted, StencilsInTwoDimensions) {
  const gpuc::grid inside{gpuc::range{1, ny - 1}, gpuc::range{1, nx - 1}};
  EXPECT_TRUE(agrees(n, inside, [&](Ints &y, int j, int i) {
    y[j * nx + i] = in[(j - 1) * nx + i] * in[(j + 1) * nx + i] + in[j * nx + i - 1];
  }));
  EXPECT_TRUE(agrees(n, gpuc::grid{ny, nx}, [&](Ints &y, unsigned j, unsigned i) {
    const unsigned at = j * nx + i;
    if (j == 0 || i == 0 || j == ny - 1U || i == nx - 1U)
      y[at] = 0;
    else
      y[at] = in[at - nx] * in[at + nx] + in[at - 1] - in[at + 1];
  }));
  EXPECT_TRUE(agrees(n, n, [&](Ints &y, int at) {
    const int j = at / nx;
    const int i = at % nx;
    if (j > 0 && i > 0)
      y[j * nx + i] = in[(j - 1) * nx + i - 1];
  }));
}

TEST_F(Accepted, StencilsInThreeDimensions) {
  Ints guarded(in.size());
  Ints inner(in.size());
  const auto at = [&](int k, int j, int i) { return (k * ny + j) * nx + i; };
  const auto around = [&](int k, int j, int i) {
    return in[at(k - 1, j, i)] + 2 * in[at(k + 1, j, i)] + in[at(k, j - 1, i)] +
           in[at(k, j, i + 1)];
  };
  const auto isInside = [&](int k, int j, int i) {
    return k > 0 && k < nz - 1 && j > 0 && j < ny - 1 && i > 0 && i < nx - 1;
  };
  gpuc::parallel_for(gpuc::grid{nz, ny, nx}, [&](int k, int j, int i) {
    if (isInside(k, j, i))
      guarded[at(k, j, i)] = around(k, j, i);
  });
  gpuc::parallel_for(
      gpuc::grid{gpuc::range{1, nz - 1}, gpuc::range{1, ny - 1}, gpuc::range{1, nx - 1}},
      [&](int k, int j, int i) { inner[at(k, j, i)] = around(k, j, i); });
  EXPECT_EQ(guarded, inner);
  EXPECT_TRUE(holds(inner, [&](int c) {
    return isInside(c / n, c % n / nx, c % nx) ? around(c / n, c % n / nx, c % nx) : 0;
  }));
}

TEST_F(Accepted, RedAndBlackInPlace) {
  const gpuc::grid inside{gpuc::range{1, ny - 1}, gpuc::range{1, nx - 2}};
  for (const int colour : {0, 1})
    EXPECT_TRUE(agrees(n, inside, [&](Ints &u, int j, int i) {
      if ((i + j) % 2 == colour)
        u[j * nx + i] = u[j * nx + i - 1] * u[j * nx + i + 1] + u[(j - 1) * nx + i];
    }));
}

/// The sizes are those at which a solver that spreads the pitches over all its rows gives up.
TEST_F(Accepted, LargeGridsInThreeDimensions) {
  for (const int side : {50, 64, 101}) {
    Ints cells(side * side * side, 1);
    const gpuc::view u(cells, side, side, side);
    const gpuc::range inside{1, side - 1};
    gpuc::parallel_for(gpuc::grid{inside, inside, inside}, [=](int k, int j, int i) {
      if ((i + j + k) % 2 == side % 2)
        u(k, j, i) = u(k, j, i - 1) + u(k, j + 1, i) + u(k - 1, j, i) + u(k + 1, j, i);
    });
    EXPECT_EQ(u(2, 2, 2) + u(2, 2, 3), 5);

    gpuc::parallel_for(cells.size(), [&, m = std::size_t(side)](std::size_t p) {
      const std::size_t i = p % m, j = p / m % m, k = p / (m * m);
      if (std::min({i, j, k}) > 0 && (i + j + k) % 2 == 1)
        cells[p] = cells[p - 1] + cells[p - m] + cells[p - m * m];
    });
    EXPECT_EQ(u(1, 1, 1), 3);

    Ints turned(cells.size());
    gpuc::parallel_for(cells.size(), [&, m = std::size_t(side)](std::size_t p) {
      turned[(p % m * m + p / m % m) * m + p / (m * m)] = static_cast<int>(p);
    });
    EXPECT_EQ(turned[1], side * side);
  }
}

TEST_F(Accepted, PitchesFromACapturedTable) {
  struct Level {
    int start, width;
  };
  const std::array<Level, 3> levels{{{0, 16}, {256, 8}, {320, 4}}};
  for (int level = 0; level < 3; ++level)
    EXPECT_TRUE(agrees(336, gpuc::grid{levels[level].width, levels[level].width},
                       [&](Ints &u, int j, int i) {
                         u[levels[level].start + j * levels[level].width + i] = i - j;
                       }));
  EXPECT_TRUE(agrees(336, gpuc::grid{3, 16},
                     [&](Ints &u, int level, int i) { u[levels[level].start + i] = i; }));
  EXPECT_TRUE(failsWith({"data race", "element 320"}, [&] {
    gpuc::parallel_for(gpuc::grid{3, 65},
                       [&](int level, int i) { in[levels[level].start + i] = i; });
  }));
}

TEST_F(Accepted, MatrixProductsAndTranspose) {
  EXPECT_TRUE(agrees(n, gpuc::grid{ny, nx}, [&](Ints &c, int j, int i) {
    for (int k = 0; k < nz; ++k)
      c[j * nx + i] += in[j * nz + k] * in[k * nx + i];
  }));
  EXPECT_TRUE(agrees(ny, ny, [&](Ints &y, int j) {
    y[j] = std::inner_product(in.begin() + j * nx, in.begin() + (j + 1) * nx, in.begin(), 0);
  }));
  EXPECT_TRUE(agrees(n, gpuc::grid{ny, nx},
                     [&](Ints &t, int j, int i) { t[i * ny + j] = in[j * nx + i]; }));
  EXPECT_TRUE(agrees(nx * nx, gpuc::grid{nx, nx}, [&](Ints &a, int j, int i) {
    if (i < j)
      std::swap(a[j * nx + i], a[i * nx + j]);
  }));
}

TEST_F(Accepted, EliminationBelowAPivot) {
  for (int k = 0; k < ny; ++k)
    EXPECT_TRUE(agrees(n, gpuc::range{k + 1, ny}, [&](Ints &a, int j) {
      for (int i = nx - 1; i >= k; --i)
        a[j * nx + i] -= a[j * nx + k] * a[k * nx + i];
    }));
}

TEST_F(Accepted, ARowOrAColumnForEachItem) {
  EXPECT_TRUE(agrees(n, ny, [&](Ints &a, int j) {
    for (int i = 1; i < nx; ++i)
      a[j * nx + i] += a[j * nx + i - 1];
    for (std::size_t i = nx - 1; i-- > 0;)
      a[j * nx + i] -= a[j * nx + i + 1] / 2;
  }));
  EXPECT_TRUE(agrees(n, nx, [&](Ints &a, int i) {
    for (int *cell = &a[i], j = 1; j < ny; ++j, cell += nx)
      cell[nx] += *cell;
  }));
  EXPECT_TRUE(agrees(n, ny, [&](Ints &a, int j) {
    const auto row = std::span(a).subspan(j * nx, nx);
    std::partial_sum(row.begin(), row.end(), row.begin());
    std::copy_n(in.begin(), 3, row.begin());
    for (int &cell : row)
      cell *= 2;
  }));
  EXPECT_TRUE(agrees(in.size(), nz, [&](Ints &a, int k) {
    int next = k * n;
    for (int j = 0; j < ny; ++j)
      for (int i = 0; i < nx; ++i)
        a[next++] = i - j;
  }));
}

TEST_F(Accepted, AListForEachItemThatFillsUpToALimit) {
  EXPECT_TRUE(agrees(n, nx, [&](Ints &lists, int i) {
    int count = 0;
    for (int other = 0; other < n; ++other)
      if (in[other] % (i + 2) == 0 && count < ny)
        lists[i * ny + count++] = other;
  }));
}

TEST_F(Accepted, Fields) {
  EXPECT_TRUE(agrees(3 * n, n, [&](Ints &a, int i) {
    for (int k = 0; k < 3; ++k)
      a[3 * i + k] += a[3 * i + (k + 1) % 3];
  }));
  EXPECT_TRUE(agrees(in.size(), n, [&](Ints &a, int i) {
    for (int k = 1; k < nz; ++k)
      a[i + k * n] += a[i + (k - 1) * n];
  }));
}

TEST_F(Accepted, AnArrayOfFields) {
  std::array<Ints, 3> fields{Ints(n), Ints(n), Ints(n)};
  const std::array views{gpuc::view(fields[0], ny, nx), gpuc::view(fields[2], ny, nx)};
  gpuc::parallel_for(gpuc::grid{3, n}, [&](int f, int i) { fields[f][i] = f + i; });
  gpuc::parallel_for(gpuc::grid{ny, nx}, [&](int j, int i) {
    for (const auto &field : views)
      field(j, i) *= 2;
  });
  for (int f = 0; f < 3; ++f)
    EXPECT_TRUE(holds(fields[f], [&](int i) { return (f + i) * (f == 1 ? 1 : 2); }));
}

TEST_F(Accepted, StreamingAlongALatticesDirections) {
  static constexpr int east[] = {0, 1, 0, -1, 0};
  static constexpr int north[] = {0, 0, 1, 0, -1};
  EXPECT_TRUE(agrees(in.size(), gpuc::grid{ny, nx}, [&](Ints &f, int j, int i) {
    for (int q = 0; q < 5; ++q)
      f[q * n + (j + north[q] + ny) % ny * nx + (i + east[q] + nx) % nx] = in[q * n + j * nx + i];
  }));
}

TEST_F(Accepted, AReflectingBoundary) {
  EXPECT_TRUE(agrees(n, ny, [&](Ints &u, int j) {
    u[j * nx] = -u[j * nx + 1];
    u[j * nx + nx - 1] = -u[j * nx + nx - 2];
  }));
  EXPECT_TRUE(agrees(n, gpuc::grid{2, nx}, [&](Ints &u, int layer, int i) {
    const gpuc::view cells(u, gpuc::range{-2, ny - 2}, nx);
    cells(-1 - layer, i) = cells(layer, i);
    cells(ny - 4 + layer, i) = cells(ny - 5 - layer, i);
  }));
}

TEST_F(Accepted, OneItemWritesAFlag) {
  int flag = 0;
  gpuc::parallel_for(n, [&](int i) {
    if (i == 0)
      flag = 1;
  });
  gpuc::parallel_for(1, [&](int) { flag += 2; });
  gpuc::parallel_for(gpuc::grid{n, 1}, [&](int j, int) {
    if (j == n - 1)
      flag += 4;
  });
  EXPECT_EQ(flag, 7);
}

TEST_F(Accepted, PartnersByBits) {
  for (const int bit : {1, 4, 32})
    EXPECT_TRUE(agrees(64, 64, [&](Ints &a, int i) {
      if (const int partner = i ^ bit; partner > i)
        std::swap(a[i], a[partner]);
    }));
}

TEST_F(Accepted, AnOffsetFromMemory) {
  EXPECT_TRUE(agrees(n, nx, [&](Ints &a, int i) { a[in[4] + i] = -i; }));
}

TEST_F(Accepted, GathersAndASparseMatrix) {
  const Ints rowStart{0, 2, 2, 5};
  const Ints column{7, 0, 3, 3, 9};
  EXPECT_TRUE(agrees(5, 5, [&](Ints &y, int i) { y[i] = in[column[i]]; }));
  EXPECT_TRUE(agrees(3, 3, [&](Ints &y, int row) {
    for (int k = rowStart[row]; k < rowStart[row + 1]; ++k)
      y[row] += (k + 1) * in[column[k]];
  }));
}

TEST_F(Accepted, ViewsThatInterleaveOrCoincide) {
  Ints cells = counting(2 * n, 0);
  const gpuc::view even(cells.data(), gpuc::strides{2}, n);
  const gpuc::view odd(cells.data() + 1, gpuc::strides{2}, n);
  gpuc::parallel_for(n - 1, [=](int i) { even[i] = odd[i + 1]; });
  const int &last = cells[2 * n - 2];
  gpuc::parallel_for(n - 1, [&](int i) { cells[2 * i] += last; });
  EXPECT_TRUE(holds(cells, [&](int k) { return k % 2 == 1 || k == last ? k : k + 3 + last; }));
}

struct Refused : testing::Test {
  /// Whether the launch fails with these words, and leaves `y` as it was.
  template <class Action>
  testing::AssertionResult leavesAlone(std::initializer_list<std::string> words, Action action) {
    const Ints before = y;
    const testing::AssertionResult failed = failsWith(words, action);
    return failed ? holds(y, [&](std::size_t k) { return before[k]; }) : failed;
  }

  Ints y = counting(1000, 1);
  int one = 1;
};

TEST_F(Refused, AShiftInPlace) {
  EXPECT_TRUE(leavesAlone(
      {"races_test.cpp:", "data race on 'this->y'", "writes element", "reads it", "second buffer"},
      [&] { gpuc::parallel_for(999, [&](int i) { y[i] = y[i + one]; }); }));
}

TEST_F(Refused, AWrongPitch) {
  const auto fill = [&](int pitch) {
    gpuc::parallel_for(gpuc::grid{20, 50}, [&](int j, int i) { y[j * pitch + i] = one - 1; });
  };
  EXPECT_TRUE(leavesAlone({"data race", "item (", "pitch"}, [&] { fill(49); }));
  EXPECT_TRUE(leavesAlone({"out of bounds", "size is 1000"}, [&] { fill(51); }));
  fill(50);
  EXPECT_EQ(y, Ints(1000));
}

TEST_F(Refused, AnIndexThatWraps) {
  const auto narrow = [&](int items) {
    gpuc::parallel_for(items, [&](int i) { y[static_cast<std::uint8_t>(i)] = one - 1; });
  };
  EXPECT_TRUE(leavesAlone({"data race", "item 256", "element 0"}, [&] { narrow(257); }));
  EXPECT_TRUE(leavesAlone({"data race"}, [&] {
    gpuc::parallel_for(2 * one, [&, half = 1U << 31](unsigned i) { y[i * half * 2 * one] = one; });
  }));
  EXPECT_TRUE(leavesAlone({"overflows a signed 32-bit integer", "std::int64_t"}, [&] {
    gpuc::parallel_for(3, [&, big = 1 << 30](int i) { y[i * big >> 30] = 0; });
  }));
  narrow(256);
  EXPECT_TRUE(holds(y, [](std::size_t k) { return k < 256 ? 0 : k + 1; }));
}

TEST_F(Refused, AShiftedOverlapOfTwoSpans) {
  const auto copy = [](std::span<int> to, std::span<const int> from) {
    gpuc::parallel_for(to.size(), [=](std::size_t i) { to[i] = from[i] + 1; });
  };
  const std::span all(y);
  EXPECT_TRUE(leavesAlone({"data race on 'to', which overlaps 'from'", "of 'from'"},
                          [&] { copy(all.first(500), all.subspan(499)); }));
  copy(all.first(500), all.subspan(500));
  copy(all, all);
  EXPECT_TRUE(holds(y, [](std::size_t k) { return k < 500 ? k + 503 : k + 2; }));
}

TEST_F(Refused, AnAtomicAndAPlainAccess) {
  EXPECT_TRUE(leavesAlone({"atomically writes element 1", "make both accesses atomic"}, [&] {
    gpuc::parallel_for(9, [&](int i) { gpuc::atomic_add(y[i], y[one]); });
  }));
}

TEST_F(Refused, RowsThatRunIntoEachOther) {
  EXPECT_TRUE(leavesAlone({"data race"}, [&] {
    gpuc::parallel_for(9, [&, nx = 10 * one](int j) {
      for (int i = 0; i <= nx; ++i)
        y[j * nx + i] = j;
    });
  }));
  EXPECT_TRUE(leavesAlone({"data race"}, [&] {
    gpuc::parallel_for(9, [&](int j) { std::memset(&y[10 * j], j, 40 + one); });
  }));
}

TEST_F(Refused, AnOperatorThatReadsWhatItemsWrite) {
  EXPECT_TRUE(leavesAlone({"the reduction's operator may read"}, [&] {
    std::ignore = gpuc::reduce(
        9, 0, [&](int a, int b) { return a + b + y[one]; }, [&](int i) { return y[i] = 0; });
  }));
}

/// A verdict that is remembered must not serve a launch that differs.
TEST_F(Refused, EachLaunchHasItsOwnVerdict) {
  const auto shift = [](std::span<int> cells, int items, int distance) {
    gpuc::parallel_for(items, [=](int i) { cells[i] = cells[i + distance]; });
  };
  for (int round = 0; round < 2; ++round) {
    shift(y, 100, 100);
    EXPECT_TRUE(leavesAlone({"data race"}, [&] { shift(y, 101, 100); }));
    EXPECT_TRUE(leavesAlone({"data race"}, [&] { shift(y, 100, 99); }));
    EXPECT_TRUE(leavesAlone({"out of bounds"}, [&] { shift(std::span(y).first(199), 100, 100); }));
  }
}

} // namespace
