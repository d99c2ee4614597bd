// Finds programs that count on a device having its own copy of mapped data.
//
// gpuc has one memory, as a device that shares the host's has, and OpenMP allows that. So `map`
// moves nothing, and every write is seen on both sides at once. A program that was written for two
// copies can tell only where one side reads data that the other has changed and not sent. This
// follows the variables of one function in the order of its text, and finds such reads.
#pragma once

#include "abi/signature.h"

#include <clang/AST/Decl.h>

namespace gpuc::frontend::openmp {

std::vector<abi::Diagnostic> findTwoCopies(const clang::FunctionDecl &function);

} // namespace gpuc::frontend::openmp
