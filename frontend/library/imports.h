// Lets a GPU's parse import modules, which a build makes only for the host.
//
// That parse has the host's macros and layouts, so the host's syntax trees serve it too. Only the
// text behind `#ifdef __GPUC_DEVICE__` is missing from them.
#pragma once

namespace clang {
class ASTDeserializationListener;
class CompilerInstance;
} // namespace clang

namespace gpuc::frontend {

/// Returns true if the options say where to find modules.
bool mayImport(clang::CompilerInstance &compiler);

/// Must come after the syntax tree's context is made, and before the parse starts.
void acceptHostModules(clang::CompilerInstance &compiler);

/// A module knows the host's built-in functions by numbers that are a GPU's own in its parse. This
/// listener gives them their numbers there.
clang::ASTDeserializationListener &builtinRenumberer();

/// Makes it an error to include gpuc's headers after a module has brought them, since Clang crashes
/// as it merges them.
void refuseLateIncludes(clang::CompilerInstance &compiler);

} // namespace gpuc::frontend
