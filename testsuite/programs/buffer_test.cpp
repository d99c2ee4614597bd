// `buffer`, whole resident objects, native access, and host threads.
#include "testsuite/support/checks.h"
#include "testsuite/support/guard.h"

#include <barrier>
#include <span>
#include <thread>

namespace {

struct Field {
  float *cells;
  std::size_t count;
};

/// The later ones get the block, the copy and the guard of an earlier one.
TEST(Buffer, IsZeroWhereNothingHasWrittenEvenAsATemporary) {
  for (int step = 0; step < 24; ++step) {
    const int size = 5000 + step % 3, written = step % 2 == 0 ? size : 1000;
    gpuc::buffer<int> scratch(size, gpuc::uninitialized);
    gpuc::parallel_for(written, [&](int i) { scratch[i] = 1; });
    if (step % 8 == 5)
      EXPECT_EQ(scratch[size - 1]++, 0);
    else
      EXPECT_EQ(gpuc::reduce(size, 0, std::plus<>(), [&](int i) { return scratch[i]; }), written);
    gpuc::parallel_for(size, [&](int i) { scratch[i] += 7; });
  }
}

} // namespace

template <> struct gpuc::buffer_traits<Field> {
  static std::size_t cells(const Field &field) { return field.count; }
};

namespace {

void addTo(std::span<int> cells, int amount) {
  gpuc::parallel_for(cells.size(), [=](std::size_t i) { cells[i] += amount; });
}

long sumOf(std::span<const int> cells) {
  return gpuc::reduce(cells.size(), 0L, std::plus<>{}, [=](std::size_t i) { return cells[i]; });
}

int firstOf(const gpuc::buffer<int> &cells) { return cells[0]; }

/// Only resident data stays on the device during a call of code that gpuc has not compiled.
template <class T> bool isResident(T *first) {
  const gpuc::view<std::byte> byte(reinterpret_cast<std::byte *>(first), pageBytes);
  gpuc::parallel_for(pageBytes, [=](int i) { byte[i] ^= std::byte{1}; });
  callForeignCode();
  return isStale(first);
}

TEST(Buffer, StartsInEachWay) {
  const gpuc::buffer<int> zeros(5);
  const gpuc::buffer<int> sevens(5, 7);
  const gpuc::buffer copy(counting(5, 1));
  gpuc::buffer<int> blank(5, gpuc::uninitialized);
  gpuc::parallel_for(blank.size(), [&](int i) { blank[i] = zeros[i] + sevens[i] * copy[i]; });
  EXPECT_TRUE(holds(blank.read(), [](int i) { return 7 * (i + 1); }));
  EXPECT_TRUE(gpuc::buffer<int>().read().empty());
  EXPECT_TRUE(failsWith({"no memory holds"}, [] { return gpuc::buffer<int>(-1).size(); }));
}

TEST(Buffer, PartsViewsSwapsAndMoves) {
  gpuc::buffer<int> now(12, gpuc::uninitialized);
  gpuc::buffer<int> next(12);
  std::ranges::fill(now.overwrite(gpuc::range{0, 8}), 1);
  std::ranges::fill(now.overwrite(gpuc::range{8, 12}), 2);
  gpuc::parallel_for(gpuc::grid{3, 4}, [from = gpuc::view(now, 3, 4), to = gpuc::view(next, 3, 4)](
                                           int j, int i) { to(j, i) = 10 * from(j, i) + j; });
  std::swap(now, next);
  now.write(gpuc::view(now, 3, 4).subview(gpuc::all, 1))[2] += 100;
  gpuc::buffer<int> moved = std::move(now);
  addTo(moved, 1);
  EXPECT_TRUE(holds(moved.read(), [](int k) { return k == 9 ? 123 : k < 8 ? 11 + k / 4 : 23; }));
  EXPECT_TRUE(failsWith({"outside this buffer"}, [&] { return next.read(gpuc::view(moved))[0]; }));
}

TEST(Buffer, TheHostNeedsNoAccessor) {
  gpuc::buffer<int> cells(3, 4);
  addTo(cells, 1);
  EXPECT_EQ(firstOf(cells), 5);
  cells[0] = 7;
  EXPECT_EQ(gpuc::reduce(2, 0, std::plus<>{}, [&](int) { return firstOf(cells); }), 14);
  const auto lent = cells.write();
  EXPECT_TRUE(failsWith({"accessor that still lives"}, [&] { addTo(cells, 1); }));
}

TEST(Buffer, ANewOneAtTheSameAddressStartsAfresh) {
  for (int round = 0; round < 20; ++round) {
    gpuc::buffer<int> cells(100, round);
    addTo(cells, 1);
    ASSERT_EQ(sumOf(cells), 100 * (round + 1));
  }
}

TEST(Buffer, AFailureIsThrownOnceAndNeverLost) {
  gpuc::buffer<int> cells(100);
  const auto failAndGoOn = [&] {
    gpuc::parallel_for(100, [&](int i) {
      if (cells[i] >= 0 && i == 7)
        gpuc::fail(42);
    });
    addTo(cells, 1);
  };
  EXPECT_TRUE(failsWith({"buffer_test.cpp:", "fail(42)"}, [&] {
    failAndGoOn();
    gpuc::synchronize();
  }));
  gpuc::synchronize();
  EXPECT_TRUE(failsWith({"fail(42)"}, [&] { return failAndGoOn(), cells.read()[0]; }));
  EXPECT_TRUE(failsWith({"fail(42)"}, [&] { return failAndGoOn(), sumOf(cells); }));
  std::ranges::fill(cells.overwrite(), 1);
  EXPECT_EQ(sumOf(cells), 100);
}

constexpr std::size_t many = 2 * pageBytes;

struct Base {
  std::vector<int> inherited = std::vector(many, 1);
};

class Mesh : Base {
public:
  struct Level {
    int depth = 0;
    std::vector<double> values = std::vector(many, 1.0);
  };

