// The program's own code sees the memory that it would see if every launch ran in place.
#include "testsuite/programs/on_device.h"

#include <cmath>
#include <cstring>
#include <future>
#include <map>
#include <memory_resource>
#include <sstream>
#include <thread>

/// The length of `values` lies in data that kernels write.
struct Rows {
  const std::vector<int> *starts;
  int *values;
};

template <> struct gpuc::buffer_traits<Rows> {
  static std::size_t values(const Rows &rows) { return rows.starts->back(); }
};

namespace {

using HostCode = WithCells;
AUTOMATIC_AND_RESIDENT(HostCode);

template <class Function> Function *hidden(Function *function) {
  Function *volatile unknown = function;
  return unknown;
}

TEST_P(HostCode, AHelperReadsAndWrites) {
  paint(cells, 3);
  const int wrong = hidden(wrongOnHost)(cells, 3);
  for (int step = 0; step < 3; ++step) {
    addTo(cells, 1);
    hidden(+[](std::vector<int> &all) { all.front() = all.back() = -1; })(cells);
  }
  addTo(cells, 1);
  EXPECT_EQ(wrong, 0);
  EXPECT_TRUE(holds(cells, [](int i) { return i == 0 || i == cellCount - 1 ? 0 : i + 7; }));
}

TEST_P(HostCode, AHelperResizesAndFrees) {
  paint(cells, 1);
  hidden(+[](std::vector<int> &all) { all.resize(2 * all.size()); })(cells);
  addTo(cells, 1);
  EXPECT_TRUE(holds(cells, [](std::size_t i) { return i < cellCount ? i + 2 : 1; }));
  paint(cells, 5);
  hidden(+[](std::vector<int> &all) { all = std::vector<int>(); })(cells);
  cells = counting(cellCount, 9);
  keep.reset();
  EXPECT_EQ(wrongOnDevice(cells, 9), 0);
}

TEST_P(HostCode, AProbeLeavesTheRestOnTheDevice) {
  paint(cells, 0);
  const int probed = hidden(+[](const int *first) { return first[10]; })(cells.data());
  const bool hasStayed = isStale(&cells[cellCount / 2]);
  EXPECT_EQ(probed, 10);
  EXPECT_NE(hasStayed, worksInPlace());
}

TEST_P(HostCode, StringsStreamsAndMapsLeaveItOnTheDevice) {
  paint(cells, 0);
  std::map<std::string, double> timers;
  std::ostringstream name;
  name << "step" << 12 << '.' << 0.5;
  timers[name.str() + std::to_string(3)] += std::strtod("2.5", nullptr);
  timers[name.str() + "3"] += hidden<double(double)>(std::sin)(0) + name.rdbuf()->pubsync();
  std::once_flag once;
  std::call_once(once, [&] { timers["size"] = double(std::pmr::vector<int>(3).size()); });
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), (name.str() + "%d").c_str(), 3);
  const double time = timers[text.data()];
  const bool hasStayed = isStale(&cells[cellCount / 2]);
  EXPECT_EQ(time, 2.5);
  EXPECT_NE(hasStayed, worksInPlace());
}

TEST_P(HostCode, OnlyResidentDataStaysDuringForeignCode) {
  paint(cells, 0);
  callForeignCode();
  EXPECT_EQ(isStale(&cells[cellCount / 2]), GetParam() && !worksInPlace());
}

TEST_P(HostCode, AnExceptionLeavesItCurrent) {
  try {
    paint(cells, 4);
    throw std::runtime_error("stop");
  } catch (const std::runtime_error &) {
    EXPECT_EQ(wrongOnHost(cells, 4), 0);
  }
}

TEST_P(HostCode, ManyThreadsReadAtOnce) {
  for (int round = 0; round < 10; ++round) {
    paint(cells, round);
    std::atomic<int> wrong = 0;
    {
      std::array<std::jthread, 6> readers;
      for (std::jthread &reader : readers)
        reader = std::jthread([&] { wrong += wrongOnHost(cells, round); });
    }
    ASSERT_EQ(wrong, 0) << round;
  }
}

