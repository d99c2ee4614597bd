// Runs a kernel's inspector (abi/kernel_abi.h), which looks for two items that meet.
#pragma once

#include "runtime/launch/staged.h"

namespace gpuc::runtime {

/// Returns true if the inspector must watch the place, in a launch that it verifies.
bool isInspected(const abi::Descriptor &descriptor, const Place &place);

/// Returns `IfShared` if the launch is of that kind, and otherwise `Always`.
abi::Inspected leastInspected(const Staged &launch);

/// Throws a `gpuc::error` that names the race, if there is one. Returns false if some item will
/// fail. It changes none of the program's data.
bool inspect(const Staged &launch);

} // namespace gpuc::runtime
