// Finds the `[[gpuc::device]]` functions that a file's kernels call, among the files of a link.
#pragma once

#include "driver/link/stored_code.h"

namespace gpuc::driver {

class Resolver {
public:
  struct Result {
    /// With every function that could be found. The others are marked for the legality check.
    std::unique_ptr<llvm::Module> module;
    abi::Signatures signatures;
    /// The ids of the files that it is made of.
    std::vector<std::string> sources;
    /// Where two files disagree on a function's type, or on a layout.
    std::vector<abi::Diagnostic> errors;
  };

  explicit Resolver(llvm::ArrayRef<StoredCode> files);

  /// For the vendor of `job`; without one, for the CPU. Several threads may call it.
  Result resolve(const StoredCode &file, const DeviceJob *job, llvm::LLVMContext &context) const;

private:
  /// By symbol.
  llvm::StringMap<const StoredCode *> definers;
};

} // namespace gpuc::driver
