// The bodies of the templates in <gpuc/algorithms/> are long, and most files use none of them.
// Clang can keep a template's body as tokens until it is instantiated, which spares those files the
// cost.
#pragma once

namespace clang {
class CompilerInstance;
} // namespace clang

namespace gpuc::frontend {

/// Turns that on within those headers alone: it changes what names in other code may mean.
void parseAlgorithmsLate(clang::CompilerInstance &compiler);

} // namespace gpuc::frontend
