// Makes sure that a device pass has compiled the host's kernels, over the host's layouts.
#pragma once

#include "bundler/signature.h"

namespace gpuc::driver {

/// Gives `device` the host's kernels, in the host's order, and the host's numbers for the traits'
/// functions. A kernel whose key is missing or doubled is an error.
std::vector<bundler::Diagnostic> matchKernels(const bundler::Signatures &host,
                                              bundler::Signatures &device);

/// Whether `matchKernels` would leave them as they are.
bool hasSameKernels(const bundler::Signatures &host, const bundler::Signatures &device);

/// Safety rule 6, for what the device's code for each kernel uses.
std::vector<bundler::Diagnostic> compareLayouts(const bundler::Signatures &host,
                                                const bundler::Signatures &device,
                                                const std::vector<bundler::UsedFields> &used);

} // namespace gpuc::driver
