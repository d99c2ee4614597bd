// What a launch does to a range of the device's memory, and whether two launches meet only item by
// item.
#pragma once

#include "runtime/support/ranges.h"
#include "solver/solver.h"

namespace gpuc::runtime {

/// How the bytes that an item uses follow its position in row-major order.
class Walk {
public:
  /// Any item may use any of the bytes.
  Walk() = default;
  /// The object lies at `address`.
  Walk(const solver::Stepping &stepping, std::uintptr_t address, std::span<const abi::Axis> space);

  bool operator==(const Walk &) const = default;
  /// Returns true if two items, one of each walk, can share a byte only at the same position.
  [[nodiscard]] bool keepsStepWith(const Walk &other) const;
  /// Returns how many bytes an item uses, or 0 if that is unknown.
  [[nodiscard]] std::int64_t width() const {
    return room == 0 ? 0 : static_cast<std::int64_t>(first.size());
  }
  /// Returns true if the items' bytes follow each other, and fill just `range`.
  [[nodiscard]] bool fills(Range range, std::int64_t items) const;

private:
  struct Dimension {
    std::int64_t stride;
    std::int64_t count;
    bool operator==(const Dimension &) const = default;
  };

  /// The first item uses these.
  Range first;
  /// Items would still be apart if each used so many bytes.
  std::int64_t room = 0;
  /// The innermost dimension comes first, and those that continue each other are one. The outermost
  /// has no count, since the positions do not depend on that.
  std::array<Dimension, 4> shape = {};
};

struct Touch {
  Range range;
  bool writes = false;
  Walk walk;
  /// This is the object's number in the kernel's descriptor.
  std::uint32_t object = 0;
};

} // namespace gpuc::runtime
