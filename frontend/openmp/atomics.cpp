#include "frontend/openmp/atomics.h"

#include "frontend/openmp/uses.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclOpenMP.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Clang gives `x++` an operand of 1, which has the operator's place.
void writeOperand(Writer &out, const Expr &operand) {
  const Span span = out.tokens.ofExpression(operand);
  if (span.end == span.begin + 1 && out.tokens[span.begin].isOneOf(tok::plusplus, tok::minusminus))
    out << "1";
  else // A parameter would take a bit-field's type, and not the one that it is promoted to.
    out << (operand.IgnoreImpCasts()->refersToBitField() ? "+" : "") << operand;
}

void writeUpdate(Writer &out, const OMPAtomicDirective &directive) {
  const Expr *update = directive.getUpdateExpr();
  const auto *binary = update ? dyn_cast<BinaryOperator>(update->IgnoreImpCasts()) : nullptr;
  const llvm::StringRef name =
      binary ? nameOfOperator(BinaryOperator::getOverloadedOperator(binary->getOpcode()))
             : (update ? "" : "assign");
  if (name.empty())
    throw Stay{directive.getBeginLoc(), "gpuc does not know the operator of its 'atomic'"};
  out << library << "atomic_update<" << library << "op::" + name
      << (binary && !directive.isXLHSInRHSPart() ? ", true>(" : ", false>(") << *directive.getX()
      << ", ";
  writeOperand(out, *directive.getExpr());
  out << ")";
}

/// Takes the forms that keep a minimum or a maximum, such as `if (x < e) x = e;`.
void writeComparison(Writer &out, const OMPAtomicDirective &directive, const ASTContext &context) {
  const OverloadedOperatorKind test = operationOf(directive.getCondExpr()).kind;
  if (directive.getV() || directive.getR() || (test != OO_Less && test != OO_Greater) ||
      !context.hasSameUnqualifiedType(directive.getX()->getType(),
                                      directive.getExpr()->IgnoreImpCasts()->getType()))
    throw Stay{directive.getBeginLoc(),
               "its 'atomic compare' does more than to keep a minimum or a maximum of one type"};
  const bool rises = (test == OO_Less) == directive.isXLHSInRHSPart();
  out << library << "atomic_update<" << library << (rises ? "op::greatest" : "op::least")
      << ", false>(" << *directive.getX() << ", " << *directive.getExpr() << ");";
}

bool isRelaxedByDefault(const ASTContext &context) {
  for (const Decl *each : context.getTranslationUnitDecl()->decls())
    if (const auto *requirements = dyn_cast<OMPRequiresDecl>(each))
      for (const OMPClause *clause : requirements->clauselists())
        if (const auto *order = dyn_cast<OMPAtomicDefaultMemOrderClause>(clause))
          return order->getAtomicDefaultMemOrderKind() == OMPC_ATOMIC_DEFAULT_MEM_ORDER_relaxed;
  return true;
}

} // namespace

llvm::StringRef nameOfOperator(OverloadedOperatorKind kind) {
  struct Row {
    llvm::StringLiteral name;
    std::array<OverloadedOperatorKind, 3> kinds;
  };
  static constexpr Row rows[] = {{"add", {OO_Plus, OO_PlusEqual, OO_PlusPlus}},
                                 {"subtract", {OO_Minus, OO_MinusEqual, OO_MinusMinus}},
                                 {"multiply", {OO_Star, OO_StarEqual}},
                                 {"divide", {OO_Slash, OO_SlashEqual}},
                                 {"bit_and", {OO_Amp, OO_AmpEqual}},
                                 {"bit_or", {OO_Pipe, OO_PipeEqual}},
                                 {"bit_xor", {OO_Caret, OO_CaretEqual}},
                                 {"shift_left", {OO_LessLess, OO_LessLessEqual}},
                                 {"shift_right", {OO_GreaterGreater, OO_GreaterGreaterEqual}},
                                 {"both", {OO_AmpAmp}},
                                 {"either", {OO_PipePipe}}};
  for (const Row &row : rows)
    if (kind != OO_None && llvm::is_contained(row.kinds, kind))
      return row.name;
  return "";
}

bool suitsAtomics(QualType type, const ASTContext &context) {
  return (type->isIntegralType(context) && !type->isBitIntType() &&
          context.getTypeSize(type) <= 64) ||
         type->isSpecificBuiltinType(BuiltinType::Float) ||
         type->isSpecificBuiltinType(BuiltinType::Double);
}

void writeAtomic(Writer &out, const OMPAtomicDirective &directive, const ASTContext &context) {
  for (const OMPClause *clause : directive.clauses())
    if (!isa<OMPReadClause, OMPWriteClause, OMPUpdateClause, OMPCaptureClause, OMPCompareClause,
             OMPRelaxedClause, OMPHintClause>(clause))
      throw Stay{clause->getBeginLoc(),
                 "its 'atomic' has the clause '" +
                     llvm::omp::getOpenMPClauseName(clause->getClauseKind()).str() + "'"};
  if (!directive.hasClausesOfKind<OMPRelaxedClause>() && !isRelaxedByDefault(context))
    throw Stay{directive.getBeginLoc(), "its file requires an order of its 'atomic'"};
  const Expr *target = directive.getX();
  if (!target || target->isInstantiationDependent() || !target->isOrdinaryOrBitFieldObject() ||
      target->refersToBitField() || !suitsAtomics(target->getType(), context))
    throw Stay{directive.getBeginLoc(),
               "its 'atomic' is not of an integer, a float or a double that has an address"};
  if (directive.hasClausesOfKind<OMPCompareClause>())
    return writeComparison(out, directive, context);
  if (directive.getV())
    out << *directive.getV() << " = ";
  if (directive.hasClausesOfKind<OMPReadClause>()) {
    out << library << "atomic_read(" << *target << ");";
  } else if (directive.hasClausesOfKind<OMPWriteClause>()) {
    out << library << "atomic_write(" << *target << ", " << *directive.getExpr() << ");";
  } else {
    writeUpdate(out, directive);
    out << (!directive.getV() ? ";" : directive.isPostfixUpdate() ? ".before;" : ".after;");
  }
}

} // namespace gpuc::frontend::openmp
