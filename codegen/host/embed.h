// Ties the host's module to its kernels.
#pragma once

#include "codegen/host/records.h"
#include "codegen/host/replays.h"
#include "codegen/host/weak_uses.h"
#include "codegen/ir/large_functions.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/Support/Error.h>

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen {

/// Makes it an error if a launch has got no kernel, because the front end has not seen its source.
/// It must follow `Embedding::registerWith`.
void refuseStrayKernels(llvm::PassBuilder &builder);

struct Embedding {
  /// These are names in the host's module: each kernel's `descriptor_of`, and those of
  /// `Signatures::hostSymbols`.
  std::vector<std::string> descriptors;
  std::vector<std::string> hostSymbols;
  /// These are the positions of the traits' count functions among the latter.
  std::vector<std::uint32_t> countFunctions;
  /// True if a raw pointer can be reached from some kernel's captures.
  bool takesPointers = false;
  /// For each kernel, whether it waits for the link.
  llvm::BitVector waits;
  /// That of the file's stored code; empty if it has none.
  std::string id;
  /// Waits for the bitcode of the other kernels' CPU module, with their record. It is null if there
  /// are none.
  std::function<llvm::Expected<std::string>()> finished;
  /// For the top level of the host's module.
  std::string assembly;
  std::vector<WeakUse> weakUses;
  /// Nothing, unless the file is built for a debugger, a sanitizer or coverage.
  std::optional<Replays> replays;
  /// This serves the host's back end, which compiles the CPU's kernels.
  mutable BackEndGate gate;

  /// The kernels join the host's pipeline at its end: they are optimised already.
  void registerWith(llvm::PassBuilder &builder) const;
};

} // namespace gpuc::codegen
