// Makes sure that a device parse has compiled the host's kernels, over the host's layouts.
#pragma once

#include "abi/signature.h"

namespace gpuc::driver {

/// Gives `device` the host's kernels, in the host's order, and the host's numbers for the traits'
/// functions. A kernel whose key is missing or doubled is an error.
std::vector<abi::Diagnostic> matchKernels(const abi::Signatures &host, abi::Signatures &device);

/// Whether `matchKernels` would leave them as they are.
bool hasSameKernels(const abi::Signatures &host, const abi::Signatures &device);

/// Safety rule 5, for what the device's code for each kernel uses.
abi::Refusals compareLayouts(const abi::Signatures &host, const abi::Signatures &device,
                             const std::vector<abi::UsedFields> &used);

} // namespace gpuc::driver
