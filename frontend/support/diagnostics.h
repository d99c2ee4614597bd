// Diagnostics cross from parse to parse as plain data, and are printed through the host parse's
// Clang.
#pragma once

#include "abi/signature.h"

#include <clang/Basic/SourceManager.h>

namespace gpuc::frontend {

abi::Location toLocation(const clang::SourceManager &sources, clang::SourceLocation location);

/// Reports each error once, however many parses have found it.
void report(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> errors);

void remark(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> remarks);

/// `-Werror` makes no errors of these, so that a new one breaks no build.
void warn(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> warnings);

/// For the link, which has parsed nothing. It quotes the files that it can open.
void printWithoutSource(llvm::function_ref<void(clang::SourceManager &)> print);

} // namespace gpuc::frontend
