// Reads, writes and joins modules of bitcode.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

std::string toBitcode(const llvm::Module &module);
llvm::Expected<std::unique_ptr<llvm::Module>> fromBitcode(llvm::StringRef bitcode,
                                                          llvm::LLVMContext &context);

/// Opens a library's file. Its functions are read only when a link needs them.
llvm::Expected<std::unique_ptr<llvm::Module>> loadBitcode(const std::string &path,
                                                          llvm::LLVMContext &context);

/// Moves all of `other` into `module`, whose flags stay as they are. The cause of an error has gone
/// to the context's handler.
llvm::Error absorb(llvm::Module &module, std::unique_ptr<llvm::Module> other);

/// Links the definitions from a bitcode file that `module` needs. They take on its processor.
llvm::Error linkBitcode(llvm::Module &module, const std::string &path);

/// Makes every definition private but the entry functions.
void keepOnlyEntries(llvm::Module &module);

/// Makes `function` follow the target machine, and not the one for which it was generated.
void forgetProcessor(llvm::Function &function);

} // namespace gpuc::codegen
