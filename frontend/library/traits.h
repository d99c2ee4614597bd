// Reads users' specialisations of `gpuc::buffer_traits`.
#pragma once

#include "abi/signature.h"

#include <clang/AST/DeclCXX.h>

namespace clang {
class Sema;
} // namespace clang

namespace gpuc::frontend {

/// Returns null if the file does not declare that name.
clang::NamedDecl *findInLibrary(clang::ASTContext &context, llvm::StringRef qualifiedName);

/// For each member of `record` that a trait lists, the function that counts its elements.
llvm::DenseMap<const clang::FieldDecl *, clang::CXXMethodDecl *>
findCountFunctions(clang::Sema &sema, const clang::CXXRecordDecl &record,
                   std::vector<abi::Diagnostic> &errors);

} // namespace gpuc::frontend
