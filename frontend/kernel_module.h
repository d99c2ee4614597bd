// Generates the IR of a file's kernels.
//
// Every pass does this with a code generator of its own and with fixed options, so that the IR, and
// with it every verdict, is the same at each `-O` and under sanitizers or coverage.
#pragma once

#include "frontend/kernel_finder.h"

#include <clang/AST/GlobalDecl.h>

namespace gpuc::frontend {

/// A function that the module must define, and where to put its name. One that serves other files
/// has no such place.
struct Root {
  clang::GlobalDecl function;
  std::string *name = nullptr;
  bool hasNarrowIndex = false;
};

/// `definitions` are the file's top-level declarations. A global that is mutable or initialised at
/// run time is only declared in the module, so that nothing can mistake its first value for its
/// only one.
void generateKernelModule(clang::CompilerInstance &compiler,
                          llvm::ArrayRef<clang::Decl *> definitions, llvm::ArrayRef<Root> roots,
                          Unit &unit);

} // namespace gpuc::frontend
