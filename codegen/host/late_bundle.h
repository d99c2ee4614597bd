// Lets the host's back end run while the GPUs' images are still being made.
//
// LLVM emits a module's variables after its last function. Until then, the bundle need only be
// declared.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

namespace gpuc::codegen {

/// While it lives, the CPU's back end fills in a module's undefined bundle at the last moment. No
/// other thread may be setting up a back end when it is made or destroyed.
class LateBundle {
public:
  using Maker = std::function<llvm::Expected<std::string>()>;

  explicit LateBundle(Maker make);

private:
  llvm::RegisterTargetPassConfigCallback registration;
};

} // namespace gpuc::codegen
