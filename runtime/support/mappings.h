// What the operating system knows of a range of the host's memory.
#pragma once

#include "runtime/support/ranges.h"

namespace gpuc::runtime {

/// Returns true if another address or another process may reach these bytes.
bool isSharedMapping(Range range);

enum class Mapping : std::uint8_t {
  /// It is private, and the program may read and write it.
  Ordinary,
  /// It is private and read-only.
  Constant,
  /// It is shared, executable or the main thread's stack, or is not all of one kind.
  Other,
};

Mapping mappingOf(Range range);

bool isReadOnly(std::uintptr_t address);

/// Returns the parts of private and anonymous memory that nothing has touched, and which are zero.
/// To be quick, it finds none unless the first or the middle page is such.
std::vector<Range> untouchedParts(Range range);

} // namespace gpuc::runtime
