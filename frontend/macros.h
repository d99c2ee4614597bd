// The macros of the parses that follow the host's.
//
// With the macros of the CPU's vector units, libraries put x86 intrinsics into the code that
// kernels call, so a GPU's parse hides them. Eigen also aligns its types by them, and uses inline
// assembly even for `min`. Its own macros therefore fix the host's alignment and turn the vector
// code off, and the CPU's kernels of a file that uses it come from a parse of their own.
#pragma once

#include "frontend/source.h"

namespace clang {
class Preprocessor;
class SourceManager;
} // namespace clang

namespace gpuc::frontend {

/// For `Source::libraryMacros`, once the host's preprocessor has read the file.
std::string libraryMacrosOf(const clang::Preprocessor &host);

std::string predefinesFor(const Source &source, ParseKind kind, bool hidesVectorMacros);

/// Reads a file with the macros of its parse. `attempt(predefines, isLast)` returns an optional,
/// which unless `isLast` is empty if the file has errors, or if `ownCodeNamesVectorMacro`.
auto readWithMacros(const Source &source, ParseKind kind, auto attempt) {
  if (kind == ParseKind::Gpu)
    if (auto result = attempt(predefinesFor(source, kind, true), false))
      return std::move(*result);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the last attempt has a result.
  return std::move(*attempt(predefinesFor(source, kind, false), true));
}

/// Such code may choose a block size by them, so they must stay visible for the parses to agree.
bool ownCodeNamesVectorMacro(const clang::SourceManager &sources);

} // namespace gpuc::frontend
