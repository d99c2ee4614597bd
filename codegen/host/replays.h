// Prepares the host's own versions of a file's kernels for the runtime's replay (abi/replay.h).
#pragma once

#include <llvm/IR/Module.h>

namespace gpuc::codegen {

struct Replays {
  /// True if a sanitizer or a coverage tool sees the host's code.
  bool areInstrumented = false;
  /// True if Clang zeroes every local for the replays' sake alone.
  bool zeroesLocals = false;
  /// These are names in the host's module. Each kernel has its `item`, and a reduction then its
  /// `combine` and `initial`.
  std::vector<std::vector<std::string>> kernels;
  /// Kernels may call these too, through pointers or from other files.
  std::vector<std::string> callees;

  /// Has a constructor give a kernel's functions to the runtime.
  void announce(llvm::Module &host, std::size_t kernel, llvm::Constant &record) const;

  /// Within the kernels' reach, a nested reduction becomes a loop during a replay, and a print
  /// gets its stream back. Outside it, locals lose their zeros again.
  void applyKernelRules(llvm::Module &host) const;
};

} // namespace gpuc::codegen
