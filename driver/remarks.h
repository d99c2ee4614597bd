// What the compiler says of a kernel, for `-Rgpuc` and `--inspect`.
#pragma once

#include "driver/device_job.h"

namespace gpuc::driver {

/// The name of the function that launches it.
llvm::StringRef launchOf(const abi::Descriptor &descriptor);

/// Such as "in and out".
llvm::StringRef directionOf(const abi::Descriptor &descriptor, std::uint32_t object);

/// Returns a line for each of a kernel's captures and images, each after a line break.
std::string detailsOf(std::size_t kernel, llvm::ArrayRef<DeviceResult> devices);

/// One for each kernel that is not offered. The CPU's result comes first.
std::vector<abi::Diagnostic> makeRemarks(const abi::Signatures &signatures,
                                         llvm::ArrayRef<DeviceResult> devices);

} // namespace gpuc::driver
