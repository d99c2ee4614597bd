// Parses a source file once more, for a GPU.
//
// The pass borrows Clang's SYCL device mode, which takes unannotated code and lets host-only code
// parse. Programs see nothing of it: they get the host's macros, without those of its vector units,
// and `__GPUC_DEVICE__`.
#pragma once

#include "frontend/kernel_finder.h"

#include <llvm/Support/MemoryBufferRef.h>

namespace clang {
class CompilerInvocation;
} // namespace clang

namespace gpuc::frontend {

/// What a device pass takes from the host pass. Any number of threads may read it.
struct Source {
  std::shared_ptr<const clang::CompilerInvocation> invocation;
  std::string predefines;
  /// The file's text, which may have come from a pipe.
  llvm::MemoryBufferRef text;
};

Unit runDevicePass(const Source &source, const std::string &triple);

} // namespace gpuc::frontend
