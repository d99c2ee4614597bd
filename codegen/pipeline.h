// From the front end's module to entry functions and descriptors, and on to code, for any target.
#pragma once

#include "codegen/ir/device_library.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/pass.h"

namespace gpuc::codegen {

struct LoweringOptions {
  bool keepsLines = false;
  SafetyOptions safety;
};

struct LoweredKernels {
  /// These two have an element for each of the signatures' kernels, unless there are errors.
  std::vector<abi::Descriptor> descriptors;
  std::vector<abi::UsedFields> usedFields;
  std::vector<abi::Diagnostic> errors;
  /// These kernels have no entries.
  abi::Refusals refusals;
};

/// Returns the stages in their order. `lowerKernels` runs all but the last.
llvm::ArrayRef<const Stage *> allStages();

/// Leaves only the entry functions visible in `module`, each named by `abi::entryName`. The
/// module is then the same for all processors of the target.
llvm::Expected<LoweredKernels> lowerKernels(llvm::Module &module, const abi::Signatures &signatures,
                                            const Target &target, const DeviceLibrary &library,
                                            const LoweringOptions &options,
                                            const PassHook &hook = {});

/// Optimises lowered kernels in place, for one processor. For a GPU, it returns the input of the
/// vendor's tool. The CPU's code is made later, mostly with the host's.
llvm::Expected<std::string> compileKernels(llvm::Module &module, const Target &target,
                                           const Processor &processor, const DeviceLibrary &library,
                                           const PassHook &hook = {});

/// Returns an object file of the CPU's kernels, which suits an executable and a shared library.
llvm::Expected<std::string> emitForCpu(llvm::Module &module);

} // namespace gpuc::codegen
