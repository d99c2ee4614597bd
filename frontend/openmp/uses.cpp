#include "frontend/openmp/uses.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclOpenMP.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Returns true for `=`, unless the program defines it, and so may read its left side.
bool overwrites(const Stmt &statement) {
  const auto *call = dyn_cast<CXXOperatorCallExpr>(&statement);
  return operationOf(&statement).kind == OO_Equal &&
         (!call || (call->getDirectCallee() && call->getDirectCallee()->isTrivial()));
}

bool isConstant(QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return type.isConstQualified() &&
         !(record && record->hasDefinition() && record->hasMutableFields());
}

bool dropsConst(const ExplicitCastExpr &conversion) {
  const Expr *source = conversion.getSubExprAsWritten()->IgnoreParens();
  const QualType from = source->getType(), to = conversion.getType();
  if (conversion.isGLValue())
    return from.isConstQualified() && !to.isConstQualified();
  const QualType target = from->isPointerType() ? from->getPointeeType() : from;
  return to->isPointerType() && !to->getPointeeType().isConstQualified() &&
         target.isConstQualified() && !isa<StringLiteral>(source);
}

/// It also looks into the program's own functions that the code calls.
bool dropsConst(const Stmt *code, llvm::SmallPtrSetImpl<const FunctionDecl *> &seen) {
  bool found = false;
  walk(code, [&](const Stmt &each) {
    const auto *call = dyn_cast<CallExpr>(&each);
    const auto *made = dyn_cast<CXXConstructExpr>(&each);
    if (const FunctionDecl *callee = call   ? call->getDirectCallee()
                                     : made ? made->getConstructor()
                                            : nullptr)
      found |=
          seen.insert(callee).second &&
          !callee->getASTContext().getSourceManager().isInSystemHeader(callee->getLocation()) &&
          dropsConst(callee->getBody(), seen);
    found |= isa<ExplicitCastExpr>(each) && dropsConst(cast<ExplicitCastExpr>(each));
    return !found;
  });
  return found;
}

/// Returns true if a statement may keep a reference to one of its parts.
bool mayBind(const Stmt &statement, const Stmt &part) {
  // It may be the value of a GNU statement expression. A list in a generic lambda has no type.
  if (const auto *value = dyn_cast<Expr>(&part); value && value->isPRValue() &&
                                                 !isa<ParenListExpr>(value) &&
                                                 value->getType()->isPointerType())
    return true;
  if (const auto *directive = dyn_cast<OMPExecutableDirective>(&statement))
    return directive->isStandaloneDirective() || &part != directive->getRawStmt();
  if (const auto *conversion = dyn_cast<CastExpr>(&statement))
    return conversion->getCastKind() != CK_ToVoid;
  return isa<Expr, DeclStmt, ReturnStmt, AsmStmt>(statement) &&
         !isa<UnaryExprOrTypeTraitExpr>(statement);
}

class FlowFinder {
public:
  explicit FlowFinder(Variable followed) : variable(followed) {}

  /// Takes and returns whether the variable has surely been assigned.
  bool follow(const Stmt *statement, bool isSet) {
    if (!statement)
      return isSet;
    if (const auto *expression = dyn_cast<Expr>(statement))
      return followExpression(*expression->IgnoreParenImpCasts(), isSet);
    if (isa<CompoundStmt, AttributedStmt, DeclStmt>(statement)) {
      for (const Stmt *child : statement->children())
        isSet = follow(child, isSet);
      return isSet;
    }
    if (const auto *choice = dyn_cast<IfStmt>(statement)) {
      isSet = follow(choice->getConditionVariableDeclStmt(), follow(choice->getInit(), isSet));
      isSet = follow(choice->getCond(), isSet);
      const bool isSetIfTrue = follow(choice->getThen(), isSet);
      return follow(choice->getElse(), isSet) && isSetIfTrue;
    }
    if (const auto *loop = dyn_cast<ForStmt>(statement))
      isSet = follow(loop->getInit(), isSet);
    skipsAssignment |= isa<ContinueStmt>(statement) && !isSet;
    // Control enters at a label without having passed what comes before.
    if (isa<SwitchCase>(statement))
      isSet = false;
    forEachPart(*statement, [&](const Stmt &part) { follow(&part, isSet); });
    return isSet;
  }

