// Turns every way in which C++ gives up (`throw`, `assert`, the library's checks, `abort`) into a
// call of one marker. What only leads up to it, such as building an exception's text, dies with it.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// `(ptr format, i64, i64, i1 hasCode)`, as in `abi::Site`. It does not return.
inline constexpr llvm::StringLiteral failureMarker = "gpuc.failure";

void cutFailures(llvm::Module &module);

/// The caller ends the block.
llvm::CallInst *createFailure(llvm::IRBuilderBase &builder, const std::string &format,
                              llvm::ArrayRef<llvm::Value *> arguments = {}, bool hasCode = false);

/// Marks the failure of a fallback check, which runs only if the launch asks for it.
void markFallback(llvm::CallInst &failure);
bool isFallback(const llvm::CallInst &failure);

/// Returns the format that prints this text.
std::string escaped(llvm::StringRef text);

/// The text that `value` points to, if it is a constant.
std::optional<std::string> constantText(const llvm::Value *value);

} // namespace gpuc::codegen
