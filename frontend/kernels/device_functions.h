// `[[gpuc::device]]`: functions that kernels in other files call.
#pragma once

#include "abi/signature.h"

#include <clang/AST/GlobalDecl.h>

namespace gpuc::frontend {

bool isDeviceFunction(const clang::FunctionDecl &function);

/// The definitions, among a file's top-level declarations, that other files cannot make themselves.
std::vector<clang::GlobalDecl> findDeviceDefinitions(llvm::ArrayRef<clang::Decl *> definitions);

/// What a file assumes of a function that it calls or defines, without the symbol.
abi::DeviceFunction describeDeviceFunction(const clang::FunctionDecl &function);

} // namespace gpuc::frontend