  bool isExposed = false;
  bool skipsAssignment = false;

private:
  bool followExpression(const Expr &expression, bool isSet) {
    const Operation operation = operationOf(&expression);
    if (overwrites(expression)) {
      isSet = follow(operation.right, isSet);
      return variableOf(operation.left) == variable || follow(operation.left, isSet);
    }
    if (operation.kind == OO_Comma && isa<BinaryOperator>(expression))
      return follow(operation.right, follow(operation.left, isSet));
    isExposed |= !isSet && mentions(&expression, variable);
    walk(&expression,
         [&](const Stmt &each) { return !(skipsAssignment |= isa<ContinueStmt>(each) && !isSet); });
    return isSet;
  }

  Variable variable;
};

} // namespace

const Expr *asWritten(const Expr *expression) {
  const auto *name = dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts());
  const auto *moved = name ? dyn_cast<OMPCapturedExprDecl>(name->getDecl()) : nullptr;
  return moved && moved->getInit() ? asWritten(moved->getInit()) : expression;
}

Variable variableOf(const Expr *expression) {
  if (!expression)
    return nullptr;
  expression = asWritten(expression)->IgnoreUnlessSpelledInSource()->IgnoreParenImpCasts();
  const ValueDecl *found = nullptr;
  if (const auto *name = dyn_cast<DeclRefExpr>(expression))
    found = name->getDecl();
  else if (const auto *member = dyn_cast<MemberExpr>(expression);
           member && isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts()))
    found = member->getMemberDecl();
  return isa_and_nonnull<VarDecl, FieldDecl, BindingDecl>(found)
             ? cast<ValueDecl>(found->getCanonicalDecl())
             : nullptr;
}

Operation operationOf(const Stmt *statement) {
  const auto *expression = dyn_cast_or_null<Expr>(statement);
  if (!expression)
    return {};
  expression = expression->IgnoreUnlessSpelledInSource();
  if (const auto *binary = dyn_cast<BinaryOperator>(expression))
    return {BinaryOperator::getOverloadedOperator(binary->getOpcode()), binary->getLHS(),
            binary->getRHS()};
  if (const auto *unary = dyn_cast<UnaryOperator>(expression))
    return {UnaryOperator::getOverloadedOperator(unary->getOpcode()), unary->getSubExpr()};
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expression))
    return {BinaryOperator::getOverloadedOperator(rewritten->getOperator()), rewritten->getLHS(),
            rewritten->getRHS()};
  const auto *call = dyn_cast<CXXOperatorCallExpr>(expression);
  if (!call)
    return {};
  // A postfix increment has a second argument that nobody has written.
  const OverloadedOperatorKind kind = call->getOperator();
  const bool isBinary = call->isInfixBinaryOp() && kind != OO_PlusPlus && kind != OO_MinusMinus;
  return {kind, call->getArg(0), isBinary ? call->getArg(1) : nullptr};
}

void forEachPart(const Stmt &statement, llvm::function_ref<void(const Stmt &)> visit) {
  const auto visitAll = [&](auto &&children) {
    for (const Stmt *child : children)
      if (child)
        visit(*child);
  };
  if (const auto *copy = dyn_cast<ArrayInitLoopExpr>(&statement))
    visit(*copy->getCommonExpr()->getSourceExpr());
  const auto *directive = dyn_cast<OMPExecutableDirective>(&statement);
  if (!directive)
    return visitAll(statement.children());
  for (const OMPClause *clause : directive->clauses())
    if (!clause->isImplicit())
      visitAll(clause->children());
  if (!directive->isStandaloneDirective())
    visit(*directive->getRawStmt());
}

void walk(const Stmt *statement, llvm::function_ref<bool(const Stmt &)> visit) {
  if (statement && visit(*statement))
    forEachPart(*statement, [&](const Stmt &part) { walk(&part, visit); });
}

