#include "frontend/openmp/reductions.h"

#include "frontend/openmp/atomics.h"
#include "frontend/openmp/updates.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Basic/SourceManager.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Up to the first, an array is always a value. Up to the second, it is if atomics will not do.
constexpr std::int64_t shortArray = 8, longestArray = 64;

const OMPDeclareReductionDecl *declarationOf(const Expr &fold) {
  const auto *call = dyn_cast<CallExpr>(fold.IgnoreImplicit());
  const auto *callee = call ? dyn_cast<OpaqueValueExpr>(call->getCallee()) : nullptr;
  const auto *name = callee && callee->getSourceExpr()
                         ? dyn_cast<DeclRefExpr>(callee->getSourceExpr()->IgnoreImpCasts())
                         : nullptr;
  return name ? dyn_cast<OMPDeclareReductionDecl>(name->getDecl()) : nullptr;
}

QualType elementOf(const Expr &item) {
  const Expr *part = item.IgnoreParenImpCasts();
  QualType type = arrayOf(part)->getType().getNonReferenceType();
  if (variableOf(part) && !type->isArrayType())
    return type;
  while (type->isArrayType() || type->isPointerType())
    type = type->isPointerType() ? type->getPointeeType()
                                 : type->getAsArrayTypeUnsafe()->getElementType();
  return type;
}

bool hasOperator(QualType element, llvm::StringRef operation, const ASTContext &context) {
  return suitsAtomics(element, context) ||
         (operation == "add" && (element->isRecordType() || element->isAnyComplexType())) ||
         (operation == "multiply" && element->isAnyComplexType());
}

/// Returns the number of elements, if they are the first of one dimension, and a constant. It sets
/// `length` if the item has one.
std::optional<std::int64_t> measure(const Expr &item, const Expr *&length) {
  const ASTContext &context = arrayOf(&item)->getASTContext();
  const auto constant = [&](const Expr *number) -> std::optional<std::int64_t> {
    const std::optional<llvm::APSInt> found = asWritten(number)->getIntegerConstantExpr(context);
    return found ? found->tryExtValue() : std::nullopt;
  };
  const auto *section = dyn_cast<ArraySectionExpr>(item.IgnoreParenImpCasts());
  const QualType type = arrayOf(&item)->getType().getNonReferenceType();
  const ConstantArrayType *array = context.getAsConstantArrayType(type);
  const QualType element = array ? array->getElementType() : type->getPointeeType();
  if (element.isNull() || element->isArrayType() ||
      !variableOf(section ? section->getBase() : &item))
    return std::nullopt;
  if (section && section->getLowerBound() && constant(section->getLowerBound()) != 0)
    return std::nullopt;
  if (section && section->getLength())
    return constant(length = asWritten(section->getLength()));
  return array ? std::optional(array->getSExtSize()) : std::nullopt;
}

std::string memberName(std::size_t number, bool isArray) {
  return ".v" + std::to_string(number) + (isArray ? ".cells" : "");
}

bool declares(const DeclContext &scope, const IdentifierInfo &name) {
  if (scope.isFunctionOrMethod()) {
    const auto *function = dyn_cast<FunctionDecl>(&scope);
    const auto isNamed = [&](const Decl *each) {
      return isa<NamedDecl>(each) && cast<NamedDecl>(each)->getIdentifier() == &name;
    };
    return llvm::any_of(scope.decls(), isNamed) ||
           (function && llvm::any_of(function->parameters(), isNamed));
  }
  const auto *record = dyn_cast<CXXRecordDecl>(&scope);
  return !scope.getRedeclContext()->lookup(&name).empty() ||
         (record && llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) {
            const CXXRecordDecl *parent = base.getType()->getAsCXXRecordDecl();
            return !parent || declares(*parent, name);
          }));
}

bool declaresAfter(const DeclContext &scope, const IdentifierInfo &name, const Decl &earlier) {
  const auto isLater = [&](const Decl *each) {
    const SourceLocation place = each->getCanonicalDecl()->getLocation();
    return isa<NamedDecl>(each) && cast<NamedDecl>(each)->getIdentifier() == &name &&
           place.isValid() &&
           earlier.getASTContext().getSourceManager().isBeforeInTranslationUnit(
               earlier.getLocation(), place);
  };
  return scope.isFunctionOrMethod() ? llvm::any_of(scope.decls(), isLater)
                                    : llvm::any_of(scope.lookup(&name), isLater);
}

/// Returns true if a name, where a function uses it, cannot mean more than it does in `home`.
bool meansTheSame(const IdentifierInfo &name, const Decl &home, const DeclContext &user) {
  bool isAround = false;
  for (const DeclContext *scope = &user; scope; scope = scope->getParent()) {
    isAround |= scope->Equals(home.getDeclContext()->getRedeclContext());
    if (!scope->isTransparentContext() &&
        (isAround ? declaresAfter(*scope, name, home) : declares(*scope, name)))
      return false;
  }
  return isAround;
}

} // namespace

