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
  [[nodiscard]] bool contains(std::uintptr_t address) const {
    using enum std::memory_order;
    for (std::size_t k = 0; k < ends.size() && ends[k].load(relaxed) != 0; k += 2)
      if (ends[k].load(relaxed) <= address && address < ends[k + 1].load(relaxed))
        return true;
    return false;
  }

private:
  /// These are the ranges' ends, with zeros after them.
  std::array<std::atomic<std::uintptr_t>, 16> ends{};
};

} // namespace gpuc::runtime
