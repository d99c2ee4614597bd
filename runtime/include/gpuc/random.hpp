// Random numbers that need no state between launches.
#pragma once

#include <gpuc/detail/wrong_calls.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace gpuc {

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw: "Parallel random numbers: as easy as 1, 2, 3".
/// Each key makes it another permutation of the counters.
constexpr std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                              std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * counter[2];
    counter = {static_cast<std::uint32_t>(second >> 32) ^ counter[1] ^ key[0],
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32) ^ counter[3] ^ key[1],
               static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return counter;
}

/// The numbers that belong to one item at one step of a simulation. They depend on nothing else, so
/// they are the same on every device. It also serves the standard's distributions as an engine.
class random_stream {
public:
  using result_type = std::uint32_t;

  constexpr random_stream(std::uint64_t seed, std::uint64_t item, std::uint32_t step = 0)
      : seed_(seed), item_(item), block_(std::uint64_t{step} << 32) {}
  GPUC_DETAIL_REFUSE_CONSTRUCTION(random_stream,
                                  "a gpuc::random_stream takes a seed and the item, and may take "
                                  "the step, as in gpuc::random_stream random(seed, i)");

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT32_MAX; }

  constexpr result_type operator()() {
    if (left_ == 0) {
      words_ =
          philox({low(block_), high(block_), low(item_), high(item_)}, {low(seed_), high(seed_)});
      ++block_;
      left_ = 4;
    }
    // An index that changes would keep the words out of a GPU's registers.
    const result_type word = words_[0];
    words_ = {words_[1], words_[2], words_[3], 0};
    --left_;
    return word;
  }

  /// From 0 up to, but without, 1. A `double` takes two words, and a `float` one.
  template <class Real = double> constexpr Real uniform() {
    static_assert(std::is_same_v<Real, float> || std::is_same_v<Real, double>,
                  "a gpuc::random_stream gives variates as float or double");
    const std::uint64_t word = (*this)();
    if constexpr (std::is_same_v<Real, float>)
      return static_cast<float>(static_cast<std::uint32_t>(word >> 8)) * 0x1p-24F;
    else
      return static_cast<double>(static_cast<std::int64_t>((word << 32 | (*this)()) >> 11)) *
             0x1p-53;
  }

  /// With the mean 0 and the variance 1, by Box and Muller's method from two uniform variates.
  template <class Real = double> Real normal() {
    const Real positive = 1 - uniform<Real>();
    const Real angle = static_cast<Real>(6.283185307179586) * uniform<Real>();
    if constexpr (std::is_same_v<Real, float>)
      return __builtin_sqrtf(-2 * __builtin_logf(positive)) * __builtin_cosf(angle);
    else
      return __builtin_sqrt(-2 * __builtin_log(positive)) * __builtin_cos(angle);
  }

  // `First` cannot be deduced without a call, so the address of `uniform<float>` stays unambiguous.
  template <class Real = double, class First>
  auto uniform(const First &, ...)
      GPUC_DETAIL_DELETED("uniform takes no bounds; write lo + (hi - lo) * random.uniform()");
  template <class Real = double, class First>
  auto normal(const First &, ...)
      GPUC_DETAIL_DELETED("normal takes no parameters; write mean + deviation * random.normal()");

private:
  static constexpr std::uint32_t low(std::uint64_t both) {
    return static_cast<std::uint32_t>(both);
  }
  static constexpr std::uint32_t high(std::uint64_t both) { return low(both >> 32); }

  std::uint64_t seed_;
  std::uint64_t item_;
  std::uint64_t block_;
  std::array<std::uint32_t, 4> words_{};
  std::uint32_t left_ = 0;
};

} // namespace gpuc
