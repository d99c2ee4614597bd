// Gives any file, with kernels or without, what lets data stay on the device while its code runs:
// a mark on each function, and a test wherever control may leave marked code (abi/boundary.h).
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen::boundary {

/// The CPU's kernels have this attribute. They run within the runtime, and need no tests.
inline constexpr llvm::StringLiteral kernelAttribute = "gpuc-kernel";

struct Options {
  /// False under `-fno-gpuc-defer`.
  bool letsDataStay = true;
  /// True if link-time optimisation follows.
  bool mayBeInlined = false;
};

/// Returns true if the module is for the host, and has code that has not been through the pass.
bool needsBoundaries(const llvm::Module &module);

/// This comes before the optimiser, and keeps the calls of a replaced `operator delete` in sight.
void keepReleasesApart(llvm::Module &module);

/// This comes after the optimiser.
void addBoundaries(llvm::Module &module, Options options);

} // namespace gpuc::codegen::boundary
