#include "frontend/openmp/effects.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/Builtins.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

bool isOfThread(const ValueDecl &named) {
  const auto *variable = dyn_cast<VarDecl>(&named);
  return variable && (variable->getTLSKind() != VarDecl::TLS_None ||
                      variable->getMostRecentDecl()->hasAttr<OMPThreadPrivateDeclAttr>());
}

/// Returns true if the code that makes an object may keep an address within that object.
bool leaksThis(const Stmt *code) {
  Uses uses;
  uses.add(code, Use::Escapes);
  bool leaks = llvm::any_of(uses.all, [](const auto &use) {
    return isa<FieldDecl>(use.first) && use.second == Use::Escapes;
  });
  walk(code, [&](const Stmt &each) {
    leaks |= isa<CXXThisExpr>(each);
    return !isa<MemberExpr>(each) || !variableOf(cast<Expr>(&each));
  });
  return leaks;
}

/// Returns the variable within whose own bytes an lvalue lies, or null.
Variable ownerOf(const Expr *place) {
  place = place->IgnoreParenImpCasts();
  if (const auto *member = dyn_cast<MemberExpr>(place); member && !member->isArrow())
    return member->getMemberDecl()->getType()->isReferenceType() ? nullptr
                                                                 : ownerOf(member->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(place))
    return element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType()
               ? ownerOf(element->getBase())
               : nullptr;
  const Variable variable = variableOf(place);
  return variable && !variable->getType()->isReferenceType() ? variable : nullptr;
}

class EffectFinder {
public:
  EffectFinder(Allowed permitted, Variables given) : allowed(permitted), own(std::move(given)) {}

  const Stmt *find(const Stmt *statement) {
    const Stmt *found = nullptr;
    walk(statement, [&](const Stmt &each) {
      if (!found && hasEffect(each))
        found = &each;
      return !found;
    });
    return found;
  }

private:
  [[nodiscard]] bool mayWrite(const Expr *place) const {
    return allowed == Allowed::Writes || own.contains(ownerOf(place));
  }

  bool hasEffect(const Stmt &statement) {
    if (const auto *declarations = dyn_cast<DeclStmt>(&statement))
      return llvm::any_of(declarations->decls(), [&](const Decl *each) {
        const auto *variable = dyn_cast<VarDecl>(each);
        if (variable)
          own.insert(variable);
        return variable && ((variable->isStaticLocal() && !variable->isConstexpr()) ||
                            hasEffectAtEnd(variable->getType()));
      });
    if (const auto *expression = dyn_cast<Expr>(&statement);
        expression && expression->isGLValue() && expression->getType().isVolatileQualified())
      return true;
    if (const auto *name = dyn_cast<DeclRefExpr>(&statement))
      return isOfThread(*name->getDecl());
    if (const auto *member = dyn_cast<MemberExpr>(&statement))
      return isOfThread(*member->getMemberDecl());
    if (const auto *binary = dyn_cast<BinaryOperator>(&statement))
      return binary->isAssignmentOp() && !mayWrite(binary->getLHS());
    if (const auto *unary = dyn_cast<UnaryOperator>(&statement))
      return unary->isIncrementDecrementOp() && !mayWrite(unary->getSubExpr());
    if (const auto *call = dyn_cast<CallExpr>(&statement))
      return hasEffect(*call);
    if (const auto *made = dyn_cast<CXXConstructExpr>(&statement))
      return hasEffect(*made->getConstructor());
    if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(&statement))
      return hasEffectAtEnd(temporary->getType());
    if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(&statement))
      return find(argument->getExpr()) != nullptr;
    if (const auto *value = dyn_cast<CXXDefaultInitExpr>(&statement))
      return find(value->getExpr()) || leaksThis(value->getExpr());
    return isa<CXXNewExpr, CXXDeleteExpr, CXXThrowExpr, AtomicExpr, AsmStmt, VAArgExpr,
               CXXInheritedCtorInitExpr, OMPExecutableDirective>(statement);
  }

  static bool hasEffectAtEnd(QualType type) { return type.isDestructedType() != QualType::DK_none; }

  bool hasEffect(const CallExpr &call) {
    const FunctionDecl *callee = call.getDirectCallee();
    if (!callee || callee->hasAttr<OMPDeclareVariantAttr>())
      return true;
    if (callee->isTrivial() && isa<CXXOperatorCallExpr>(call))
      return !mayWrite(call.getArg(0));
    if (callee->getIdentifier() && callee->getName().starts_with("omp_"))
      return allowed != Allowed::Accessors ||
             !llvm::is_contained({"omp_get_max_threads", "omp_get_num_procs"}, callee->getName());
    if (const unsigned id = callee->getBuiltinID()) {
      Builtin::Context &builtins = callee->getASTContext().BuiltinInfo;
      unsigned format = 0;
      bool takesList = false;
      if (builtins.isConst(id) || builtins.isPure(id) ||
          builtins.isConstWithoutErrnoAndExceptions(id) || builtins.isConstWithoutExceptions(id) ||
          llvm::is_contained({Builtin::BI__builtin_is_constant_evaluated,
                              Builtin::BI__builtin_unreachable, Builtin::BI__builtin_assume},
                             id) ||
          (allowed == Allowed::Writes && builtins.isPrintfLike(id, format, takesList)))
        return false;
    }
    return hasEffect(*callee);
  }

  bool hasEffect(const FunctionDecl &function) {
    // `pthread_self` and the function behind `errno` are constant only within a thread.
    const bool isConstant = function.hasAttr<ConstAttr>() && !function.param_empty();
    if (function.isTrivial() || isConstant || !seen.insert(&function).second)
      return false;
    const auto *method = dyn_cast<CXXMethodDecl>(&function);
    const FunctionDecl *definition = nullptr;
    // An accessor's failed assertion would also end the original loop.
    if (!function.hasBody(definition) || (method && method->isVirtual()))
      return !(allowed == Allowed::Accessors && method && method->isConst()) &&
             !(allowed != Allowed::Writes && function.isNoReturn() && isAssertion(function));
    own.insert(definition->param_begin(), definition->param_end());
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer *member : constructor->inits())
        if (find(member->getInit()) || leaksThis(member->getInit()))
          return true;
    return find(definition->getBody()) != nullptr;
  }

  static bool isAssertion(const FunctionDecl &function) {
    return function.getIdentifier() && function.getName().ends_with("assert_fail");
  }

  Allowed allowed;
  Variables own;
  llvm::SmallPtrSet<const FunctionDecl *, 16> seen;
};

} // namespace

const Stmt *findEffect(const Stmt *statement, Allowed allowed, const Variables &own) {
  return EffectFinder(allowed, own).find(statement);
}

} // namespace gpuc::frontend::openmp
