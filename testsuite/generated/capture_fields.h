// What generated types are made of, and how their fields are filled and reported.
#pragma once

#include <array>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace capturetest {

enum class SmallEnum : signed char {};
enum WideEnum : unsigned long long {};
template <int Tag> struct Empty {};
template <class T, std::size_t Length> using Array = T[Length];

template <class T>
using BitsOf = std::tuple_element_t<
    std::countr_zero(sizeof(T)),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, unsigned __int128>>;

/// A stream of values that is the same on the host and on every device.
struct Source {
  std::uint64_t state;

  template <class T> T next() {
    if constexpr (std::is_same_v<T, bool>) {
      return (word() & 1) != 0;
    } else {
      auto bits = static_cast<BitsOf<T>>(word());
      if constexpr (sizeof(T) == 16)
        bits = bits << 64 | word();
      // Without the top bit of its exponent a number is no NaN, whose bits need not survive.
      if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, _Float16>)
        bits &= ~(BitsOf<T>{1} << (8 * sizeof(T) - 2));
      return std::bit_cast<T>(bits);
    }
  }

  std::uint64_t word() {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
  }
};

/// Passes the bits of each value to `store(field, word)`.
template <class Store> struct Sink {
  Store store;

  template <class T> void put(const char *field, T value) {
    const auto bits = std::bit_cast<BitsOf<T>>(value);
    store(field, static_cast<std::uint64_t>(bits));
    if constexpr (sizeof(T) == 16)
      store(field, static_cast<std::uint64_t>(bits >> 64));
  }
};

/// What a kernel calls: stores the fields that `Case` reads, from `words` on.
template <class Case>
void report(const typename Case::Type &object, std::uint64_t *words, unsigned shift) {
  Sink sink{[&words](const char *, std::uint64_t word) { *words++ = word; }};
  Case::read(object, sink, shift);
}

} // namespace capturetest
