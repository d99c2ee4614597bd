#include "frontend/openmp/plain_loops.h"

#include "frontend/openmp/nests.h"
#include "frontend/openmp/reductions.h"
#include "frontend/openmp/updates.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Returns the body that declares a local variable, or null for a reference or any other variable.
const Stmt *scopeOf(Variable variable) {
  const auto *local = dyn_cast_or_null<VarDecl>(variable);
  return local && local->hasLocalStorage() && !local->getType()->isReferenceType()
             ? cast<Decl>(local->getParentFunctionOrMethod())->getBody()
             : nullptr;
}

/// A pointer would reach the original, where OpenMP gives the loop a copy.
bool isOnlyNamed(Variable variable) {
  return scopeOf(variable) && Uses::withoutClauses(scopeOf(variable)).of(variable) != Use::Escapes;
}

bool hasPart(const Stmt &statement, llvm::function_ref<bool(const Stmt &)> isWanted) {
  bool found = false;
  walk(&statement, [&](const Stmt &each) { return !(found |= isWanted(each)); });
  return found;
}

/// Returns true if `part` runs once whenever `whole` runs to its end.
bool runsOnceIn(const Stmt &whole, const Stmt &part) {
  if (&whole == &part)
    return true;
  const auto *binary = dyn_cast<BinaryOperator>(&whole);
  if (binary ? binary->isLogicalOp()
             : !isa<CompoundStmt, DeclStmt, ParenExpr, CastExpr, UnaryOperator, ArraySubscriptExpr,
                    MemberExpr, CallExpr, FullExpr, MaterializeTemporaryExpr>(whole))
    return false;
  return llvm::any_of(whole.children(),
                      [&](const Stmt *child) { return child && runsOnceIn(*child, part); });
}

/// Null stands for 1.
std::optional<std::int64_t> valueOf(const Expr *amount, const ASTContext &context) {
  if (!amount)
    return 1;
  const std::optional<llvm::APSInt> value = asWritten(amount)->getIntegerConstantExpr(context);
  return value ? value->tryExtValue() : std::nullopt;
}

/// The variable is a scalar whose address does not escape, so no element and no member is it.
bool mayDenote(const Expr &target, Variable variable) {
  const Expr *bare = target.IgnoreParens();
  const auto *unary = dyn_cast<UnaryOperator>(bare);
  return !isa<ArraySubscriptExpr, MemberExpr, CallExpr>(bare) &&
         !(unary && unary->getOpcode() == UO_Deref) && mentions(bare, variable);
}

/// Clang gives a linear variable its value in each iteration, whatever the body has done to it.
bool advancesBy(const Stmt &body, Variable variable, const Expr *step) {
  std::vector<const Stmt *> changes;
  walk(&body, [&](const Stmt &each) {
    const auto *binary = dyn_cast<BinaryOperator>(&each);
    const auto *unary = dyn_cast<UnaryOperator>(&each);
    const Expr *target = binary && binary->isAssignmentOp()         ? binary->getLHS()
                         : unary && unary->isIncrementDecrementOp() ? unary->getSubExpr()
                                                                    : nullptr;
    if (target && mayDenote(*target, variable))
      changes.push_back(&each);
    return true;
  });
  if (changes.size() != 1 || !runsOnceIn(body, *changes.front()) ||
      hasPart(body, llvm::IsaPred<ContinueStmt, GotoStmt>))
    return false;
  auto [kind, target, amount] = operationOf(changes.front());
  if (const Operation sum = operationOf(amount);
      kind == OO_Equal && sum.kind == OO_Plus && sum.right && variableOf(sum.left) == variable) {
    kind = OO_PlusEqual;
    amount = sum.right;
  }
  const bool rises = kind == OO_PlusPlus || kind == OO_PlusEqual;
  if (variableOf(target) != variable || !(rises || kind == OO_MinusMinus || kind == OO_MinusEqual))
    return false;
  const ASTContext &context = variable->getASTContext();
  if (const auto made = valueOf(amount, context), asked = valueOf(step, context); made && asked)
    return *made == *asked ? rises : !rises && *made + *asked == 0;
  const Variable stride = variableOf(amount);
  return rises && stride == variableOf(step) && isOnlyNamed(stride) &&
         Uses(&body).of(stride) == Use::Read;
}

