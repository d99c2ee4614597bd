// The spaces that are constants where their kernels are launched.
#pragma once

#include "abi/signature.h"

#include <clang/AST/DeclCXX.h>

namespace gpuc::frontend {

using KnownAxes = decltype(abi::Kernel::knownAxes);

/// By the kernel's class and rank. Of several launches, the first with a constant counts.
using ConstantSpaces = llvm::DenseMap<std::pair<const clang::CXXRecordDecl *, unsigned>, KnownAxes>;

ConstantSpaces findConstantSpaces(clang::ASTContext &context,
                                  llvm::ArrayRef<clang::Decl *> definitions);

} // namespace gpuc::frontend
