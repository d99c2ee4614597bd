// The device link: finishes the kernels that call functions of other files.
//
// Only the linker knows which members of which archives a program has. So it runs first, and the
// stored code that it has gathered in its output is exactly what may be used. If kernels wait
// there, they become one more object, and the linker runs again with that.
#pragma once

#include "driver/link/stored_code.h"

namespace gpuc::driver {

/// Without the kernels that `--link-kernels` has finished. Empty for a file that is no ELF object,
/// such as `/dev/null`.
llvm::Expected<std::vector<StoredCode>> findStoredCode(const std::string &linked);

bool hasWaitingKernels(llvm::ArrayRef<StoredCode> files);

/// An object file with the waiting kernels' bundles. Without one, errors have been printed.
std::optional<std::string> linkKernels(llvm::ArrayRef<StoredCode> files,
                                       const OffloadOptions &options);

/// A finished executable or shared library has no use for it.
llvm::Error dropStoredCode(const std::string &linked);

} // namespace gpuc::driver
