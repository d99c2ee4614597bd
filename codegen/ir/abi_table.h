// The ABI-lowering table: how each kind of slot reaches a kernel on each target.
//
// The targets pass C++ aggregates in different ways: a closure of one pointer is `byval` on NVPTX
// and a bare pointer on AMDGPU. So no aggregate is ever passed. Each thing that a kernel reads from
// its closure becomes a parameter of one of the kinds below, whose form on every target is known.
//
// Entry generation takes each parameter's form from here, the legality check takes the types that
// it refuses, and `gpuc --print-abi-table` prints the tables in docs/abi.md.
#pragma once

#include "codegen/ir/target.h"

namespace gpuc::codegen {

enum class SlotKind : std::uint8_t { Int8, Int16, Int32, Int64, Float, Double, Address, Block };

struct AbiRow {
  SlotKind kind;
  const char *holds;
  /// This is 0 for a block, whose size varies.
  unsigned bytes;
  unsigned alignment;
  llvm::Type::TypeID type;

  /// Returns the type of the value within the kernel, where all pointers are generic.
  [[nodiscard]] llvm::Type *valueType(llvm::LLVMContext &context) const;
  [[nodiscard]] llvm::Type *parameterType(const Target &target, llvm::LLVMContext &context) const;
  [[nodiscard]] Passing on(const Target &target) const;
};

const AbiRow &abiRow(SlotKind kind);

/// Returns the kind of slot that can stand for a load of `type`, if there is one.
std::optional<SlotKind> slotKindFor(const llvm::Type &type);

/// A type on which the targets disagree. Its bytes may cross, but no kernel may compute with it.
struct DisputedType {
  llvm::Type::TypeID type;
  const char *name;
};

/// Looks into vectors, arrays and structs.
const DisputedType *findDisputed(const llvm::Type &type);

/// PTX 7.8 and AMD both allow this many bytes for all parameters of a kernel together.
inline constexpr std::uint64_t parameterLimit = 4096;
/// The parameters that come from the kernel's captures may take this many of those bytes.
inline constexpr std::uint64_t parameterBudget = 3800;

/// Returns both tables in Markdown, with a column for each target.
std::string formatAbiTables(llvm::ArrayRef<const Target *> targets);

} // namespace gpuc::codegen
