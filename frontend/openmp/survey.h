// Finds the directives of a file that has been parsed as plain OpenMP, and translates them.
#pragma once

#include "frontend/openmp/writer.h"

namespace gpuc::frontend::openmp {

class Survey {
public:
  /// Watches the preprocessor, which must not have started.
  explicit Survey(clang::Preprocessor &preprocessor);

  Rewrites finish(clang::ASTContext &context, const Bans &bans) const;

private:
  Tokens tokens;
  llvm::DenseMap<clang::SourceLocation, PragmaKey> pragmas;
};

} // namespace gpuc::frontend::openmp
