// `gpuc --doctor`.
#pragma once

#include "driver/options.h"

namespace gpuc::driver {

/// Returns whether gpuc can compile at all. A missing vendor or card is no failure.
bool runDoctor(const OffloadOptions &options);

} // namespace gpuc::driver
