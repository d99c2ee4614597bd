// Which of the process's code gpuc has compiled (abi/boundary.h).
#pragma once

#include "runtime/support/ranges.h"

#include <array>
#include <atomic>
#include <span>

namespace gpuc::runtime {

/// It takes no lock.
bool isMarked(const void *code);

/// `code` is in ascending order, and does not overlap.
void setMarkedCode(std::vector<Range> code);

/// The code of a few libraries. A signal's handler may ask it.
class CodeRanges {
public:
  void set(std::span<const Range> code);
  [[nodiscard]] bool contains(std::uintptr_t address) const;

private:
  /// These are the ranges' ends, with zeros after them.
  std::array<std::atomic<std::uintptr_t>, 16> ends{};
};

} // namespace gpuc::runtime
