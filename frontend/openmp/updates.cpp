#include "frontend/openmp/updates.h"

#include "frontend/openmp/atomics.h"
#include "frontend/openmp/effects.h"

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

class UpdateFinder {
public:
  UpdateFinder(Variable folded, llvm::StringRef name, const ASTContext &ast)
      : variable(folded), operation(name), context(ast) {}

  /// Takes a whole statement, whose value nothing uses. Returns false at any other use.
  bool search(const Stmt &statement) {
    if (!mentions(&statement, variable))
      return true;
    if (const Operation change = operationOf(&statement); raisesFlag(change)) {
      flags.push_back({&statement, change.left, {change.right}, true});
      return true;
    }
    if (std::optional<Update> update = match(statement)) {
      updates.push_back(*update);
      return true;
    }
    if (const auto *directive = dyn_cast<OMPLoopDirective>(&statement))
      return search(*directive->getRawStmt());
    if (isa<Expr, DeclStmt, OMPExecutableDirective>(statement))
      return false;
    return llvm::all_of(statement.children(), [&](const Stmt *part) {
      return !part || (isCondition(statement, part) ? !mentions(part, variable) : search(*part));
    });
  }

  std::vector<Update> updates;
  std::vector<Update> flags;

private:
  /// Under an operator that may see a value twice, it does not matter how many threads do that.
  [[nodiscard]] bool raisesFlag(const Operation &change) const {
    return change.kind == OO_Equal && isTarget(change.left) &&
           !llvm::is_contained<llvm::StringRef>({"add", "multiply", "bit_xor"}, operation) &&
           !change.right->isValueDependent() && change.right->isEvaluatable(context) &&
           (flags.empty() || areSame(flags.front().operands.front(), change.right));
  }

  static bool isCondition(const Stmt &statement, const Stmt *part) {
    const auto isOf = [&](const auto *kind) { return kind && kind->getCond() == part; };
    return isOf(dyn_cast<IfStmt>(&statement)) || isOf(dyn_cast<ForStmt>(&statement)) ||
           isOf(dyn_cast<WhileStmt>(&statement)) || isOf(dyn_cast<DoStmt>(&statement)) ||
           isOf(dyn_cast<SwitchStmt>(&statement));
  }

  /// An expression with effects is not the same as itself.
  bool areSame(const Expr *a, const Expr *b) const {
    llvm::FoldingSetNodeID first, second;
    a->IgnoreUnlessSpelledInSource()->Profile(first, context, true);
    b->IgnoreUnlessSpelledInSource()->Profile(second, context, true);
    return first == second && !findEffect(a, Allowed::Nothing);
  }

  [[nodiscard]] bool belongs(llvm::StringRef name) const {
    return name == operation || (name == "subtract" && operation == "add");
  }

  [[nodiscard]] bool isTarget(const Expr *place) const {
    for (place = place->IgnoreParenImpCasts(); isa<ArraySubscriptExpr>(place);
         place = cast<ArraySubscriptExpr>(place)->getBase()->IgnoreParenImpCasts())
      if (mentions(cast<ArraySubscriptExpr>(place)->getIdx(), variable))
        return false;
    return variableOf(place) == variable;
  }

  /// Matches the value of `target = value`.
  bool matchChain(const Expr *value, Update &update) const {
    Operation step = operationOf(value);
    const llvm::StringRef name = nameOfOperator(step.kind);
    if (!step.right || !belongs(name))
      return false;
    const bool shortCircuits = step.kind == OO_AmpAmp || step.kind == OO_PipePipe;
    if (step.kind != OO_Minus && mentions(step.right, variable))
      std::swap(step.left, step.right);
    else if (shortCircuits && findEffect(step.right, Allowed::Nothing))
      return false;
    update.operands.push_back(step.right);
    return areSame(step.left, update.target) || matchChain(step.left, update);
  }

