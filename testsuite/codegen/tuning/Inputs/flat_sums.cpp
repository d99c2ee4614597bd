// Reductions that divide their index, against those that do not.
#include "flat_cases.h"

#include <gpuc/gpuc.hpp>

#include <array>
#include <bit>

namespace {

/// Sums of the same values over the same space have the same bits, however the values come about.
template <class Index, class Value> void checkSum(Index lower, Index count, Index n) {
  const auto value = [=](Index k) {
    return static_cast<Value>(mix(k / n, k % n, 1) * 0x9e3779b97f4a7c15 >> 11) - Value{0x1p52};
  };
  std::vector<Value> out(2 * count), values(count);
  for (Index k = 0; k < count; ++k)
    values[k] = value(lower + k);
  const gpuc::range space{lower, lower + count};
  const Value sum = gpuc::reduce(space, Value{}, std::plus<>{},
                                 [&](Index k) { return out[2 * (k - lower)] += value(k); });
  bool isRight = sum == gpuc::reduce(space, Value{}, std::plus<>{},
                                     [&](Index k) { return values[k - lower]; });
  for (Index k = 0; k < count; ++k)
    isRight &= out[2 * k] == values[k];
  expect(isRight, "a sum", lower, count, n);
}

/// A value of an odd number of bytes shares its last word with padding.
void checkBytes(int count, int n) {
  struct Bytes {
    unsigned char part[7];
  };
  const auto add = [](Bytes a, Bytes b) {
    for (int k = 0; k < 7; ++k)
      a.part[k] += b.part[k];
    return a;
  };
  std::vector<Word> words(2 * count);
  const auto value = [&](int k) {
    const Word word = words[2 * k] + mix(k / n, k % n, 0);
    Bytes bytes{};
    for (int place = 0; place < 7; ++place)
      bytes.part[place] = word >> 8 * place;
    return bytes;
  };
  Bytes wanted{};
  for (int k = 0; k < count; ++k)
    wanted = add(wanted, value(k));
  const Bytes got = gpuc::reduce(count, Bytes{}, add, value);
  using Array = std::array<unsigned char, 7>;
  expect(std::bit_cast<Array>(got) == std::bit_cast<Array>(wanted), "a sum of bytes", 0, count, n);
}

} // namespace

int main() {
  // From this size on, a GPU's thread combines several neighbouring items.
  constexpr int count = (1 << 18) + 1001;
  forEachCase<int>(count, checkSum<int, double>);
  forEachCase<unsigned>(count, checkSum<unsigned, float>);
  forEachCase<long>(count, checkSum<long, float>);
  forEachCase<std::size_t>(count, checkSum<std::size_t, double>);
  checkBytes(count, 77);
  std::printf("%d failures\n", failures);
}
