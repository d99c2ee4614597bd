// Where the buffers of a launch lie, as safety_launches.py describes that.
//
// The oracle works on one array of bytes, the image. Each buffer has a slot of it, and all of a
// slot that no buffer covers is a guard zone. A row of a table counts as a buffer, in the table's
// slot.
#pragma once

#include "testsuite/generated/safety_launch.h"

#include <algorithm>
#include <istream>
#include <vector>

namespace safetytest {

using Image = std::vector<unsigned char>;

constexpr std::size_t slotBytes = 64 << 10, leadingGuardBytes = 8 << 10;

/// The rows of both tables follow the named buffers.
constexpr int placementCount = BufferCount + 2 * mostRows;

constexpr bool isTable(int buffer) { return buffer == WrittenTable || buffer == ReadTable; }

constexpr int rowOf(int table, std::int64_t row) {
  return BufferCount + (table - WrittenTable) * mostRows + static_cast<int>(row);
}

constexpr std::int64_t elementSize(int buffer) {
  return buffer == Records ? sizeof(Record) : sizeof(int);
}

/// The most elements that a buffer can have, or the most rows of a table.
constexpr std::int64_t capacityOf(int buffer) {
  return isTable(buffer) ? mostRows : buffer < BufferCount ? 4096 : 224;
}

/// In the order of LAYOUTS in safety_captures.py.
enum class Layout { Pointers, Vectors, Members };

/// In the order of ALLOCATORS in safety_launches.py. `NewOrNull` makes no empty allocation.
enum class Allocator { New, NewOrNull, Malloc, Calloc, Realloc, AlignedNew };

/// Offsets in the image.
struct Bytes {
  std::int64_t first = 0, end = 0;
};

struct Placement {
  /// Buffers with the same pool lie in one allocation. It is negative for one that is not used.
  int pool = -1;
  /// Where element 0 is.
  std::int64_t firstByte = 0;
  /// The pool has at least `lead` elements before element 0, and `size` from there on.
  std::int64_t lead = 0, size = 0;
  bool fitted = false, written = false, isPointer = false;
  /// The first values, which repeat up to the capacity. Without any, the buffer's are random.
  std::vector<int> contents;
};

struct Placements : std::array<Placement, placementCount> {
  [[nodiscard]] const Placement &of(int buffer) const { return (*this)[buffer]; }

  /// A table itself has no bytes, and nor has a row beyond its last.
  [[nodiscard]] bool hasBytes(int buffer) const {
    if (of(buffer).pool < 0 || isTable(buffer))
      return false;
    const int row = buffer - BufferCount;
    return row < 0 || row % mostRows < of(WrittenTable + row / mostRows).size;
  }

  [[nodiscard]] Bytes ownBytes(int buffer) const {
    const Placement &own = of(buffer);
    return {own.firstByte - own.lead * elementSize(buffer),
            own.firstByte + own.size * elementSize(buffer)};
  }

  /// The smallest allocation that holds all the buffers of this one's pool.
  [[nodiscard]] Bytes poolBytes(int buffer) const {
    Bytes pool = ownBytes(buffer);
    for (int other = 0; other < placementCount; ++other)
      if (of(other).pool == of(buffer).pool && hasBytes(other))
        pool = {std::min(pool.first, ownBytes(other).first),
                std::max(pool.end, ownBytes(other).end)};
    return pool;
  }

  /// What a kernel may reach through a buffer.
  [[nodiscard]] Bytes bounds(int buffer) const {
    return of(buffer).isPointer && !isTable(buffer) ? poolBytes(buffer) : ownBytes(buffer);
  }
};

inline std::istream &operator>>(std::istream &in, Placement &buffer) {
  std::int64_t slot = 0, shift = 0;
  std::size_t count = 0;
  in >> buffer.pool >> slot >> shift >> buffer.lead >> buffer.size >> buffer.fitted >>
      buffer.written >> buffer.isPointer >> count;
  buffer.firstByte = slot * slotBytes + leadingGuardBytes + shift * sizeof(int);
  buffer.contents.resize(count);
  for (int &value : buffer.contents)
    in >> value;
  return in;
}

} // namespace safetytest