llvm::StringRef builtInOperator(const OMPReductionClause &clause) {
  const DeclarationName name = clause.getNameInfo().getName();
  if (const IdentifierInfo *word = name.getAsIdentifierInfo())
    return word->isStr("min") ? "least" : word->isStr("max") ? "greatest" : "";
  return name.getCXXOverloadedOperator() == OO_Minus
             ? "add"
             : nameOfOperator(name.getCXXOverloadedOperator());
}

bool isDeclared(const OMPReductionClause &clause) {
  return llvm::any_of(clause.reduction_ops(),
                      [](const Expr *fold) { return declarationOf(*fold) != nullptr; });
}

bool mayBePartial(const OMPReductionClause &clause, const Expr &item) {
  const Variable variable = arrayOf(&item);
  const ASTContext &context = variable->getASTContext();
  const QualType type = variable->getType().getNonReferenceType();
  if (isDeclared(clause) || type.isVolatileQualified() ||
      !hasOperator(context.getBaseElementType(type), builtInOperator(clause), context))
    return false;
  if (!type->isArrayType())
    return true;
  const ConstantArrayType *array = context.getAsConstantArrayType(type);
  const Expr *length = nullptr;
  return array && array->getSExtSize() <= longestArray &&
         measure(item, length) == array->getSExtSize();
}

void writePartial(Writer &out, const OMPReductionClause &clause, Variable variable) {
  const std::string name = variable->getNameAsString(), whole = "__gpuc_whole_" + name;
  const std::string type = (library + "plain<decltype(" + whole + ")>").str();
  out << "if (auto &" + whole + " = " + name + "; false) {} else if (" << alignedAs(*variable)
      << type + " " + name + "; false) {} else if (const" << library << "partial<" << library
      << "op::" + builtInOperator(clause) + "," + type + "> __gpuc_partial_" + name + "(" + whole +
             ", " + name + "); false) {} else ";
}

void Reductions::add(const OMPReductionClause &clause, const Stmt &body, bool fixesChunks) {
  const ASTContext &context = function.getASTContext();
  if (clause.getModifier() == OMPC_REDUCTION_inscan || clause.getModifier() == OMPC_REDUCTION_task)
    throw Stay{clause.getModifierLoc(), "its reduction is for a scan or for tasks"};
  for (const auto [item, fold] : llvm::zip(clause.varlist(), clause.reduction_ops())) {
    Value value{arrayOf(item), {}, declarationOf(*fold)};
    if (!value.variable)
      throw Stay{item->getExprLoc(), "gpuc does not know this form of a reduction's variable"};
    if (!mentions(&body, value.variable))
      continue;
    const std::string name = "'" + value.variable->getNameAsString() + "'";
    const QualType element = elementOf(*item);
    // Any other type that is not flat is refused with its kernel.
    if (element.isDestructedType() != QualType::DK_none)
      throw Stay{item->getExprLoc(), "the values of " + name + " cannot be copied bytewise"};
    std::optional<std::vector<Update>> updates;
    if (!value.declared) {
      value.operation = builtInOperator(clause);
      if (!hasOperator(element, value.operation, context))
        throw Stay{item->getExprLoc(), "a device has no such reduction of the type of " + name};
      updates = findUpdates(body, value.variable, value.operation, context);
    }
    // Only a declared reduction has no other way than to look at its running value.
    if (!updates && (!value.declared || fixesChunks))
      throw Stay{item->getExprLoc(),
                 "the loop may depend on what its thread has folded into " + name + " so far"};
    value.isArray =
        !variableOf(item) || value.variable->getType().getNonReferenceType()->isArrayType();
    const std::int64_t length =
        value.isArray ? measure(*item, value.length).value_or(INT64_MAX) : 1;
    // The logical operators also change the elements that no iteration updates, to 0 or 1.
    const bool mayBeAtomic = updates && suitsAtomics(element, context) &&
                             value.operation != "both" && value.operation != "either";
    if (length > 0 && length <= (mayBeAtomic ? shortArray : longestArray)) {
      carries |= !updates;
      values.push_back(value);
      continue;
    }
    if (!mayBeAtomic)
      throw Stay{item->getExprLoc(),
                 name + " is too long for each item to have a copy, and the loop does more with it "
                        "than to update single elements with the reduction's operator"};
    longArrays.add(*item, value.operation, element->isSpecificBuiltinType(BuiltinType::Float),
                   *updates);
  }
}

/// Returns the tokens of the combiner, or of the initialiser, which are none if there is none.
Span Reductions::partOf(const OMPDeclareReductionDecl &declared, bool isInitialiser) const {
  const Tokens &tokens = out.tokens;
  Span span = tokens.restOfParentheses(tokens.at(declared.getCombiner()->getBeginLoc()));
  if (isInitialiser)
    span = tokens.spelling(span.end + 1) == "initializer" ? tokens.restOfParentheses(span.end + 3)
                                                          : Span();
  for (std::size_t k = span.begin; k < span.end; ++k) {
    if (tokens[k].isNot(tok::identifier) ||
        tokens[k - 1].isOneOf(tok::period, tok::arrow, tok::coloncolon))
      continue;
    const IdentifierInfo &name = *tokens[k].getIdentifierInfo();
    if (!name.getName().starts_with("omp_") && !name.isStr("std") &&
        !meansTheSame(name, declared, function))
      throw Stay{tokens[k].getLocation(), "'" + name.getName().str() +
                                              "' in its declared reduction may mean something "
                                              "else at the loop"};
  }
  return span;
}

