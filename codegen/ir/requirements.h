// Calls that say what must hold where they stand: an index lies within its array, or a division has
// a result. They touch no memory, so the clean-up works around them, but it never deletes one. The
// analysis decides who checks each, and lowering replaces them.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {

/// `length` units from `position` on lie within `size`. All three are 64-bit integers.
struct Bound {
  enum Operand : std::uint8_t { Position, Length, Size, Unit, Dimension, Name };

  llvm::Value *position = nullptr;
  llvm::Value *length = nullptr;
  llvm::Value *size = nullptr;
  /// So many units make an element, by which the error counts.
  std::int64_t unit = 1;
  /// This is -1 unless the index is one of several.
  std::int64_t dimension = -1;
  /// This is empty if only the analysis can tell what is indexed.
  std::string name = {};

  static std::optional<Bound> of(const llvm::Instruction &instruction);
  /// Adds the call, unless the bound plainly holds.
  void require(llvm::IRBuilderBase &builder) const;
  [[nodiscard]] bool plainlyHolds() const;
};

/// `fails` is false. The other two are 64-bit integers, for the error.
struct Arithmetic {
  enum Operand : std::uint8_t { Fails, First, Second, Format };

  llvm::Value *fails = nullptr;
  /// Data in the first does not keep a launch from proving the condition.
  std::array<llvm::Value *, 2> shown = {};
  std::string format = {};

  static std::optional<Arithmetic> of(const llvm::Instruction &instruction);
  void require(llvm::IRBuilderBase &builder) const;
};

bool isRequirement(const llvm::Instruction &instruction);

/// An access with this metadata is known to stay within the local or the constant that it uses.
inline constexpr llvm::StringLiteral confinedMark = "gpuc.confined";
void markConfined(llvm::Instruction &access);

/// Returns the module's one constant with this text, so that equal calls can be merged.
llvm::Constant *sharedText(llvm::Module &module, llvm::StringRef text);
inline constexpr llvm::StringLiteral sharedTextPrefix = ".str.gpuc.";

} // namespace gpuc::codegen
