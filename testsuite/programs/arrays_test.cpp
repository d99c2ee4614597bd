// Safety rule 4, by the type that the program indexes. Each overrun here would stay within its
// buffer or its stack frame.
#include "testsuite/support/checks.h"

#include <array>
#include <cstring>
#include <span>

// NOLINTBEGIN(modernize-avoid-c-arrays): they are what is tested.
namespace {

using Ints = std::vector<int>;

constexpr int primes[] = {2, 3, 5, 7};
constexpr std::array<std::array<int, 3>, 2> table{{{1, 2, 3}, {4, 5, 6}}};

struct Particle {
  int before = -1;
  int x[3] = {1, 2, 3};
  int m[2][2] = {{4, 5}, {6, 7}};
  std::array<int, 2> pair = {8, 9};
  int after = -1;
};

int sumOf(const int *cells, int count) {
  int sum = 0;
  for (int k = 0; k < count; ++k)
    sum += cells[k];
  return sum;
}

int lastOf(const int *cells, int count) { // NOLINT(misc-no-recursion)
  return count <= 1 ? *cells : lastOf(cells + 1, count - 1) * 2 - lastOf(cells + 1, count - 1);
}

struct Arrays : testing::Test {
  /// `read(i, k)` gives `wanted` for the last valid `k`. One more is an error, whether data or the
  /// launch gives it.
  template <class Read>
  void expectLast(int last, int wanted, const std::string &message, const Read &read) {
    Ints index(n, last);
    int fixed = last;
    const auto fromData = [&] { gpuc::parallel_for(n, [&](int i) { y[i] = read(i, index[i]); }); };
    const auto atLaunch = [&] { gpuc::parallel_for(n, [&](int i) { y[i] = read(i, fixed); }); };
    fromData();
    EXPECT_EQ(std::exchange(y, Ints(n)), Ints(n, wanted));
    atLaunch();
    EXPECT_EQ(y, Ints(n, wanted));
    index[n / 2] = fixed = last + 1;
    EXPECT_TRUE(failsWith({message, "arrays_test.cpp:"}, fromData));
    EXPECT_TRUE(failsWith({message, "arrays_test.cpp:"}, atLaunch));
  }

