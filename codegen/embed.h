// Puts the bundle, the CPU's kernels and their records (bundler/kernel_abi.h) in the host's module.
#pragma once

#include <llvm/IR/Module.h>

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen {

class Embedding {
public:
  /// `cpu` holds the CPU's entry functions. The names are those of functions in the host's module:
  /// each kernel's `descriptor_of`, and the traits' count functions.
  Embedding(llvm::Module &cpu, llvm::StringRef bundle, std::vector<std::string> descriptorNames,
            std::vector<std::string> countNames);

  /// The kernels join the host's pipeline at its end: they are optimised already.
  void registerWith(llvm::PassBuilder &builder) const;

private:
  void referToRecords(llvm::Module &host) const;
  void defineRecords(llvm::Module &host) const;

  std::string bitcode;
  std::vector<std::string> descriptors;
  std::vector<std::string> countFunctions;
};

} // namespace gpuc::codegen
