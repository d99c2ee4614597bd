// The steps from lowered kernels to optimised code for one processor.
#pragma once

#include "codegen/ir/device_library.h"
#include "codegen/ir/optimiser.h"

#include <llvm/Target/TargetMachine.h>

namespace gpuc::codegen {

/// While it lives, it keeps LLVM's errors, which would otherwise end the process, and drops its
/// other messages.
class ErrorTrap {
public:
  explicit ErrorTrap(llvm::LLVMContext &watched);
  ErrorTrap(const ErrorTrap &) = delete;
  ErrorTrap &operator=(const ErrorTrap &) = delete;
  ~ErrorTrap() { context.setDiagnosticHandlerCallBack(nullptr); }

  std::string text;

private:
  llvm::LLVMContext &context;
};

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const llvm::Module &module, const Target &target, llvm::StringRef arch);

/// Gives all functions the machine's processor, since inlining needs a callee's to be its caller's.
void setProcessor(llvm::Module &module, const llvm::TargetMachine &machine);

/// Narrows atomics to one GPU, and spells their ordering as fences, which every back end keeps.
void lowerGpuAtomics(llvm::Module &module, const Target &target);

void optimiseForGpu(llvm::Module &module, Optimiser &optimiser);

/// The back end joins neighbouring accesses only if they say that they are aligned. LLVM's
/// optimiser cannot see a parameter's alignment behind its cast to a generic pointer.
void inferAlignments(llvm::Module &module, Optimiser &optimiser);

/// Links the math functions that the kernels call, and optimises their callers again.
llvm::Error linkGpuMath(llvm::Module &module, const Target &target, const Processor &processor,
                        const DeviceLibrary &library, const llvm::TargetMachine &machine,
                        Optimiser &optimiser);

/// Makes the vendor's last changes. It is an error if any function is still undefined.
llvm::Error finishForVendor(llvm::Module &module, const Target &target, const Processor &processor);

/// Returns the input of the vendor's tool or, for the CPU, a position-independent object file.
llvm::Expected<std::string> emit(llvm::Module &module, const Target &target,
                                 llvm::TargetMachine &machine, const ErrorTrap &errors);

} // namespace gpuc::codegen