  static constexpr int n = 40;
  Ints y = Ints(n);
  Ints cells = counting(n * n, 0);
  std::vector<Particle> particles = std::vector<Particle>(n);
};

TEST_F(Arrays, Locals) {
  expectLast(3, 9, "index 4 is out of bounds of 'w', whose size is 4", [](int i, int k) {
    const int w[4] = {i, i, i, 9};
    return w[k];
  });
  expectLast(1, 2, "index 2 is out of bounds", [](int i, int k) {
    const int w[2][2] = {{i, 2}, {3, 4}};
    return w[0][k];
  });
  expectLast(2, 5, "index 3 is out of bounds", [](int, int k) {
    std::array<int, 3> w{};
    w[k] = 5;
    return w[2];
  });
}

TEST_F(Arrays, Tables) {
  expectLast(3, 7, "index 4 is out of bounds of 'primes'", [](int, int k) { return primes[k]; });
  expectLast(2, 3, "index 3 is out of bounds", [](int, int k) { return table[0][k]; });
  expectLast(4, 17, "out of bounds of 'primes'", [](int, int k) { return sumOf(primes, k); });
}

TEST_F(Arrays, MembersOfElements) {
  expectLast(2, 3, "index 3 is out of bounds", [&](int i, int k) { return particles[i].x[k]; });
  expectLast(1, 5, "index 2 is out of bounds", [&](int i, int k) { return particles[i].m[0][k]; });
  expectLast(1, 9, "index 2 is out of bounds", [&](int i, int k) { return particles[i].pair[k]; });
  expectLast(3, 6, "index 3 is out of bounds",
             [&](int i, int k) { return sumOf(particles[i].x, k); });
  expectLast(0, 1, "index -1 is out of bounds", [&](int i, int k) { return particles[i].x[-k]; });
}

TEST_F(Arrays, MembersOfCaptures) {
  const Particle one;
  expectLast(3, 6, "index 3 is out of bounds",
             [&](int, int k) { return sumOf(one.x, k) * one.after * one.before; });
}

TEST_F(Arrays, EachDimensionOfAView) {
  const gpuc::view cube(cells, 4, gpuc::range{1, 5}, 5);
  expectLast(4, 4, "out of bounds of dimension 2", [=](int, int k) { return cube(0, 1, k); });
  expectLast(4, 15, "out of bounds of dimension 1", [=](int, int k) { return cube(0, k, 0); });
  expectLast(1, 26, "index 2 is out of bounds",
             [=](int, int k) { return cube.subview(1, gpuc::all, gpuc::range{0, 2})(2, k); });
  expectLast(2, 5, "there is no dimension 3", [=](int, int k) { return cube.extent(k); });
}

TEST_F(Arrays, SpansThatTheKernelMakes) {
  expectLast(4, 4, "index 5 is out of bounds",
             [&](int i, int k) { return std::span(cells).subspan(5 * i, 5)[k] - 5 * i; });
}

TEST_F(Arrays, IteratorsOfSpans) {
  expectLast(3, 3, "index 3 is out of bounds of a part of '", [&](int, int k) {
    const std::span part(cells.data(), 3);
    return std::accumulate(part.begin(), part.begin() + k, 0);
  });
}

TEST_F(Arrays, LanesOfAVector) {
  expectLast(3, 4, "index 4 is out of bounds", [](int i, int k) {
    using Lanes [[gnu::vector_size(16)]] = int;
    const Lanes lanes{i, 2, 3, 4};
    return lanes[k];
  });
}

TEST_F(Arrays, CopiesAndFillsOfALengthThatIsNotConstant) {
  expectLast(4, 3, "index 4 is out of bounds", [&](int, int k) {
    int w[4];
    std::copy_n(cells.data(), k, w);
    return w[k - 1];
  });
  expectLast(4, 7, "index 4 is out of bounds", [](int, int k) {
    int w[8];
    std::memcpy(w, primes, k * sizeof(int));
    return w[k - 1];
  });
  expectLast(3, 4, "index 3 is out of bounds", [](int, int k) {
    Particle own;
    std::memset(own.x, 0, k * sizeof(int));
    return own.m[0][0] + own.x[k % 3];
  });
  expectLast(3, 4, "index 3 is out of bounds", [&](int i, int k) {
    std::copy_n(cells.begin(), k, particles[i].x);
    return particles[i].m[0][0];
  });
}

TEST_F(Arrays, APointerIntoARecursion) {
  expectLast(3, 8, "out of bounds", [](int i, int k) {
    const int w[3] = {i, i, 8};
    return lastOf(w, k);
  });
}

TEST_F(Arrays, AnOverrunThatIsCertainChangesNothing) {
  const int dimensions = 3;
  EXPECT_TRUE(failsWith({"index 3 is out of bounds"}, [&, last = dimensions] {
    gpuc::parallel_for(n, [&](int i) {
      for (int d = 1; d <= last; ++d)
        particles[i].x[d] += 10;
    });
  }));
  EXPECT_EQ(particles[0].x[1], 2);
  EXPECT_EQ(particles[0].m[0][0], 4);
}

TEST_F(Arrays, DataMayIndexAnArrayOfTheItemsOwnElement) {
  Ints slots(n, 2);
  const auto fill = [&](int sharing) {
    gpuc::parallel_for(n, [&](int i) { particles[i / sharing].x[slots[i]] = i; });
  };
  fill(1);
  EXPECT_EQ(particles[7].x[2], 7);
  EXPECT_TRUE(failsWith({"race on 'this->particles'"}, [&] { fill(2); }));
  slots[7] = 3;
  EXPECT_TRUE(failsWith({"index 3 is out of bounds"}, [&] { fill(1); }));
  EXPECT_EQ(particles[7].m[0][0], 4);
}

TEST_F(Arrays, APrintedStringWithoutItsEnd) {
  const std::vector<char> name{'a', 'b'};
  const auto print = [&](int most) {
    gpuc::parallel_for(1, [&](int) { std::printf("%.*s", most, name.data()); });
  };
  testing::internal::CaptureStdout();
  print(2);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "ab");
  EXPECT_TRUE(failsWith({"index 2 is out of bounds of 'name'"}, [&] { print(3); }));
}

TEST_F(Arrays, AddressesAndWalksThatAreValid) {
  const gpuc::view rows(cells, n, n);
  const Ints lengths(n, 3);
  gpuc::parallel_for(n, [&](int i) {
    const Particle &own = particles[i];
    const int toEnd = std::accumulate(&own.x[0], &own.x[lengths[i]], 0);
    const int flat = sumOf(&own.m[0][0], lengths[i] + 1);
    const Particle copy = own;
    y[i] = toEnd + flat + copy.pair[lengths[i] - 2] + rows.data()[n + lengths[i]];
  });
  EXPECT_EQ(y, Ints(n, 6 + 22 + 9 + n + 3));
}

} // namespace
// NOLINTEND(modernize-avoid-c-arrays)
