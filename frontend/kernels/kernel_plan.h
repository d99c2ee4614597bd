// Asks all sources of kernels what they know of a file.
#pragma once

#include "frontend/kernels/kernel_sources.h"

namespace gpuc::frontend {

KernelPlan planKernels(clang::ASTContext &context, llvm::ArrayRef<clang::Decl *> definitions,
                       llvm::ArrayRef<const clang::FunctionDecl *> kernels,
                       const openmp::Rewrites *openMp);

} // namespace gpuc::frontend
