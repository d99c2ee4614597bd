// The device library: C++ in devicelib/, compiled to bitcode for each target when gpuc is built.
#pragma once

#include "codegen/abi_table.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

class DeviceLibrary {
public:
  enum class Part : std::uint8_t {
    Strings, ///< Linked before the analysis.
    Loops,   ///< What entry functions, failures and `printf` call.
    Math     ///< For GPUs only. The CPU has libm.
  };

  /// `directory` holds the bitcode.
  static llvm::Expected<DeviceLibrary> open(std::string directory);

  llvm::Error link(llvm::Module &module, Part part, TargetKind target) const;

  /// Whether a kernel may call this function of the C library, on every target.
  [[nodiscard]] bool hasMathFunction(llvm::StringRef name) const { return math.contains(name); }

private:
  [[nodiscard]] std::string pathOf(Part part, TargetKind target) const;

  std::string folder;
  llvm::StringSet<> math;
};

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