/// Writes the first value of a variable, or of each of its elements.
void Reductions::writeIdentity(const Value &value, const std::string &type) {
  if (!value.declared) {
    out << library << "identity<" << library << "op::" + value.operation << ", " + type + ">()";
    return;
  }
  const Span initialiser = partOf(*value.declared, true);
  if (initialiser.begin == initialiser.end) {
    out << type + "()";
    return;
  }
  for (std::size_t k = initialiser.begin; k < initialiser.end; ++k)
    if (value.isArray && out.tokens.spelling(k) == "omp_orig")
      throw Stay{out.tokens[k].getLocation(), "the reduction of an array starts from 'omp_orig'"};
  out << "({ [[maybe_unused]] auto &omp_orig = " + value.variable->getName() + "; " + type
      << (out.tokens.spelling(initialiser.begin) == "omp_priv" ? " " : " omp_priv{}; ")
      << initialiser << "; omp_priv; })";
}

void Reductions::writeFold(const Value &value, const std::string &total, const std::string &part,
                           std::size_t number, llvm::StringRef builtIn) {
  const char *subscript = value.isArray ? "[__gpuc_k]" : "";
  if (value.isArray)
    out << "for (long __gpuc_k = 0; __gpuc_k < __gpuc_length" << number << "; ++__gpuc_k)";
  if (value.declared)
    out << "{ auto &omp_out = " + total + subscript + "; auto &omp_in = " + part + subscript + ";"
        << partOf(*value.declared, false) << "; }";
  else
    out << library << builtIn + "<" << library << "op::" + value.operation
        << ">(" + total + subscript + ", " + part + subscript + ");";
}

void Reductions::writeDeclarations() {
  longArrays.writeDeclarations();
  if (values.empty()) {
    out << library << "no_reduction __gpuc_values;";
    return;
  }
  for (const auto &[k, value] : llvm::enumerate(values)) {
    const llvm::StringRef name = value.variable->getName();
    out << "using __gpuc_value" << k << " =" << library << "plain<decltype(" + name
        << (value.isArray ? "[0])>;" : ")>;");
    if (value.isArray) {
      out << "constexpr long __gpuc_length" << k << " = ";
      value.length ? out << *value.length : out << "sizeof " + name + " / sizeof " + name + "[0]";
      out << ";";
    }
  }
  out << "struct __gpuc_all {";
  for (const auto &[k, value] : llvm::enumerate(values)) {
    if (value.isArray)
      out << library << "row<__gpuc_value" << k << ", __gpuc_length" << k << "> v" << k << ";";
    else
      out << "__gpuc_value" << k << " v" << k << ";";
  }
  out << "}; auto __gpuc_values =" << library << "make_reduction(__gpuc_all{";
  for (const auto &[k, value] : llvm::enumerate(values)) {
    if (value.isArray)
      out << library << "repeat<__gpuc_length" << k << ">";
    out << "(";
    writeIdentity(value, "__gpuc_value" + std::to_string(k));
    out << "),";
  }
  out << "}, [](" << library << "tag, __gpuc_all &__gpuc_a, __gpuc_all &__gpuc_b) {";
  for (const auto &[k, value] : llvm::enumerate(values))
    writeFold(value, "__gpuc_a" + memberName(k, value.isArray),
              "__gpuc_b" + memberName(k, value.isArray), k, "combine");
  out << "}); const __gpuc_all &__gpuc_start = __gpuc_values.start;";
}

/// A declared initialiser has run once, on the host. A built-in identity is better a constant.
void Reductions::writeStart() {
  for (const auto &[k, value] : llvm::enumerate(values)) {
    const std::string name = value.variable->getNameAsString(), number = std::to_string(k);
    out << "auto " + (value.isArray ? "__gpuc_row" + number : name) + " = ";
    if (value.declared) {
      out << "__gpuc_start.v" + number + ";";
    } else {
      if (value.isArray)
        out << library << "repeat<__gpuc_length" + number + ">";
      out << "(";
      writeIdentity(value, "__gpuc_value" + number);
      out << ");";
    }
    if (value.isArray)
      out << "auto &" << name << " = __gpuc_row" << k << ".cells;";
  }
}

void Reductions::writeReturn() {
  if (values.empty())
    return;
  out << "return __gpuc_all{";
  for (const auto &[k, value] : llvm::enumerate(values))
    out << (value.isArray ? "__gpuc_row" + std::to_string(k) : value.variable->getNameAsString())
        << ",";
  out << "};";
}

void Reductions::writeResults() {
  longArrays.writeResults();
  for (const auto &[k, value] : llvm::enumerate(values))
    writeFold(value, value.variable->getNameAsString(),
              "__gpuc_values.total" + memberName(k, value.isArray), k, "conclude");
}

Variables Reductions::variables() const {
  Variables all;
  for (const Value &value : values)
    all.insert(value.variable);
  return all;
}

} // namespace gpuc::frontend::openmp
