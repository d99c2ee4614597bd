// From lowered kernels to optimised code for one processor.
#pragma once

#include "codegen/library.h"
#include "codegen/target.h"

namespace gpuc::codegen {

/// Optimises `module` in place, and returns PTX or an object file for the vendor's tool.
llvm::Expected<std::string> compileForGpu(llvm::Module &module, const GpuTarget &target,
                                          llvm::StringRef arch, const DeviceLibrary &library,
                                          const std::string &vendorLibraries);

/// Kernels are optimised at every `-O`. Their functions name the processor.
llvm::Error optimiseForCpu(llvm::Module &module);

/// An object file that is fit for an executable and for a shared library.
llvm::Expected<std::string> compileForCpu(llvm::Module &module);

} // namespace gpuc::codegen
