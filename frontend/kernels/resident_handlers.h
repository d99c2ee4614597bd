// Decides whether a source file may catch the error of a launch within the scope of a `resident`.
// If so, a launch on its resident data that can fail must wait, and throw its own error.
#pragma once

namespace clang {
class ASTContext;
} // namespace clang

namespace gpuc::frontend {

/// Writes the answer into `gpuc::detail::catches_within_resident`.
void noteHandlers(clang::ASTContext &context);

} // namespace gpuc::frontend
