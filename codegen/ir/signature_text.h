// Signatures as YAML. `-save-temps` writes them beside the IR, and `gpuc-opt` reads both. The text
// has only what the passes use, and is no stored format: it may change with any version.
#pragma once

#include "abi/signature.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBufferRef.h>

namespace gpuc::codegen {

std::string formatSignatures(abi::Signatures signatures);

/// A mistake in the syntax is also printed, with its line.
llvm::Expected<abi::Signatures> parseSignatures(llvm::MemoryBufferRef text);

} // namespace gpuc::codegen