TEST_P(HostCode, AThreadWritesBetweenAKernelsElements) {
  constexpr int side = 300;
  for (int step = 1; step <= 20; ++step) {
    auto walls = std::async(std::launch::async, [&] {
      std::this_thread::sleep_for(std::chrono::microseconds(20 * step));
      for (std::size_t j = 0; j < side; ++j)
        cells[j * side] = step;
    });
    gpuc::parallel_for(gpuc::grid{side, gpuc::range{1, side}},
                       [&](int j, int i) { cells[(j * side) + i] = -step; });
    walls.get();
    ASSERT_TRUE(holds(std::span(cells).first(std::size_t{side} * side),
                      [&](int k) { return k % side == 0 ? step : -step; }));
  }
}

TEST_P(HostCode, ALengthIsReadFromTheDevice) {
  std::vector<int> values(2 * cellCount);
  const Rows rows{&cells, values.data()};
  for (int step = 0; step < 4; ++step) {
    paint(cells, step / 2);
    gpuc::parallel_for(cellCount - 1 + (step / 2), [=](int i) { ++rows.values[i]; });
  }
  EXPECT_EQ(values[0] + values[cellCount - 1], 4 + 2);
}

TEST(OneMemory, AViewOfABufferIsCurrent) {
  gpuc::buffer<int> cells(100, 1);
  const gpuc::view<int, 2> square(cells, 10, 10);
  gpuc::parallel_for(gpuc::grid{10, 10}, [=](int j, int i) { square(j, i) += j; });
  const bool hasStayed = isStale(cells.data());
  EXPECT_EQ(square(2, 3), 3);
  EXPECT_NE(hasStayed, worksInPlace());
}

/// The halves have a copy each, and the shift overwrites what it has yet to read.
TEST(OneMemory, AnOverlappingMove) {
  for (const int shift : {0, 1, 5000, 50'000}) {
    std::vector<int> cells(cellCount);
    const std::span all(cells);
    const volatile int hiddenShift = shift;
    const int distance = hiddenShift;
    gpuc::parallel_for(10, [first = all.first(10)](int i) { first[i] = i; });
    gpuc::parallel_for(cellCount - 2000, [rest = all.subspan(2000)](int i) { rest[i] = 2000 + i; });
    std::memmove(&cells[distance], cells.data(), (cellCount - distance) * sizeof(int));
    const int wrong = wrongOnDevice(all.subspan(distance + 2000), 2000);
    EXPECT_EQ(wrong, 0) << shift;
  }
}

TEST(OneMemory, SizesAroundAPage) {
  for (const std::size_t size : {1023, 1024, 1025, 2047, 2048, 2049, 3073}) {
    std::vector<int> cells = counting(size, 0);
    std::vector<int> neighbour = counting(7, 0);
    for (int step = 0; step < 3; ++step) {
      hidden(addTo)(cells, 1);
      std::ranges::for_each(neighbour, [](int &each) { ++each; });
      ASSERT_EQ(hidden(wrongOnHost)(cells, step + 1) + wrongOnDevice(neighbour, step + 1), 0);
    }
  }
}

TEST(OneMemory, PointersKeepTheirDistanceAndAlignment) {
  std::vector<long> all(1000);
  const std::span<long> part = std::span(all).subspan(301, 100);
  gpuc::parallel_for(100, [&](int i) { part[i] = &part[i] - all.data(); });
  EXPECT_TRUE(holds(part, [](int i) { return 301 + i; }));
  gpuc::parallel_for(
      100, [&](int i) { part[i] = long(reinterpret_cast<std::uintptr_t>(&part[i]) % 256); });
  EXPECT_TRUE(holds(part, [&](int i) { return reinterpret_cast<std::uintptr_t>(&part[i]) % 256; }));
}

TEST(UnsanitizableOneMemory, AnExitHandlerSeesTheLastStep) {
  static std::vector<int> cells(cellCount);
  for (const bool isResident : {false, true}) {
    const auto exitInALoop = [&] {
      std::atexit([] { std::fprintf(stderr, "%d wrong", wrongOnHost(cells, 5)); });
      const gpuc::resident keep{std::span(cells).first(isResident ? cellCount : 0)};
      paint(cells, 5);
      std::exit(0);
    };
    EXPECT_EXIT(exitInALoop(), testing::ExitedWithCode(0), "^0 wrong$");
  }
}

} // namespace
