// The assertions that libstdc++ 15 and later turn on by themselves at -O0.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

namespace gpuc::frontend {

/// Takes them out of the kernels' module, since gpuc's verdicts must be the same at every -O. Those
/// that the program has asked for stay.
void dropDefaultAssertions(llvm::Module &kernels, clang::Preprocessor &preprocessor);

} // namespace gpuc::frontend
