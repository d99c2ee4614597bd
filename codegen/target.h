// What differs between GPU vendors. A new one is a file like nvptx.cpp and a column of the ABI
// table.
#pragma once

#include "codegen/abi_table.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/CodeGen.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

struct GpuTarget {
  TargetKind kind;
  const char *triple;
  /// The synchronisation scope of one whole card.
  const char *deviceScope;
  /// What the vendor's tool takes as its input.
  llvm::CodeGenFileType output;

  bool (*knowsArch)(llvm::StringRef arch);
  std::string (*features)(llvm::StringRef arch);
  /// Adds the calling convention and the launch bounds.
  void (*makeKernel)(llvm::Function &entry);
  /// `libraries` is libdevice's file, or the folder of the ROCm device libraries.
  llvm::Error (*linkVendor)(llvm::Module &module, llvm::StringRef arch,
                            const std::string &libraries);
  /// The last changes before the back end runs.
  void (*finish)(llvm::Module &module);
  /// Changes to the back end's output; null if it needs none.
  std::string (*repair)(llvm::StringRef output);
};

extern const GpuTarget nvptxTarget;
extern const GpuTarget amdgpuTarget;

inline const GpuTarget &gpuTarget(TargetKind kind) {
  return kind == TargetKind::Nvptx ? nvptxTarget : amdgpuTarget;
}

} // namespace gpuc::codegen
