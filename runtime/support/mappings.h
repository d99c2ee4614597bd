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

bool isReadable(std::uintptr_t address);
bool isReadOnly(std::uintptr_t address);

/// Does what `mremap` does, for pages that the system has come to count as several mappings. The
/// guard's work can leave them so, and `mremap` refuses to move or extend more than one.
void *remapPieces(Range pages, std::size_t bytes, int flags, void *target);

/// Returns the parts of private and anonymous memory that nothing has touched, and which are zero.
/// To be quick, it finds none unless the first or the middle page is such.
std::vector<Range> untouchedParts(Range range);

} // namespace gpuc::runtime
