// `gpuc::resident keep{object}`: finds the containers in an object.
#pragma once

#include <clang/AST/DeclCXX.h>

namespace clang {
class Sema;
} // namespace clang

namespace gpuc::frontend {

/// For each class that is made resident, or is a part of one: its members that are or hold
/// containers, and those that `buffer_traits` lists.
using KeptMembers =
    llvm::DenseMap<const clang::CXXRecordDecl *, std::vector<const clang::FieldDecl *>>;

/// Writes the bodies of the instances of `gpuc::detail::for_each_member`. The file must have parsed
/// without errors, and its code must not have been generated yet.
KeptMembers listResidentMembers(clang::Sema &sema);

} // namespace gpuc::frontend