bool isPrivateIn(const Stmt &statement, Variable variable) {
  const auto *directive = dyn_cast<OMPSimdDirective>(&statement);
  return directive &&
         llvm::any_of(directive->getClausesOfKind<OMPPrivateClause>(), [&](const auto *clause) {
           return llvm::is_contained(llvm::map_range(clause->varlist(), variableOf), variable);
         });
}

bool isNamedAsShared(const Stmt &code, Variable variable) {
  bool found = false;
  walk(&code, [&](const Stmt &each) {
    found |= isa<DeclRefExpr>(each) && variableOf(cast<Expr>(&each)) == variable;
    return !isPrivateIn(each, variable);
  });
  return found;
}

/// Returns whether the rest of `code` may read what the variable holds after the directive. There
/// is no answer if that value may outlast `code`.
std::optional<bool> isReadAfter(const Stmt &directive, const Stmt &code, Variable variable) {
  // Nothing shows when it is called.
  if (isa<LambdaExpr>(code))
    return true;
  std::optional<bool> answer;
  bool hasPassed = false, mayHaveLeft = false;
  forEachPart(code, [&](const Stmt &part) {
    if (answer)
      return;
    if (!hasPassed) {
      hasPassed = hasPart(part, [&](const Stmt &each) { return &each == &directive; });
      if (hasPassed && &part != &directive)
        answer = isReadAfter(directive, part, variable);
    } else if (isNamedAsShared(part, variable)) {
      const Flow flow = flowOf(part, variable);
      if (flow.isExposed || (flow.isAssigned && isa<CompoundStmt>(code) && !mayHaveLeft))
        answer = flow.isExposed;
    }
    mayHaveLeft |= hasPassed && hasPart(part, llvm::IsaPred<BreakStmt, ContinueStmt, GotoStmt>);
  });
  const bool mayRepeat = isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(code) ||
                         hasPart(code, llvm::IsaPred<LabelStmt>);
  return !answer && mayRepeat && isNamedAsShared(code, variable) ? std::optional(true) : answer;
}

bool mayRefer(QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return type->isReferenceType() || type->getBaseElementTypeUnsafe()->isPointerType() ||
         (record && record->hasDefinition() && llvm::any_of(record->fields(), [](const auto *each) {
            return mayRefer(each->getType());
          }));
}

/// Returns true if `code` names a pointer, a reference or an object with one that has been set from
/// a local variable outside the directive.
bool usesAlias(const Stmt &code, const Stmt &directive, Variable variable) {
  const auto isAlias = [&](Variable other, const Expr *source) {
    return other && other != variable && source && mayRefer(other->getType()) &&
           mentions(source, variable) && mentions(&code, other);
  };
  bool found = false;
  walk(scopeOf(variable), [&](const Stmt &each) {
    if (const auto *declarations = dyn_cast<DeclStmt>(&each))
      for (const Decl *declared : declarations->decls())
        if (const auto *other = dyn_cast<VarDecl>(declared))
          found |=
              isAlias(other, other->getInit()) &&
              !hasPart(*other->getInit(), [&](const Stmt &part) { return &part == &directive; });
    if (const Operation operation = operationOf(&each); operation.kind == OO_Equal)
      found |= isAlias(arrayOf(operation.left), operation.right);
    return &each != &directive;
  });
  return found;
}

/// Returns true if the loop names the variable only as in `sum = std::fma(a, b, sum)`.
bool onlyAddsProducts(const Stmt &loop, Variable variable) {
  const auto addsProduct = [&](const Operation &operation) {
    const auto *call = operation.kind == OO_Equal
                           ? dyn_cast<CallExpr>(operation.right->IgnoreImplicit())
                           : nullptr;
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    return callee && callee->getIdentifier() && call->getNumArgs() == 3 &&
           llvm::is_contained({"fma", "fmaf"}, callee->getName()) &&
           (callee->isInStdNamespace() || callee->isExternC()) &&
           variableOf(operation.left) == variable && variableOf(call->getArg(2)) == variable &&
           !mentions(call->getArg(0), variable) && !mentions(call->getArg(1), variable);
  };
  bool isSeen = false;
  walk(&loop, [&](const Stmt &each) {
    isSeen |= isa<DeclRefExpr, MemberExpr>(each) && variableOf(cast<Expr>(&each)) == variable;
    // An assignment within an expression would pass the sum on.
    forEachPart(each, [&](const Stmt &part) {
      isSeen |= isa<Expr, DeclStmt>(each) && addsProduct(operationOf(&part));
    });
    return !addsProduct(operationOf(&each));
  });
  return variable && !isSeen;
}

