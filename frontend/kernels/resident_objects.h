// `gpuc::resident keep{object}`: finds the containers in an object.
#pragma once

namespace clang {
class Sema;
} // namespace clang

namespace gpuc::frontend {

/// Writes the bodies of the instances of `gpuc::detail::for_each_member`. The file must have parsed
/// without errors, and its code must not have been generated yet.
void listResidentMembers(clang::Sema &sema);

} // namespace gpuc::frontend
