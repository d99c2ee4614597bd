// Lists of integers that differ by a fixed step, as those of the launches in a counted loop do.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpuc::runtime {

/// The lists `first + t * step`, for each `t` from 0 up to `length`. None of them overflows.
struct Progression {
  std::vector<std::int64_t> first;
  /// Empty if the length is 1, and otherwise not all zeros.
  std::vector<std::int64_t> step = {};
  std::int64_t length = 1;

  [[nodiscard]] std::vector<std::int64_t> at(std::int64_t t) const;
  /// Only as many integers are compared as `list` has. They include all that change.
  [[nodiscard]] bool contains(std::span<const std::int64_t> list) const;
};

} // namespace gpuc::runtime