bool needsNoCopy(const OMPClause &clause, const OMPSimdDirective &directive) {
  const Stmt &loop = *directive.getRawStmt();
  if (const auto *copies = dyn_cast<OMPPrivateClause>(&clause))
    return llvm::all_of(llvm::map_range(copies->varlist(), variableOf), [&](Variable variable) {
      const Stmt *scope = scopeOf(variable);
      return scope && !usesAlias(*scope, directive, variable) &&
             (variable->getType().isTrivialType(variable->getASTContext()) ||
              !flowOf(loop, variable).isExposed) &&
             (outerCountersOf(directive).contains(variable) ||
              !isReadAfter(directive, *scope, variable).value_or(false));
    });
  const auto *reduction = dyn_cast<OMPReductionClause>(&clause);
  const auto hasAlias = [&](Variable variable) { return usesAlias(loop, directive, variable); };
  return holdsInOrder(clause, directive) &&
         !(reduction && llvm::any_of(llvm::map_range(reduction->varlist(), arrayOf), hasAlias));
}

} // namespace

bool holdsInOrder(const OMPClause &clause, const OMPLoopDirective &directive) {
  const Stmt &body = *directive.getBody();
  const auto holdsForAll = [&](const auto &list, auto holds) {
    return isa<OMPSimdDirective>(directive) &&
           llvm::all_of(llvm::map_range(list.varlist(), variableOf), [&](Variable variable) {
             return outerCountersOf(directive).contains(variable) ||
                    (isOnlyNamed(variable) && variable->getType()->isScalarType() &&
                     holds(variable));
           });
  };
  if (const auto *reduction = dyn_cast<OMPReductionClause>(&clause))
    return reduction->getModifier() != OMPC_REDUCTION_inscan && !isDeclared(*reduction) &&
           llvm::all_of(reduction->varlist(), [&](const Expr *item) {
             const Stmt &loop = *directive.getRawStmt();
             const StringRef operation = builtInOperator(*reduction);
             return onlyFolds(loop, arrayOf(item), operation) ||
                    (operation == "add" && onlyAddsProducts(loop, arrayOf(item)));
           });
  if (const auto *linear = dyn_cast<OMPLinearClause>(&clause))
    return holdsForAll(
        *linear, [&](Variable variable) { return advancesBy(body, variable, linear->getStep()); });
  if (const auto *last = dyn_cast<OMPLastprivateClause>(&clause))
    return holdsForAll(*last, [&](Variable variable) {
      const Flow flow = flowOf(body, variable);
      return flow.isAssigned && !flow.isExposed;
    });
  if (const auto *condition = dyn_cast<OMPIfClause>(&clause))
    return !findEffect(asWritten(condition->getCondition()), Allowed::Nothing);
  return isa<OMPAlignedClause, OMPBindClause, OMPCollapseClause, OMPNontemporalClause,
             OMPOrderClause, OMPSafelenClause, OMPScheduleClause, OMPSharedClause,
             OMPSimdlenClause>(clause);
}

const OMPClause *findNeededClause(const OMPSimdDirective &directive, bool trustsPointers) {
  const auto mayBeReached = [](const Stmt *item) {
    const Variable variable = arrayOf(cast<Expr>(item));
    return !isOnlyNamed(variable) ||
           (variable->getType()->isPointerType() && variable != variableOf(cast<Expr>(item)));
  };
  for (const OMPClause *clause : directive.clauses())
    if (!needsNoCopy(*clause, directive) ||
        (!trustsPointers && isa<OMPPrivateClause, OMPReductionClause>(clause) &&
         llvm::any_of(clause->children(), mayBeReached)))
      return clause;
  return nullptr;
}

} // namespace gpuc::frontend::openmp
