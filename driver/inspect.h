// `gpuc --inspect`.
#pragma once

#include <llvm/Support/Error.h>

namespace gpuc::driver {

/// Describes the bundles in an object, an archive, a shared library or an executable.
llvm::Expected<std::string> inspect(const std::string &path);

} // namespace gpuc::driver
