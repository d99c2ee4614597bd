// A GPU moves an item's neighbouring elements and members together where they are aligned. These
// kernels gather, so that they have no groups, and they run at each offset from a wide boundary.
#include "testsuite/support/checks.h"

#include <array>
#include <bit>
#include <cstdint>

namespace {

constexpr int items = 5000;

/// Runs `item(to, from, i, source)` in a kernel and in a serial loop, where each item has `Width`
/// elements and `source` comes from a list.
template <class To, int Width, class Item> void expectAsSerial(Item item) {
  std::vector<int> list(items);
  std::vector<double> values((items + 1) * Width + 4);
  for (int i = 0; i < items; ++i)
    list[i] = i * 37 % items;
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = 1.0 / 3 + static_cast<double>(k % 101);
  for (const int offset : {0, 1, 2, 4}) {
    std::vector<To> found(items * Width + 4), wanted = found;
    const double *from = values.data() + offset;
    gpuc::parallel_for(
        items, [&, from, to = found.data() + offset](int i) { item(to, from, i, list[i]); });
    for (int i = 0; i < items; ++i)
      item(wanted.data() + offset, from, i, list[i]);
    EXPECT_TRUE(found == wanted) << "at offset " << offset;
  }
}

template <class To, int Width> void expectLowBits() {
  expectAsSerial<To, Width>([](To *to, const double *from, int i, int source) {
    std::array<double, Width> own{};
    for (int k = 0; k < Width; ++k)
      own[k] = from[source * Width + k] + 1;
    for (int k = 0; k < Width; ++k)
      to[i * Width + k] = static_cast<To>(std::bit_cast<std::uint64_t>(own[k]) >> (k % 2 * 32));
  });
}

TEST(Records, OfWordsThatAreCutFromWiderOnes) {
  expectLowBits<std::uint8_t, 8>();
  expectLowBits<std::uint16_t, 4>();
  expectLowBits<std::uint32_t, 2>();
  expectLowBits<std::uint32_t, 6>();
  expectLowBits<std::uint64_t, 4>();
}

TEST(Records, KeepWhatLiesBetweenTheirStores) {
  expectAsSerial<float, 4>([](float *to, const double *from, int i, int source) {
    const auto first = static_cast<float>(from[4 * source]);
    const auto last = static_cast<float>(from[4 * source + 3]);
    to[4 * i] = first;
    to[4 * i + 1] = -first;
    to[4 * i + 3] = last;
  });
}

struct Mixed {
  float mass = 0;
  int kind = 0;
  std::int16_t low = 0, high = 0;
  float charge = 0;

  bool operator==(const Mixed &) const = default;
};

TEST(Records, OfSeveralTypes) {
  expectAsSerial<Mixed, 1>([](Mixed *to, const double *from, int i, int source) {
    const double value = from[source];
    to[i] = {static_cast<float>(value), static_cast<int>(std::bit_cast<std::int64_t>(value)),
             static_cast<std::int16_t>(value), static_cast<std::int16_t>(-source),
             to[i].charge + 1};
  });
}

} // namespace
