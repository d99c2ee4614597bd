// Says where the calls run that offer kernels, such as those of the standard algorithms.
#pragma once

#include "driver/options.h"
#include "frontend/kernels/kernel_sources.h"

namespace gpuc::driver {

/// `describe` returns the lines for a remark on a kernel that has been accepted. Returns the errors
/// that the options make of refusals.
std::vector<abi::Diagnostic> tellOfOffers(clang::SourceManager &sources,
                                          const OffloadOptions &options,
                                          llvm::ArrayRef<frontend::Offer> offers,
                                          const abi::Refusals &refusals,
                                          llvm::function_ref<std::string(std::size_t)> describe);

} // namespace gpuc::driver
