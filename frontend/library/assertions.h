// What libstdc++ 15 and later assert without being asked.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

namespace gpuc::frontend {

/// Takes two kinds of tests out of the kernels' module: the assertions that the library turns on at
/// -O0, which would change gpuc's verdicts, and its hints to the optimiser, such as that a size is
/// not negative, which would keep dead loads alive. Assertions that the program has asked for stay.
void dropLibraryAssertions(llvm::Module &kernels, clang::Preprocessor &preprocessor);

} // namespace gpuc::frontend
