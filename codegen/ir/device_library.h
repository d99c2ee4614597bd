// The device library: C++ in devicelib/, compiled to bitcode for each target when gpuc is built.
#pragma once

#include "codegen/ir/linking.h"
#include "codegen/ir/target.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

namespace gpuc::codegen {

class DeviceLibrary {
public:
  enum class Part : std::uint8_t {
    Strings, ///< This part is linked before the analysis.
    Loops,   ///< Entry functions, failures and `printf` call this part.
    Math     ///< Only GPUs have this part, since the CPU has libm.
  };

  /// `directory` holds the bitcode. All GPUs have the same math functions, so any one names them.
  static llvm::Expected<DeviceLibrary> open(std::string directory, const Target &anyGpu);

  llvm::Error link(llvm::Module &module, Part part, const Target &target) const;

  /// Whether a kernel may call this function of the C library, on every target.
  [[nodiscard]] bool hasMathFunction(llvm::StringRef name) const { return math.contains(name); }

private:
  [[nodiscard]] std::string pathOf(Part part, const Target &target) const;

  std::string folder;
  llvm::StringSet<> math;
};

} // namespace gpuc::codegen
