// Runs a small function at compile time, on constants and on memory of its own.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

namespace gpuc::codegen {

class Interpreter {
public:
  enum class End : std::uint8_t {
    Returned,
    Failed,  ///< It has reached a failure.
    Unknown, ///< It needs other memory, or does what has no value at compile time.
    TooLong
  };

  /// All runs together take at most so many instructions.
  Interpreter(const llvm::DataLayout &sizes, std::uint64_t instructions)
      : layout(sizes), fuel(instructions) {}

  /// Returns the address of so many zeros. Addresses are 64-bit integers, and 0 is no memory.
  std::uint64_t allocate(std::uint64_t bytes);
  bool store(llvm::Constant *value, std::uint64_t address);
  llvm::Constant *load(llvm::Type *type, std::uint64_t address);
  End run(llvm::Function &function, llvm::ArrayRef<llvm::Constant *> arguments);

private:
  using Frame = llvm::DenseMap<const llvm::Value *, llvm::Constant *>;

  std::optional<End> step(llvm::Instruction &instruction, Frame &frame);
  std::optional<End> call(llvm::CallBase &instruction, llvm::ArrayRef<llvm::Constant *> operands,
                          Frame &frame);
  llvm::Constant *compute(llvm::Instruction &instruction,
                          llvm::ArrayRef<llvm::Constant *> operands);
  /// Returns null unless the bytes are the interpreter's own.
  std::uint8_t *at(std::uint64_t address, std::uint64_t bytes);

  const llvm::DataLayout &layout;
  std::uint64_t fuel;
  std::vector<std::uint8_t> memory;
  unsigned depth = 0;
  /// The host's library stands in for every device's.
  llvm::TargetLibraryInfoImpl functions{llvm::Triple("x86_64-pc-linux-gnu")};
  llvm::TargetLibraryInfo library{functions};
};

} // namespace gpuc::codegen
