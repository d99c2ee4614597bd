// Which of the process's code gpuc has compiled (abi/boundary.h).
#pragma once

#include "runtime/support/ranges.h"

namespace gpuc::runtime {

/// It takes no lock.
bool isMarked(const void *code);

/// `code` is in ascending order, and does not overlap.
void setMarkedCode(std::vector<Range> code);

} // namespace gpuc::runtime
