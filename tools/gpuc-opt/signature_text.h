// Signatures as YAML, for tests that are written by hand. The text has only what the passes use,
// and is no stored format: it may change with any version.
#pragma once

#include "abi/signature.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBufferRef.h>

namespace gpuc::codegen {

std::string formatSignatures(abi::Signatures signatures);

/// Takes YAML if the file's name says so, and otherwise what `-save-temps` has written. A mistake
/// in the syntax is also printed, with its line.
llvm::Expected<abi::Signatures> parseSignatures(llvm::MemoryBufferRef text);

} // namespace gpuc::codegen
