// Seeded inputs for the tests of the algorithms.
#pragma once

#include "testsuite/support/checks.h"

#include <array>
#include <random>

/// Sizes from 0 up: around each multiple of 256 that a tile can be, around the powers of two at
/// which chunks end, and some at random up to `most`.
inline std::vector<std::size_t> seededSizes(std::size_t most) {
  std::vector<std::size_t> sizes{0, 6, 11, most};
  const auto around = [&](std::size_t edge) {
    if (edge < most)
      sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  };
  for (std::size_t edge = 2; edge < most; edge *= 2)
    around(edge);
  for (std::size_t each = 3; each <= 36; ++each)
    around(256 * each);
  std::mt19937 random(most);
  for (int k = 0; k < 6; ++k)
    sizes.push_back(random() % most);
  return sizes;
}

/// `make` gets 64 random bits for each element.
template <class Make> auto seeded(std::size_t count, Make make) {
  std::mt19937_64 random(count);
  std::vector<decltype(make(random()))> values;
  values.reserve(count);
  while (values.size() < count)
    values.push_back(make(random()));
  return values;
}

template <class T> std::vector<T> seeded(std::size_t count) {
  return seeded(count, [](std::uint64_t bits) { return static_cast<T>(bits); });
}

template <class T>
testing::AssertionResult same(const std::vector<T> &found, const std::vector<T> &wanted) {
  if (found.size() != wanted.size())
    return testing::AssertionFailure() << found.size() << " elements, and not " << wanted.size();
  const auto differs = std::mismatch(found.begin(), found.end(), wanted.begin()).first;
  if (differs == found.end())
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "element " << differs - found.begin() << " of " << found.size() << " differs";
}

/// The map `x -> scale * x + shift`. Composing maps is associative, and does not commute. It has
/// padding, and no default constructor.
struct Affine {
  std::uint16_t scale;
  std::uint64_t shift;

  explicit Affine(std::uint64_t bits) : Affine(bits >> 48 | 1, bits & 0xffff) {}
  Affine(std::uint64_t times, std::uint64_t plus) : scale(times & 0xffff), shift(plus & 0xffff) {}
  bool operator==(const Affine &) const = default;
};

struct Compose {
  Affine operator()(const Affine &first, const Affine &then) const {
    return {std::uint64_t{first.scale} * then.scale, first.shift * then.scale + then.shift};
  }
};

inline bool onCard() { return onGpu() && gpuc::device_name() != "serial"; }
