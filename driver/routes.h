// Where each of Clang's options goes. One that the table does not list goes wherever Clang sends
// it, and every parse over a file reads the source under it.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/Error.h>

namespace llvm::opt {
class Arg;
} // namespace llvm::opt

namespace gpuc::driver {

enum class Route : std::uint8_t {
  Everywhere,
  Gpuc,      ///< gpuc gives it a meaning of its own, and Clang never sees it.
  Host,      ///< Only the host's parse gets it.
  NoKernels, ///< As with Clang, but an error for a file that has kernels.
  NoRuntime, ///< The link's output is linked again, so it gets neither the runtime nor a device
             ///< link.
};

Route routeOf(const llvm::opt::Arg &argument);

/// These two take the arguments of `-cc1`.
llvm::SmallVector<const char *> withoutHostOptions(llvm::ArrayRef<const char *> arguments);
llvm::Error refuseOptionsForKernels(llvm::ArrayRef<const char *> arguments);

/// In Markdown, as the manual has it.
std::string formatRoutes();

} // namespace gpuc::driver