  explicit Mesh(std::vector<int> &outside) : shared(outside) {}
  int *baseCells() { return inherited.data(); }
  short *ownCells() { return hidden.data(); }
  void step() {
    gpuc::parallel_for(4, [this](int i) {
      inherited[i] += 1;
      hidden[i] += 2;
      levels[1].values[i] += 3;
      shared[i] += extents[0];
    });
  }

  std::array<int, 2> extents{4, 1};
  std::array<Level, 2> levels;
  std::pair<int, std::vector<char>> tagged{0, std::vector(many, 'a')};
  std::vector<int> &shared;
  std::string name = std::string(many, 'a');
  std::vector<std::vector<int>> nested{std::vector(many, 1)};
  std::vector<Level> tiles{2};
  gpuc::buffer<int> scratch = gpuc::buffer<int>(4);

private:
  std::vector<short> hidden = std::vector<short>(many, 1);
};

TEST(ResidentObject, FindsEveryContainer) {
  if (worksInPlace())
    GTEST_SKIP() << "nothing moves on a device that works in place";
  std::vector<int> outside(4);
  std::vector<float> storage(4);
  struct {
    Mesh mesh;
    Field field;
  } model{Mesh(outside), {storage.data(), 4}};
  Mesh &mesh = model.mesh;
  const gpuc::resident keep{std::as_const(model)};
  EXPECT_TRUE(isResident(mesh.baseCells()));
  EXPECT_TRUE(isResident(mesh.ownCells()));
  EXPECT_TRUE(isResident(mesh.levels[1].values.data()));
  EXPECT_TRUE(isResident(mesh.tagged.second.data()));
  EXPECT_TRUE(isResident(mesh.tiles[1].values.data()));
  EXPECT_TRUE(isResident(mesh.name.data()));
  EXPECT_TRUE(isResident(mesh.nested[0].data()));
}

TEST(ResidentObject, WhatWasWrittenComesBack) {
  std::vector<int> outside(4);
  std::vector<float> storage(4);
  Mesh mesh(outside);
  Field field{storage.data(), 4};
  {
    const gpuc::resident keep{mesh, field};
    for (int step = 0; step < 3; ++step) {
      const gpuc::resident inner{mesh};
      mesh.step();
      gpuc::parallel_for(4, [&](int i) { field.cells[i] += 1; });
    }
    EXPECT_EQ(keep.read(mesh.levels[1].values)[3], 10);
  }
  EXPECT_EQ(mesh.baseCells()[3], 4);
  EXPECT_EQ(mesh.ownCells()[3], 7);
  EXPECT_EQ(outside, std::vector(4, 12));
  EXPECT_EQ(storage, std::vector(4, 3.0F));
}

TEST(Native, PlainResidentAndBufferData) {
  if (onGpu())
    GTEST_SKIP() << "the host cannot stand in for native code on a GPU";
  const auto addNatively = [](auto &from, auto &to) {
    const auto in = gpuc::native_read(from);
    const auto out = gpuc::native_write(to);
    EXPECT_EQ(in.data() == from.data(), gpuc::device_name() == "cpu");
    std::transform(in.data(), in.data() + in.size(), out.data(), out.data(), std::plus<>{});
    EXPECT_TRUE(failsWith({"lent to native code"}, [&] { sumOf(to); }));
  };
  std::vector<int> x(10, 1);
  std::vector<int> y(10, 2);
  gpuc::buffer<int> z(10, gpuc::uninitialized);
  addNatively(x, y);
  EXPECT_EQ(y, std::vector(10, 3));
  {
    const gpuc::resident keep{x, y};
    addTo(x, 1);
    addNatively(x, y);
    std::fill_n(gpuc::native_overwrite(z).data(), 10, 100);
    addNatively(y, z);
    const auto lent = keep.read(x);
    EXPECT_TRUE(failsWith({"lent to the host"}, [&] { return gpuc::native_write(x).size(); }));
  }
  EXPECT_EQ(y, std::vector(10, 5));
  EXPECT_EQ(sumOf(z), 1050);
}

TEST(Devices, DataFollowsTheThreadsDevice) {
  const int first = gpuc::current_device();
  gpuc::buffer<int> cells(1000);
  for (int step = 0; step < 6; ++step) {
    gpuc::set_device(step % gpuc::device_count());
    addTo(cells, 1);
    std::thread([&] { EXPECT_EQ(gpuc::current_device(), first); }).join();
  }
  EXPECT_TRUE(failsWith({}, [] { gpuc::set_device(gpuc::device_count()); }));
  EXPECT_TRUE(failsWith({}, [] { gpuc::set_device(-1); }));
  gpuc::set_device(first);
  EXPECT_EQ(sumOf(cells), 6000);
}

/// Each thread keeps the same data, and in turn takes over the quarter that another has written.
TEST(Threads, ShareResidentDataBetweenBarriers) {
  constexpr int threads = 4;
  constexpr int rounds = 40;
  constexpr std::size_t share = 50'000;
  std::vector<int> cells(threads * share);
  const std::vector<int> ones(share, 1);
  std::barrier meet(threads);
  const auto work = [&](int own) {
    const gpuc::resident keep{cells, ones};
    for (int round = 0; round < rounds; ++round) {
      const std::span part = std::span(cells).subspan((own + round) % threads * share, share);
      gpuc::parallel_for(share, [&](int i) { part[i] += ones[i]; });
      if (round % 8 == own) {
        EXPECT_EQ(keep.read(part)[share - 1], round + 1);
      }
      meet.arrive_and_wait();
    }
  };
  {
    std::vector<std::jthread> team;
    team.reserve(threads);
    for (int own = 0; own < threads; ++own)
      team.emplace_back(work, own);
  }
  EXPECT_EQ(cells, std::vector(cells.size(), rounds));
}

TEST(Slices, RandomSlicesLeaveTheRestAlone) {
  std::vector<int> cells = counting(6000, 0);
  std::vector<int> model = cells;
  std::optional<gpuc::resident> keep;
  for (int round = 0; round < 200; ++round) {
    const int lo = 1 + round * 37 % 2500;
    const int hi = lo + round * 101 % 400;
    const int stride = 1 + round % 2;
    const auto change = [=](std::vector<int> &all, int i) {
      if (i >= lo && i < hi)
        all[stride * i] += all[stride * i] % 7 + all[0];
    };
    if (round == 100)
      keep.emplace(cells);
    gpuc::parallel_for(3000, [&](int i) { change(cells, i); });
    for (int i = 0; i < 3000; ++i)
      change(model, i);
  }
  keep.reset();
  EXPECT_EQ(cells, model);
}

} // namespace