Uses Uses::withoutClauses(const Stmt *statement) {
  Uses uses;
  uses.skipsClauses = true;
  uses.add(statement);
  return uses;
}

void Uses::add(const Stmt *statement, Use use) {
  statements.push_back(statement);
  scan(statement, use);
}

Use Uses::of(Variable variable) const {
  llvm::SmallPtrSet<const FunctionDecl *, 16> seen;
  const auto undoesConst = [&](const Stmt *each) { return dropsConst(each, seen); };
  return lent.contains(variable) && llvm::any_of(statements, undoesConst) ? Use::Escapes
                                                                          : all.lookup(variable);
}

/// `use` is what becomes of the object that the statement stands for, if it is an lvalue.
void Uses::scan(const Stmt *statement, Use use, bool isLent) {
  if (!statement)
    return;
  const auto *expression = dyn_cast<Expr>(statement);
  if (expression && expression->isGLValue() && isConstant(expression->getType()))
    isLent |= std::exchange(use, Use::Read) == Use::Escapes;
  const auto passOn = [&](const Stmt *same) { scan(same, use, isLent); };
  if (isa<DeclRefExpr, MemberExpr>(statement)) {
    if (const Variable variable = variableOf(expression)) {
      all[variable] = std::max(all[variable], use);
      if (isLent && !isConstant(variable->getType()))
        lent.insert(variable);
      return;
    }
    if (asWritten(expression) != expression)
      return passOn(asWritten(expression));
  }
  if (const auto *conversion = dyn_cast<ImplicitCastExpr>(statement))
    return conversion->getCastKind() == CK_LValueToRValue
               ? scan(conversion->getSubExpr(), Use::Read)
               : passOn(conversion->getSubExpr());
  if (isa<ParenExpr, FullExpr>(statement))
    return passOn(*statement->child_begin());
  if (const auto *member = dyn_cast<MemberExpr>(statement))
    return member->isArrow() ? scan(member->getBase(), Use::Escapes) : passOn(member->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(statement)) {
    scan(element->getIdx(), Use::Escapes);
    return passOn(element->getBase());
  }
  if (const auto *choice = dyn_cast<ConditionalOperator>(statement);
      choice && choice->isGLValue()) {
    scan(choice->getCond(), Use::Escapes);
    passOn(choice->getTrueExpr());
    return passOn(choice->getFalseExpr());
  }
  const auto *binary = dyn_cast<BinaryOperator>(statement);
  const auto *unary = dyn_cast<UnaryOperator>(statement);
  if (binary && binary->isCommaOp()) {
    scan(binary->getLHS(), Use::Read);
    return passOn(binary->getRHS());
  }
  // The result of an assignment is its target, as in `int &alias = (count = 0)`.
  if ((binary && binary->isAssignmentOp()) || (unary && unary->isIncrementDecrementOp())) {
    scan(binary ? binary->getRHS() : nullptr, Use::Escapes);
    return scan(binary ? binary->getLHS() : unary->getSubExpr(),
                expression->isGLValue() ? std::max(use, Use::Assigned) : Use::Assigned, isLent);
  }
  if (const auto *directive = dyn_cast<OMPExecutableDirective>(statement);
      directive && skipsClauses)
    return scan(directive->isStandaloneDirective() ? nullptr : directive->getRawStmt(), Use::Read);
  forEachPart(*statement, [&](const Stmt &part) {
    scan(&part, mayBind(*statement, part) ? Use::Escapes : Use::Read);
  });
}

bool mentions(const Stmt *statement, Variable variable) {
  return Uses(statement).all.contains(variable);
}

Flow flowOf(const Stmt &statement, Variable variable) {
  bool hasLabel = false;
  walk(&statement, [&](const Stmt &each) { return !(hasLabel |= isa<LabelStmt>(each)); });
  if (hasLabel)
    return {mentions(&statement, variable), false};
  FlowFinder finder(variable);
  const bool isSet = finder.follow(&statement, false);
  return {finder.isExposed, isSet && !finder.skipsAssignment};
}

} // namespace gpuc::frontend::openmp
