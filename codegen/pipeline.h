// From the front end's module to entry functions and descriptors, for any target.
#pragma once

#include "abi/signature.h"
#include "codegen/library.h"
#include "codegen/safety_options.h"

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
};

/// Leaves only the entry functions visible in `module`, each named by `abi::entryName`. The
/// module is then the same for all processors of the target.
llvm::Expected<LoweredKernels> lowerKernels(llvm::Module &module, const abi::Signatures &signatures,
                                            TargetKind target, const DeviceLibrary &library,
                                            const LoweringOptions &options);

} // namespace gpuc::codegen
