#include "codegen/abi_table.h"

#include <llvm/IR/DerivedTypes.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/raw_ostream.h>

namespace gpuc::codegen {
namespace {

using llvm::Attribute;
using llvm::Type;

constexpr std::array<Passing, 3> everywhere(Type::TypeID type) {
  return {{{type}, {type}, {type}}};
}

constexpr std::array<AbiRow, 8> rows{{
    {SlotKind::Int8, "`bool`, `char`", 1, 1, everywhere(Type::IntegerTyID)},
    {SlotKind::Int16, "`short`", 2, 2, everywhere(Type::IntegerTyID)},
    {SlotKind::Int32, "`int`", 4, 4, everywhere(Type::IntegerTyID)},
    {SlotKind::Int64, "`long`, a size, a bound of the space", 8, 8, everywhere(Type::IntegerTyID)},
    {SlotKind::Float, "`float`", 4, 4, everywhere(Type::FloatTyID)},
    {SlotKind::Double, "`double`", 8, 8, everywhere(Type::DoubleTyID)},
    {SlotKind::Address,
     "the address of a buffer",
     8,
     8,
     {{{Type::PointerTyID, 1}, {Type::PointerTyID, 1}, {Type::PointerTyID, 0}}}},
    {SlotKind::Block,
     "any other value, or one that is indexed at run time",
     0,
     16,
     {{{Type::PointerTyID, 0, Attribute::ByVal, "nvvm.grid_constant"},
       {Type::PointerTyID, 4, Attribute::ByRef},
       {Type::PointerTyID, 0}}}},
}};

constexpr std::array<DisputedType, 2> disputed{{
    {Type::X86_FP80TyID, "long double", {"a `double`", "a `double`", "x87, 80 bits"}},
    {Type::FP128TyID, "__float128", {"none", "none", "in software"}},
}};

constexpr std::array targets{TargetKind::Nvptx, TargetKind::Amdgpu, TargetKind::Cpu};

} // namespace

Type *AbiRow::typeOn(TargetKind target, llvm::LLVMContext &context) const {
  const Passing &form = on(target);
  if (form.type == Type::IntegerTyID)
    return Type::getIntNTy(context, 8 * bytes);
  if (form.type == Type::PointerTyID)
    return llvm::PointerType::get(context, form.addressSpace);
  return Type::getPrimitiveType(context, form.type);
}

const AbiRow &abiRow(SlotKind kind) { return rows[static_cast<std::size_t>(kind)]; }

std::optional<SlotKind> slotKindFor(const Type &type) {
  for (const AbiRow &row : rows)
    if (!type.isPointerTy() && row.typeOn(TargetKind::Cpu, type.getContext()) == &type)
      return row.kind;
  return std::nullopt;
}

const DisputedType *findDisputed(const Type &type) {
  for (const DisputedType &each : disputed)
    if (each.type == type.getTypeID())
      return &each;
  for (const Type *part : type.subtypes())
    if (const DisputedType *found = findDisputed(*part))
      return found;
  return nullptr;
}

std::string formatAbiTables() {
  llvm::LLVMContext context;
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "| A slot that holds | NVPTX | AMDGPU | CPU |\n|---|---|---|---|\n";
  for (const AbiRow &row : rows) {
    out << "| " << row.holds << " |";
    for (const TargetKind target : targets) {
      const Passing &form = row.on(target);
      out << " `" << *row.typeOn(target, context);
      if (form.byBytes != Attribute::None)
        out << " " << Attribute::getNameFromAttrKind(form.byBytes);
      if (form.attribute)
        out << " " << form.attribute;
      out << "` |";
    }
    out << "\n";
  }
  out << "\n| No kernel may compute with | NVPTX | AMDGPU | CPU |\n|---|---|---|---|\n";
  for (const DisputedType &type : disputed) {
    out << "| `" << type.name << "` |";
    for (const char *meaning : type.meaning)
      out << " " << meaning << " |";
    out << "\n";
  }
  return text;
}

} // namespace gpuc::codegen
