// Kernels that call `[[gpuc::device]]` functions of other files.
//
// Such a kernel, and each such function, is set aside as the front end has made it. The link puts
// them into one module, and only then does the pipeline run. So they are inlined, and every rule
// sees them, just as if they had been in a header.
#pragma once

#include "abi/signature.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

/// One file's share of a device link, for one target.
struct Part {
  abi::Signatures signatures;
  std::string bitcode;

  void fields(auto &archive) { archive(signatures, bitcode); }
};

/// For each kernel, whether it can reach a function of another file.
llvm::BitVector findWaitingKernels(llvm::Module &module, const abi::Signatures &signatures);

/// Keeps the kernels whose bit is `wanted`.
abi::Signatures selectKernels(abi::Signatures signatures, const llvm::BitVector &bits, bool wanted);

/// A module of just the kernels and the device functions in `signatures`, and of what they reach.
/// Drops from `signatures` the functions that nothing reaches.
std::unique_ptr<llvm::Module> setAside(llvm::Module &module, abi::Signatures &signatures);

} // namespace gpuc::codegen
