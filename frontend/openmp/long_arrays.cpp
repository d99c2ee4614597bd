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
  const auto *subscript = cast<ArraySubscriptExpr>(element.IgnoreParenImpCasts());
  if (const Variable array = variableOf(subscript->getBase())) {
    out << aliasPrefix + array->getName() << "[" << *subscript->getIdx()
        << "- __gpuc_first_" + array->getName() << "]";
  } else {
    writeTotal(out, *subscript->getBase());
    out << "[" << *subscript->getIdx() << "]";
  }
}

/// The statement works on a variable of its own, and so keeps its conversions and its order of
/// evaluation. That variable then goes to the element.
void writeUpdate(Writer &out, const Update &update, llvm::StringRef operation, bool hasTotals) {
  const Variable array = arrayOf(update.target);
  std::map<std::size_t, std::size_t> elements;
  walk(update.statement, [&](const Stmt &each) {
    if (!isa<ArraySubscriptExpr>(each) || arrayOf(cast<Expr>(&each)) != array)
      return true;
    const Span span = out.tokens.ofExpression(cast<Expr>(each));
    elements[span.begin] = span.end;
    return false;
  });
  if (elements.empty())
    throw Stay{update.target->getExprLoc(),
               "the loop changes the pointer of a reduction's section"};
  const std::string op = (library + "op::" + operation).str();
  out << "{ auto __gpuc_part =" << library << "start_of_update<" + op + "," << library
      << "plain<decltype(" << *update.target << ")>>();";
  Span rest = out.tokens.ofStatement(*update.statement);
  for (const auto [begin, end] : elements)
    out << Span{std::exchange(rest.begin, end), begin} << " __gpuc_part ";
  out << rest << library << "conclude_atomically<" + op + ">(";
  hasTotals ? writeTotal(out, *update.target) : void(out << *update.target);
  out << ", __gpuc_part); }";
}

} // namespace

void LongArrays::add(const Expr &item, llvm::StringRef operation, bool hasFloats,
                     llvm::ArrayRef<Update> updates) {
  const Variable array = arrayOf(&item);
  const std::string name = array->getNameAsString();
  if (hasFloats && operation == "add")
    summedApart.insert(name);
  const bool hasTotals = summedApart.contains(name);
  if (hasTotals && !hasPlainRows(array))
    throw Stay{item.getExprLoc(), "the rows of '" + name + "' are no arrays of a constant size"};
  if (hasTotals)
    items.push_back(&item);
  for (const Update &update : updates)
    out.edit(out.tokens.ofStatement(*update.statement), [&out = out, update, operation, hasTotals] {
      writeUpdate(out, update, operation, hasTotals);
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
