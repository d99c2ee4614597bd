#include "frontend/openmp/long_arrays.h"

#include <clang/AST/ASTContext.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Returns the array's name with its first subscript or section, or with none if it has none.
const Expr &firstDimensionOf(const Expr &item) {
  const Expr *part = item.IgnoreParenImpCasts();
  const Expr *base = isa<ArraySectionExpr>(part)     ? cast<ArraySectionExpr>(part)->getBase()
                     : isa<ArraySubscriptExpr>(part) ? cast<ArraySubscriptExpr>(part)->getBase()
                                                     : nullptr;
  return base && !variableOf(base) ? firstDimensionOf(*base) : *part;
}

/// Returns true if the rows of the array lie within it, and have a constant size.
bool hasPlainRows(Variable array) {
  const QualType type = array->getType().getNonReferenceType();
  const QualType row = type->isPointerType() ? type->getPointeeType()
                                             : type->getAsArrayTypeUnsafe()->getElementType();
  return !row->getBaseElementTypeUnsafe()->isPointerType() && !row->isVariablyModifiedType();
}

/// Writes the total that stands for an element.
void writeTotal(Writer &out, const Expr &element) {
  const auto *subscript = dyn_cast<ArraySubscriptExpr>(element.IgnoreParenImpCasts());
  if (!subscript)
    throw Stay{element.getExprLoc(), "the loop changes the pointer of a reduction's section"};
  if (const Variable array = variableOf(subscript->getBase())) {
    out << aliasPrefix + array->getName() << "[" << *subscript->getIdx()
        << "- __gpuc_first_" + array->getName() << "]";
  } else {
    writeTotal(out, *subscript->getBase());
    out << "[" << *subscript->getIdx() << "]";
  }
}

} // namespace

void LongArrays::add(const Expr &item, bool sumsFloats, llvm::ArrayRef<Update> updates) {
  const Variable array = arrayOf(&item);
  const std::string name = array->getNameAsString();
  if (sumsFloats)
    summedApart.insert(name);
  const bool hasTotals = summedApart.contains(name);
  if (hasTotals && !hasPlainRows(array))
    throw Stay{item.getExprLoc(), "the rows of '" + name + "' are no arrays of a constant size"};
  if (hasTotals)
    items.push_back(&item);
  for (const Update &update : updates)
    out.edit(out.tokens.ofStatement(*update.statement), [&out = out, update, hasTotals] {
      out << library << "atomic_update<" << library << "op::" + update.operation << ", false>(";
      hasTotals ? writeTotal(out, *update.target) : void(out << *update.target);
      out << ", ";
      update.operands.empty() ? out << "1" : out << *update.operands.front();
      out << ");";
    });
}

void LongArrays::writeDeclarations() {
  for (const Expr *item : items) {
    const llvm::StringRef name = arrayOf(item)->getName();
    const auto *section = dyn_cast<ArraySectionExpr>(&firstDimensionOf(*item));
    const auto *element = dyn_cast<ArraySubscriptExpr>(&firstDimensionOf(*item));
    const Expr *first = section ? section->getLowerBound() : element ? element->getIdx() : nullptr;
    out << "const long __gpuc_first_" + name + " = ";
    first ? out << *asWritten(first) : out << "0";
    out << "; const" << library << "sums<" << library
        << "plain<decltype(" + name + "[0])>> __gpuc_sums_" + name + "(";
    if (element)
      out << "1";
    else if (section && section->getLength())
      out << *asWritten(section->getLength());
    else
      out << "sizeof " + name + " / sizeof " + name + "[0] - __gpuc_first_" + name;
    out << "); auto *const " << aliasPrefix + name + " = __gpuc_sums_" + name + ".rows();";
  }
}

void LongArrays::writeResults() {
  for (const Expr *item : items) {
    const llvm::StringRef name = arrayOf(item)->getName();
    out << "__gpuc_sums_" + name + ".add_to(" + name + " + __gpuc_first_" + name + ");";
  }
}

} // namespace gpuc::frontend::openmp
