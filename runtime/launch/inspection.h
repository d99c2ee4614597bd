// Runs a kernel's inspector (abi/kernel_abi.h), which looks for two items that meet.
#pragma once

#include "runtime/launch/staged.h"

namespace gpuc::runtime {

/// Returns true if the inspector must watch the place, in a launch that it verifies.
bool isInspected(const abi::Descriptor &descriptor, const Place &place);

/// Throws a `gpuc::error` that names the race, if there is one. It changes none of the program's
/// data.
void inspect(const Staged &launch);

} // namespace gpuc::runtime
