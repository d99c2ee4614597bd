#include "codegen/ir/abi_table.h"

#include <llvm/IR/DerivedTypes.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/raw_ostream.h>

namespace gpuc::codegen {
namespace {

using llvm::Attribute;
using llvm::Type;

constexpr std::array<AbiRow, 8> rows{{
    {SlotKind::Int8, "`bool`, `char`", 1, 1, Type::IntegerTyID},
    {SlotKind::Int16, "`short`", 2, 2, Type::IntegerTyID},
    {SlotKind::Int32, "`int`", 4, 4, Type::IntegerTyID},
    {SlotKind::Int64, "`long`, a size, a bound of the space", 8, 8, Type::IntegerTyID},
    {SlotKind::Float, "`float`", 4, 4, Type::FloatTyID},
    {SlotKind::Double, "`double`", 8, 8, Type::DoubleTyID},
    {SlotKind::Address, "the address of a buffer", 8, 8, Type::PointerTyID},
    {SlotKind::Block, "any other value, or one that is indexed at run time", 0, 16,
     Type::PointerTyID},
}};

constexpr std::array<DisputedType, 2> disputed{{
    {Type::X86_FP80TyID, "long double"},
    {Type::FP128TyID, "__float128"},
}};

} // namespace

Type *AbiRow::valueType(llvm::LLVMContext &context) const {
  if (type == Type::IntegerTyID)
    return Type::getIntNTy(context, 8 * bytes);
  return type == Type::PointerTyID ? llvm::PointerType::get(context, 0)
                                   : Type::getPrimitiveType(context, type);
}

Type *AbiRow::parameterType(const Target &target, llvm::LLVMContext &context) const {
  return type == Type::PointerTyID ? llvm::PointerType::get(context, on(target).addressSpace)
                                   : valueType(context);
}

Passing AbiRow::on(const Target &target) const {
  return kind == SlotKind::Address ? target.address
         : kind == SlotKind::Block ? target.block
                                   : Passing();
}

const AbiRow &abiRow(SlotKind kind) { return rows[static_cast<std::size_t>(kind)]; }

std::optional<SlotKind> slotKindFor(const Type &type) {
  for (const AbiRow &row : rows)
    if (!type.isPointerTy() && row.valueType(type.getContext()) == &type)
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

std::string formatAbiTables(llvm::ArrayRef<const Target *> targets) {
  llvm::LLVMContext context;
  std::string text;
  llvm::raw_string_ostream out(text);
  std::string names, rule = "|---|";
  for (const Target *target : targets) {
    names += std::string(" ") + target->name + " |";
    rule += "---|";
  }
  out << "| A slot that holds |" << names << "\n" << rule << "\n";
  for (const AbiRow &row : rows) {
    out << "| " << row.holds << " |";
    for (const Target *target : targets) {
      const Passing form = row.on(*target);
      out << " `" << *row.parameterType(*target, context);
      if (form.byBytes != Attribute::None)
        out << " " << Attribute::getNameFromAttrKind(form.byBytes);
      if (form.attribute)
        out << " " << form.attribute;
      out << "` |";
    }
    out << "\n";
  }
  out << "\n| No kernel may compute with |" << names << "\n" << rule << "\n";
  for (const auto &[number, type] : llvm::enumerate(disputed)) {
    out << "| `" << type.name << "` |";
    for (const Target *target : targets)
      out << " " << target->disputedTypes[number] << " |";
    out << "\n";
  }
  return text;
}

} // namespace gpuc::codegen
