// Tables, whose elements hold pointers or containers, and of which the item chooses a row.
#include "testsuite/support/checks.h"

#include <memory>
#include <numeric>
#include <string>

namespace {

using Ints = std::vector<int>;
using Nested = std::vector<Ints>;

/// Row `j` has `j % 7` elements.
Nested ragged(int rows) {
  Nested all(rows);
  for (int j = 0; j < rows; ++j)
    all[j] = counting(j % 7, j);
  return all;
}

TEST(NestedVectors, FewRowsOrVeryManyAreReadAndWritten) {
  for (const int rows : {1, 50, 5000}) {
    Nested a = ragged(rows);
    for (int step = 0; step < 3; ++step) {
      gpuc::parallel_for(rows, [&](int j) {
        for (int &cell : a[j])
          cell += static_cast<int>(a[j].size());
      });
    }
    Ints sums(rows);
    gpuc::parallel_for(rows,
                       [&](int j) { sums[j] = std::accumulate(a[j].begin(), a[j].end(), 0); });
    for (int j = 0; j < rows; ++j) {
      ASSERT_EQ(a[j], counting(j % 7, j + 3 * (j % 7)));
      ASSERT_EQ(sums[j], std::accumulate(a[j].begin(), a[j].end(), 0));
    }
  }
}

TEST(NestedVectors, EachRowHasItsOwnBounds) {
  Nested a(4, Ints(10, 1));
  const auto sum = [&](int rows, int columns) {
    return gpuc::reduce(gpuc::grid{rows, columns}, 0, std::plus<>{},
                        [&](int j, int i) { return a[j][i]; });
  };
  EXPECT_EQ(sum(4, 10), 40);
  EXPECT_TRUE(failsWith({"index 4 is out of bounds of 'a'"}, [&] { sum(5, 10); }));
  a[2].pop_back();
  EXPECT_TRUE(
      failsWith({"index 9 is out of bounds of 'a[]', whose size is 9"}, [&] { sum(4, 10); }));
  a[2] = Ints(500, 2);
  EXPECT_EQ(sum(4, 10), 50);
}

/// The CPU decides all the checks of a row before its first item.
TEST(NestedVectors, AStencilFailsAtEitherEndOfAnyRow) {
  for (const int columns : {3, 4, 35, 300}) {
    Nested a(4, counting(columns, 0));
    Nested b(4, Ints(columns));
    const auto inGrid = [&](int first, int end) {
      gpuc::parallel_for(gpuc::grid{gpuc::range{1, 3}, gpuc::range{first, end}},
                         [&](int j, int i) { b[j][i] = a[j - 1][i - 1] + a[j + 1][i + 1]; });
    };
    const auto inLoop = [&](int first, int end) {
      gpuc::parallel_for(gpuc::range{1, 3}, [&](int j) {
        for (int i = first; i < end; ++i)
          b[j][i] = a[j - 1][i - 1] + a[j + 1][i + 1];
      });
    };
    const auto check = [&](auto smooth) {
      const std::string last = "index " + std::to_string(columns - 1) + " is out of bounds";
      b[2].assign(columns, 0);
      smooth(1, columns - 1);
      EXPECT_TRUE(holds(b[2], [&](int i) { return i == 0 || i == columns - 1 ? 0 : 2 * i; }));
      EXPECT_TRUE(failsWith({"index -1 is out of bounds"}, [&] { smooth(0, columns - 1); }));
      a[3].pop_back();
      EXPECT_TRUE(failsWith({last}, [&] { smooth(1, columns - 1); }));
      a[3].push_back(columns - 1);
    };
    check(inGrid);
    check(inLoop);
  }
}

TEST(NestedVectors, AStencilInPlaceIsARace) {
  Nested a(6, counting(8, 0));
  Nested b = a;
  const auto smooth = [](const Nested &from, Nested &to) {
    gpuc::parallel_for(gpuc::grid{gpuc::range{1, 5}, 8},
                       [&](int j, int i) { to[j][i] = from[j - 1][i] + from[j + 1][i]; });
  };
  smooth(a, b);
  smooth(b, a);
  EXPECT_EQ(a[2][3], 12);
  const Nested before = a;
  EXPECT_TRUE(
      failsWith({"data race on 'to[]'", "writes element", "of row"}, [&] { smooth(a, a); }));
  EXPECT_EQ(a, before);
}

TEST(NestedVectors, ThreeLevelsWork) {
  std::vector<Nested> cube(3, Nested(4, Ints(5)));
  gpuc::parallel_for(gpuc::grid{3, 4, 5},
                     [&](int k, int j, int i) { cube[k][j][i] = 100 * k + 10 * j + i; });
  for (int k = 0; k < 3; ++k)
    for (int j = 0; j < 4; ++j)
      EXPECT_EQ(cube[k][j], counting(5, 100 * k + 10 * j));
}

TEST(PointerTables, RowsOfOnePoolMayMeet) {
  constexpr int rows = 6;
  Ints pool(60);
  std::vector<int *> starts(rows);
  for (int j = 0; j < rows; ++j)
    starts[j] = &pool[std::size_t{10} * j];
  int **a = starts.data();
  const auto number = [&](int columns) {
    gpuc::parallel_for(gpuc::grid{rows, columns}, [=](int j, int i) { a[j][i] = 10 * j + i; });
  };
  number(10);
  EXPECT_EQ(pool, counting(60, 0));
  starts[3] = starts[2] + 9;
  EXPECT_TRUE(failsWith(
      {"data race on 'a[]'", "item (2, 9) writes element 0 of row 3", "item (3, 0) writes it"},
      [&] { number(10); }));
  starts[3] = nullptr;
  EXPECT_TRUE(failsWith({"out of bounds of 'a[]'", "that row is null"}, [&] { number(10); }));
}

TEST(PointerTables, ARowThatChangesInALoopOfSwapsIsSeen) {
  constexpr int rows = 5, columns = 20;
  Ints pool(std::size_t{2} * rows * columns);
  std::vector<int *> starts(std::size_t{2} * rows);
  for (std::size_t j = 0; j < starts.size(); ++j)
    starts[j] = &pool[j * columns];
  int **a = starts.data(), **b = a + rows;
  const auto step = [&] {
    gpuc::parallel_for(gpuc::grid{rows, columns}, [=](int j, int i) { b[j][i] = a[j][i] + 1; });
    std::swap(a, b);
  };
  for (int k = 0; k < 6; ++k)
    step();
  EXPECT_EQ(a[rows - 1][columns - 1], 6);
  b[3] = a[2] + 1;
  EXPECT_TRUE(failsWith({"data race"}, step));
}

/// For some lengths, the place before one block is the end of another.
TEST(PointerTables, RowsMayBeIndexedFromOne) {
  constexpr int rows = 50;
  for (const int length : {3, 4, 101, 102, 1001}) {
    std::vector<std::unique_ptr<double[]>> blocks(rows);
    std::vector<double *> before(rows);
    for (int j = 0; j < rows; ++j) {
      blocks[j] = std::make_unique<double[]>(length);
      before[j] = blocks[j].get() - 1;
    }
    const auto number = [&](int first, int last) {
      gpuc::parallel_for(gpuc::grid{rows, gpuc::range{first, last + 1}},
                         [&](int j, int i) { before[j][i] = i + j; });
    };
    number(1, length);
    for (int j = 0; j < rows; ++j)
      for (int i = 0; i < length; ++i)
        ASSERT_EQ(blocks[j][i], i + 1 + j);
    EXPECT_TRUE(failsWith({"out of bounds"}, [&] { number(0, length); }));
    EXPECT_TRUE(failsWith({"out of bounds"}, [&] { number(1, length + 1); }));
  }
}

TEST(PointerTables, TheEndOfAPoolIsNotTakenForTheNextBlock) {
  std::vector<std::vector<double>> pools(20, std::vector<double>(9));
  for (std::vector<double> &pool : pools) {
    const std::vector<double *> ends{&pool[3], &pool[6], pool.data() + 9};
    gpuc::parallel_for(3, [&](int j) { ends[j][-1] = j + 1; });
    EXPECT_EQ(pool, (std::vector<double>{0, 0, 1, 0, 0, 2, 0, 0, 3}));
  }
}

TEST(PointerTables, EachItemMayTakeOneElementOfItsRow) {
  Ints cells(100);
  std::vector<int *> places;
  for (int k = 100; k-- > 0;)
    places.push_back(&cells[k]);
  gpuc::parallel_for(100, [&](int i) { *places[i] = 99 - i; });
  EXPECT_EQ(cells, counting(100, 0));
}

TEST(PointerTables, RowsThatNoItemTakesMayBeAnything) {
  Ints row(4);
  std::vector<int *> starts{reinterpret_cast<int *>(8), row.data(), nullptr};
  int **lists = starts.data();
  const int chosen = static_cast<int>(starts.size()) - 2;
  gpuc::parallel_for(4, [=](int i) { lists[chosen][i] = i; });
  EXPECT_EQ(row, counting(4, 0));
}

struct Cell {
  double mass = 0;
  Ints neighbours;
  std::string name;
  std::unique_ptr<double[]> weights;
  int flags[3] = {};
};

TEST(Structs, FlatMembersAreWrittenBesideContainers) {
  constexpr int count = 40;
  std::vector<Cell> cells(count);
  for (int c = 0; c < count; ++c) {
    cells[c].neighbours = counting(c % 3, c);
    cells[c].name = std::string(c, 'x');
    cells[c].weights = std::make_unique<double[]>(2);
    cells[c].weights[1] = 0.5;
  }
  gpuc::parallel_for(count, [&](int c) {
    Cell &cell = cells[c];
    for (const int other : cell.neighbours)
      cell.mass += other * cell.weights[1];
    cell.flags[c % 3] = static_cast<int>(cell.name.size());
  });
  for (int c = 0; c < count; ++c) {
    EXPECT_EQ(cells[c].mass,
              0.5 * std::accumulate(cells[c].neighbours.begin(), cells[c].neighbours.end(), 0));
    EXPECT_EQ(cells[c].flags[c % 3], c);
  }
}

TEST(Structs, ALevelIsChosenByALaunchValue) {
  struct Level {
    int width;
    int *u;
  };
  Nested storage{Ints(4), Ints(16), Ints(64)};
  std::vector<Level> all{{2, storage[0].data()}, {4, storage[1].data()}, {8, storage[2].data()}};
  const Level *levels = all.data();
  for (int l = 0; l < 3; ++l) {
    gpuc::parallel_for(gpuc::grid{all[l].width, all[l].width}, [=](int j, int i) {
      const Level level = levels[l];
      level.u[j * level.width + i] = j * level.width + i;
    });
    EXPECT_EQ(storage[l], counting(all[l].width * all[l].width, 0));
  }
}

TEST(Structs, AtomicUpdatesOfRowsNeedNoVerification) {
  Nested counts(3, Ints(4));
  gpuc::parallel_for(120, [&](int i) { gpuc::atomic_add(counts[i % 3][i % 4], 1); });
  EXPECT_EQ(counts, Nested(3, Ints(4, 10)));
}

struct Shape {
  virtual ~Shape() = default;
  Ints corners{1, 3};
};

/// Taken for further shapes, its members would be vectors that lie nowhere.
struct Labelled : Shape {
  std::array<long, 4> labels{1, 4096, 8192, 4};
};

TEST(Structs, APointerLeadsToOneOfThem) {
  std::vector<std::unique_ptr<Shape>> shapes(3);
  for (std::unique_ptr<Shape> &shape : shapes)
    shape = std::make_unique<Labelled>();
  Ints out(3);
  const auto read = [&] { gpuc::parallel_for(3, [&](int i) { out[i] = shapes[i]->corners[1]; }); };
  read();
  EXPECT_EQ(out, Ints(3, 3));
  shapes[1].reset();
  EXPECT_TRUE(failsWith({"out of bounds of 'shapes[]'"}, read));
}

TEST(Structs, SpareRoomMayHoldAnything) {
  Nested pool;
  pool.reserve(40);
  for (const int byte : {0x11, 0xee}) {
    pool.clear();
    auto *words = reinterpret_cast<unsigned char *>(pool.data());
    for (std::size_t k = 0; k < pool.capacity() * sizeof(Ints); ++k)
      words[k] = static_cast<unsigned char>(k % 8 < 3 ? byte + k / 8 : 0);
    pool.assign(4, Ints{5, 6});
    const Ints *rows = pool.data();
    const Ints chosen{3, 0};
    Ints out(2);
    gpuc::parallel_for(2, [&](int i) { out[i] = rows[chosen[i]][i]; });
    EXPECT_EQ(out, (Ints{5, 6}));
  }
}

} // namespace
