// Values of a flat type, of which nothing is known but that it can be copied.
#pragma once

#include <gpuc/launch.hpp>

namespace gpuc::detail {

/// The type need not have an assignment, and the place need not hold a value yet.
template <class T, class From> void put(T &place, const From &value) {
  ::new (static_cast<void *>(__builtin_addressof(place))) T(value);
}

/// The same for a place that has held another type.
template <class T> void copy_bytes(T &place, const T &value) {
  __builtin_memcpy(static_cast<void *>(__builtin_addressof(place)),
                   static_cast<const void *>(__builtin_addressof(value)), sizeof(T));
}

template <class T, class Op> T combine(Op &op, T a, T b) {
  detail::fold<false>(op, a, b);
  return a;
}

/// Whether an operator's result is a `T`. Adding two shorts gives an int, which is no mistake.
template <class Result, class T>
inline constexpr bool stays =
    std::is_convertible_v<Result, T> &&
    (!narrows<Result, T> || (std::is_integral_v<T> && std::is_same_v<Result, int>));

/// A value as it passes between lanes, or between teams.
template <class T> struct words_of {
  static constexpr int count = (sizeof(T) + 3) / 4;
  std::uint32_t words[count] = {};

  words_of() = default;
  explicit words_of(const T &value) {
    __builtin_memcpy(words, static_cast<const void *>(__builtin_addressof(value)), sizeof(T));
#ifdef __GPUC__
    for (std::uint32_t &word : words)
      word = settled(word);
#endif
  }

  [[nodiscard]] T value() const {
    uninitialised<T> made;
    __builtin_memcpy(static_cast<void *>(__builtin_addressof(made.value)), words, sizeof(T));
    return made.value;
  }

#ifdef __GPUC__
private:
  /// Padding has no value, and the optimiser takes a call that passes it for unreachable.
  static std::uint32_t settled([[clang::maybe_undef]] std::uint32_t word) { return word; }
#endif
};

} // namespace gpuc::detail
