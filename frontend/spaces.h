// The spaces that are constants where their kernels are launched.
#pragma once

#include "bundler/signature.h"

#include <clang/AST/DeclCXX.h>

namespace gpuc::frontend {

using KnownAxes = decltype(bundler::Kernel::knownAxes);

/// By the class of the kernel. Of several launches of one, the first with a constant counts.
llvm::DenseMap<const clang::CXXRecordDecl *, KnownAxes>
findConstantSpaces(clang::ASTContext &context, llvm::ArrayRef<clang::Decl *> definitions);

} // namespace gpuc::frontend
