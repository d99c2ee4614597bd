// gpuc's headers come in with <execution>, into programs that have never heard of them. Unlike the
// standard library's, they use ordinary names, which such a program may have as macros.
#pragma once

namespace clang {
class Preprocessor;
} // namespace clang

namespace gpuc::frontend {

/// While the preprocessor reads one of gpuc's headers, it then knows none of the program's macros
/// but those with reserved names, and `NDEBUG`.
void hideMacrosFromHeaders(clang::Preprocessor &preprocessor);

} // namespace gpuc::frontend
