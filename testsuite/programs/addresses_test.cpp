// Addresses compare, subtract and round in a kernel as they do on the host.
#include "testsuite/support/checks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>

namespace {

using Longs = std::vector<long>;

TEST(Addresses, SlicesKeepTheirDistances) {
  const std::string text = "alpha beta gamma delta epsilon";
  const std::string_view all = text;
  const std::vector words{all.substr(0, 5), all.substr(6, 4), all.substr(17, 5)};
  Longs offsets(3);
  gpuc::parallel_for(
      3, [&](int i) { offsets[i] = words[i][0] != '#' ? words[i].data() - text.data() : -1; });
  EXPECT_EQ(offsets, (Longs{0, 6, 17}));
  gpuc::parallel_for(
      3, [&](int i) { offsets[i] = words[i][0] != '#' ? words[2].data() - words[i].data() : -1; });
  EXPECT_EQ(offsets, (Longs{17, 11, 0}));

  Longs pool(100'000, 1);
  const std::span<long> low(pool.data(), 3), high(pool.data() + 90'000, 3);
  gpuc::parallel_for(3, [&](int i) { offsets[i] = low[i] + high[i] + (high.data() - low.data()); });
  EXPECT_EQ(offsets, Longs(3, 90'002));
}

struct Particle {
  long x = 1, y = 2, z = 3, mass = 4;
};

TEST(Addresses, TheEndOfAnArrayIsNotInTheNext) {
  for (const int count : {2, 10, 33}) {
    const std::vector<Particle> particles(count);
    Longs out(count);
    const auto first = particles.begin(), last = particles.end();
    gpuc::parallel_for(count, [&out, first, last](int i) {
      out[i] = std::accumulate(first + i, last, 0L,
                               [](long sum, const Particle &each) { return sum + each.mass; });
    });
    EXPECT_TRUE(holds(out, [&](int i) { return 4L * (count - i); }));
    gpuc::parallel_for(count, [&](int i) { out[i] = particles[i].x + (last != particles.end()); });
    EXPECT_EQ(out, Longs(count, 1));
  }
}

TEST(Addresses, RoundToTheSamePage) {
  constexpr std::uintptr_t page = 4096;
  std::vector<char> raw(1000 + page);
  const auto aligned = [&] {
    return raw.data() + (-reinterpret_cast<std::uintptr_t>(raw.data()) & (page - 1));
  };
  gpuc::parallel_for(1000, [&](int i) { aligned()[i] = static_cast<char>(i % 100); });
  EXPECT_TRUE(holds(std::span(aligned(), 1000), [](int i) { return static_cast<char>(i % 100); }));
}

TEST(Addresses, KeepTheLowBitsThatAKernelUses) {
  for (const int padding : {0, 37, 1000}) {
    const Longs cells(1000 + padding, 1);
    const long *first = cells.data() + padding;
    const auto expectAsOnHost = [&](auto ofAddress) {
      const auto item = [=](int i) {
        return first[i] + static_cast<long>(ofAddress(reinterpret_cast<std::uintptr_t>(first + i),
                                                      std::bit_cast<std::uintptr_t>(first)));
      };
      Longs found(1000), wanted(1000);
      gpuc::parallel_for(1000, [&](int i) { found[i] = item(i); });
      std::ranges::generate(wanted, [&, i = 0]() mutable { return item(i++); });
      EXPECT_EQ(found, wanted);
    };
    expectAsOnHost([](std::uintptr_t at, auto) { return static_cast<long>(at) % 4096; });
    expectAsOnHost([](std::uintptr_t at, auto) { return (at & 0x3fc0) / 64; });
    expectAsOnHost(
        [](std::uintptr_t at, std::uintptr_t start) { return at / 4096 - start / 4096; });
    expectAsOnHost([](std::uintptr_t at, auto) { return (at + 1023) / 1024 * 1024 - at; });
    expectAsOnHost([](auto, std::uintptr_t start) { return start >> 9 & 7; });
  }
}

TEST(Addresses, AnotherComparisonIsVerifiedAgain) {
  const std::vector<Particle> kinds(2);
  const std::vector<int> kindOf{0, 0, 1, 1}, place{0, 1, 2, 2};
  Longs counts(3);
  const auto count = [&](const Particle &wanted) {
    gpuc::parallel_for(4, [&](int i) {
      if (&kinds[kindOf[i]] == &wanted)
        ++counts[place[i]];
    });
  };
  count(kinds[0]);
  EXPECT_EQ(counts, (Longs{1, 1, 0}));
  EXPECT_TRUE(failsWith({"data race on 'counts'"}, [&] { count(kinds[1]); }));
}

} // namespace
