// What a team's phases write whatever the data, and so need not go to the device.
#pragma once

#include "codegen/footprint.h"

namespace gpuc::codegen {

/// Their starts depend on the item's indices in its team too.
std::vector<abi::Run> findCoversOfPhases(const KernelIr &kernel, const Slots &slots,
                                         const Footprint &footprint);

} // namespace gpuc::codegen
