// The ABI-lowering table: how each kind of slot reaches a kernel on each target.
//
// The targets pass C++ aggregates in different ways: a closure of one pointer is `byval` on NVPTX
// and a bare pointer on AMDGPU. So no aggregate is ever passed. Each thing that a kernel reads from
// its closure becomes a parameter of one of the kinds below, whose form on every target is known.
//
// Entry generation takes each parameter's form from here, the legality check takes the types that
// it refuses, and `gpuc --print-abi-table` prints the tables in docs/abi.md.
#pragma once

#include <llvm/IR/Attributes.h>
#include <llvm/IR/Type.h>

#include <array>

namespace gpuc::codegen {

enum class TargetKind : std::uint8_t { Nvptx, Amdgpu, Cpu };

enum class SlotKind : std::uint8_t { Int8, Int16, Int32, Int64, Float, Double, Address, Block };

struct Passing {
  llvm::Type::TypeID type = llvm::Type::IntegerTyID;
  unsigned addressSpace = 0;
  /// For a block, the attribute that makes the pointer stand for its bytes.
  llvm::Attribute::AttrKind byBytes = llvm::Attribute::None;
  /// A further attribute of the parameter.
  const char *attribute = nullptr;
};

struct AbiRow {
  SlotKind kind;
  const char *holds;
  /// 0 for a block, whose size varies.
  unsigned bytes;
  unsigned alignment;
  /// By `TargetKind`.
  std::array<Passing, 3> passing;

  [[nodiscard]] const Passing &on(TargetKind target) const {
    return passing[static_cast<std::size_t>(target)];
  }
  [[nodiscard]] llvm::Type *typeOn(TargetKind target, llvm::LLVMContext &context) const;
};

const AbiRow &abiRow(SlotKind kind);

/// The kind of slot that can stand for a load of `type`, if there is one.
std::optional<SlotKind> slotKindFor(const llvm::Type &type);

/// A type on which the targets disagree. Its bytes may cross, but no kernel may compute with it.
struct DisputedType {
  llvm::Type::TypeID type;
  const char *name;
  /// By `TargetKind`.
  std::array<const char *, 3> meaning;
};

/// Looks into vectors, arrays and structs.
const DisputedType *findDisputed(const llvm::Type &type);

/// All parameters of a kernel together, as PTX 7.8 and AMD both allow.
inline constexpr std::uint64_t parameterLimit = 4096;
/// Those that come from its captures.
inline constexpr std::uint64_t parameterBudget = 3800;

/// Both tables, in Markdown.
std::string formatAbiTables();

} // namespace gpuc::codegen
