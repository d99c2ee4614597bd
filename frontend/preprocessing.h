// `-E` and `-M`, for all parses at once.
//
// The output is the host's text. Where another parse would read a different one, that follows,
// compressed, in a line `#pragma gpuc text KIND "BASE64"`, with line markers for the headers that
// only it includes. So a compiler cache sees every change, and compiling the output gives the same
// kernels as compiling the source.
#pragma once

#include "frontend/source.h"

#include <functional>

namespace gpuc::frontend {

using InvocationMaker = std::function<std::shared_ptr<const clang::CompilerInvocation>()>;

/// Takes the place of Clang's two actions. `forDevices` makes `Source::invocation`.
std::unique_ptr<clang::FrontendAction> makePreprocessingAction(InvocationMaker forDevices);

bool carriesText(llvm::StringRef preprocessed, ParseKind kind);
/// A damaged text comes back as an `#error`.
std::string carriedText(llvm::StringRef preprocessed, ParseKind kind);

/// Adds to what `-M` and `-MD` write.
void addDependencies(clang::CompilerInstance &compiler, llvm::ArrayRef<Header> headers);

} // namespace gpuc::frontend
