// Runs a kernel's inspector (abi/kernel_abi.h), which looks for two items that meet.
#pragma once

#include "runtime/launch/staged.h"

namespace gpuc::runtime {

/// Returns true if the inspector must look for races in the place.
bool isInspected(const Staged &launch, const Place &place);

bool seeksRaces(const Staged &launch);

/// Returns an object that the kernel writes, and index data that overlaps it. The inspector would
/// read that as it is now, and an item as it has written it under the other name.
std::optional<std::pair<std::uint32_t, std::uint32_t>> findWrittenIndexData(const Staged &launch);

/// Returns `IfShared` if the launch is of that kind, and otherwise `Always`.
abi::Inspected leastInspected(const Staged &launch);

/// Throws a `gpuc::error` that names the race, if there is one. Returns false if some item will
/// fail. It changes none of the program's data.
bool inspect(const Staged &launch);

} // namespace gpuc::runtime
