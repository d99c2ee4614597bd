#pragma once

#include "runtime/support/ranges.h"

namespace gpuc::runtime {

/// Whether `range` starts in memory that has another name too: a file, a second mapping or another
/// process. False if the system does not tell.
bool isSharedMapping(Range range);

} // namespace gpuc::runtime
