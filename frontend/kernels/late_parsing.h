// Most files use few of the templates in gpuc's headers. Clang can keep a template's body as tokens
// until it is instantiated, which spares those files the cost.
#pragma once

namespace clang {
class CompilerInstance;
} // namespace clang

namespace gpuc::frontend {

/// Turns that on within those headers alone: it changes what names in other code may mean.
void parseTemplatesLate(clang::CompilerInstance &compiler);

} // namespace gpuc::frontend
