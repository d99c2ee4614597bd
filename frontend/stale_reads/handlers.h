// A kernel that can fail may return early on resident data, and its error then comes from a later
// call, at the latest from the end of the `resident`. Only a handler *within* that scope can tell
// the difference, so a file that may have one gets launches that wait.
#pragma once

#include <clang/AST/Decl.h>

namespace gpuc::frontend {

/// Makes `gpuc::detail::catches_within_resident` return true if that may be so. `functions` are all
/// of the user's.
void noteHandlers(clang::ASTContext &context,
                  llvm::ArrayRef<const clang::FunctionDecl *> functions);

} // namespace gpuc::frontend
