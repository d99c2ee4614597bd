// Names a kernel by the program's own line, even if a wrapper such as `forall` launches it.
#pragma once

#include <clang/AST/DeclTemplate.h>

namespace gpuc::frontend {

struct KernelName {
  /// This is where the lambda, or the call operator, is written.
  clang::SourceLocation location;
  /// Such as `in axpy<float>, through forall`. It is empty if the line says all.
  std::string qualifier;
  /// True if the function that is launched only wraps the one at `location`.
  bool isWrapped = false;
};

KernelName nameKernel(const clang::CXXRecordDecl &function);

/// Returns the last of the arguments that is a lambda or a function object of the program's own, or
/// else null.
const clang::CXXRecordDecl *lastOwnFunction(llvm::ArrayRef<clang::TemplateArgument> arguments);

} // namespace gpuc::frontend
