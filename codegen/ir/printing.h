// Recognises `printf`, `puts` and `putchar`. The vendors' own differ in their formats and limits,
// and AMD's needs help from its runtime, so kernels write to a log that the host prints.
#pragma once

#include "abi/print_format.h"

#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {

struct Print {
  struct Argument {
    llvm::Value *value = nullptr;
    bool isString = false;
    /// For a string, the `int` that limits its length, if any.
    llvm::Value *precision = nullptr;
  };

  std::string format;
  std::vector<Argument> arguments;
  /// Why no kernel can make this call; empty if one can.
  std::string problem;
};

std::optional<Print> recognisePrint(const llvm::Instruction &instruction);

} // namespace gpuc::codegen