  /// Matches `condition ? ifTrue : ifFalse`, as the lesser or the greater of the two.
  bool matchChoice(const Expr *condition, const Expr *ifTrue, const Expr *ifFalse,
                   Update &update) const {
    Operation test = operationOf(condition);
    if (test.kind == OO_Greater || test.kind == OO_GreaterEqual)
      std::swap(test.left, test.right);
    else if (test.kind != OO_Less && test.kind != OO_LessEqual)
      return false;
    if (operation == "greatest")
      std::swap(test.left, test.right);
    return areSame(test.left, ifTrue) && areSame(test.right, ifFalse) &&
           matchPair(ifTrue, ifFalse, update);
  }

  bool matchPair(const Expr *a, const Expr *b, Update &update) const {
    if (!areSame(a, update.target))
      std::swap(a, b);
    update.operands.push_back(b);
    return areSame(a, update.target);
  }

  bool matchExtreme(const Expr *value, Update &update) const {
    value = value->IgnoreUnlessSpelledInSource();
    if (const auto *choice = dyn_cast<ConditionalOperator>(value))
      return matchChoice(choice->getCond(), choice->getTrueExpr(), choice->getFalseExpr(), update);
    const auto *call = dyn_cast<CallExpr>(value);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (!callee || !callee->getIdentifier() || call->getNumArgs() != 2 ||
        !(callee->isInStdNamespace() || callee->getBuiltinID() != 0))
      return false;
    const std::string name = operation == "least" ? "min" : "max";
    return llvm::is_contained({name, "f" + name, "f" + name + "f"}, callee->getName()) &&
           matchPair(call->getArg(0), call->getArg(1), update);
  }

  [[nodiscard]] std::optional<Update> match(const Stmt &statement) const {
    const bool isExtreme = operation == "least" || operation == "greatest";
    const auto *guard = dyn_cast<IfStmt>(&statement);
    const Stmt *action = guard ? guard->getThen() : &statement;
    if (const auto *block = dyn_cast<CompoundStmt>(action); guard && block && block->size() == 1)
      action = block->body_front();
    const Operation change = operationOf(action);
    if (!change.left || !isTarget(change.left))
      return std::nullopt;
    Update update{&statement, change.left, {}};
    bool matches = false;
    if (guard) {
      matches = isExtreme && change.kind == OO_Equal && !guard->getElse() && !guard->getInit() &&
                matchChoice(guard->getCond(), change.right, change.left, update);
    } else if (change.kind == OO_Equal) {
      matches = isExtreme ? matchExtreme(change.right, update) : matchChain(change.right, update);
    } else if (CXXOperatorCallExpr::isAssignmentOp(change.kind) || change.kind == OO_PlusPlus ||
               change.kind == OO_MinusMinus) {
      if (change.right)
        update.operands.push_back(change.right);
      matches = belongs(nameOfOperator(change.kind));
    }
    // An integer that takes fractions is rounded at each step, so the order of the steps matters.
    const auto spoils = [&](const Expr *operand) {
      return mentions(operand, variable) ||
             (change.left->getType()->isIntegerType() &&
              operand->IgnoreUnlessSpelledInSource()->getType()->isFloatingType());
    };
    return matches && llvm::none_of(update.operands, spoils) ? std::optional(update) : std::nullopt;
  }

  Variable variable;
  llvm::StringRef operation;
  const ASTContext &context;
};

} // namespace

std::optional<std::vector<Update>> findUpdates(const Stmt &body, Variable variable,
                                               llvm::StringRef operation,
                                               const ASTContext &context) {
  UpdateFinder finder(variable, operation, context);
  // An assignment would undo what its thread has folded so far.
  if (!finder.search(body) || (!finder.flags.empty() && !finder.updates.empty()))
    return std::nullopt;
  return std::move(finder.flags.empty() ? finder.updates : finder.flags);
}

bool onlyFolds(const Stmt &body, Variable variable, llvm::StringRef operation) {
  if (!variable || operation.empty())
    return false;
  const auto updates = findUpdates(body, variable, operation, variable->getASTContext());
  return updates && llvm::none_of(*updates, std::mem_fn(&Update::isFlag));
}

Variable arrayOf(const Expr *part) {
  part = part->IgnoreParenImpCasts();
  if (const auto *section = dyn_cast<ArraySectionExpr>(part))
    return arrayOf(section->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(part))
    return arrayOf(element->getBase());
  return variableOf(part);
}

} // namespace gpuc::frontend::openmp
