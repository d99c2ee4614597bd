#include "frontend/kernels/resident_handlers.h"

#include "frontend/library/library_types.h"
#include "frontend/library/traits.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/SetVector.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

bool isResident(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->getName() == "resident" && isIn(*record, "gpuc");
}

/// The constructor is a template, so a file that makes no `gpuc::resident` has no instance of it.
std::vector<const FunctionDecl *> residentConstructors(ASTContext &context) {
  std::vector<const FunctionDecl *> instances;
  const auto *resident = dyn_cast_or_null<CXXRecordDecl>(findInLibrary(context, "gpuc::resident"));
  if (resident && resident->hasDefinition())
    for (const Decl *member : resident->getDefinition()->decls())
      if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(member))
        for (const FunctionDecl *instance : pattern->specializations())
          if (isa<CXXConstructorDecl>(instance) && instance->hasBody())
            instances.push_back(instance);
  return instances;
}

/// Finds the user's functions, with the instances of templates and the bodies of lambdas.
class FunctionFinder : public ConstDynamicRecursiveASTVisitor {
public:
  FunctionFinder() { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(const Decl *declaration) override {
    const auto *space = dyn_cast_or_null<NamespaceDecl>(declaration);
    if (space && space->getParent()->getRedeclContext()->isTranslationUnit() &&
        llvm::is_contained({"std", "__gnu_cxx", "gpuc"}, space->getName()))
      return true;
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(const FunctionDecl *function) override {
    if (function->doesThisDeclarationHaveABody() && !function->isDependentContext())
      functions.insert(function);
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *lambda) override {
    if (const FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (const FunctionDecl *instance : generic->specializations())
        TraverseDecl(instance);
    return VisitFunctionDecl(lambda->getCallOperator());
  }

  llvm::SetVector<const FunctionDecl *> functions;
};

/// What some code does itself, with its lambdas.
class Scan : public ConstDynamicRecursiveASTVisitor {
public:
  explicit Scan(const Stmt *code) { TraverseStmt(code); }

  bool VisitCXXTryStmt(const CXXTryStmt *attempt) override {
    attempts.push_back(attempt);
    return true;
  }
  bool VisitVarDecl(const VarDecl *variable) override {
    if (isResident(variable->getType()) && variable->hasLocalStorage() && variable->getInit())
      if (const auto *made = dyn_cast<CXXConstructExpr>(variable->getInit()->IgnoreImplicit()))
        localResidents.push_back(made->getConstructor());
    return true;
  }
  bool VisitDeclRefExpr(const DeclRefExpr *name) override { return note(name->getDecl()); }
  bool VisitMemberExpr(const MemberExpr *name) override { return note(name->getMemberDecl()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr *made) override {
    return note(made->getConstructor());
  }
  bool VisitCallExpr(const CallExpr *call) override {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(call->getDirectCallee());
    callsUnknown |=
        !call->getDirectCallee() || (method && method->isVirtual() && !isStandard(*method));
    return true;
  }

  std::vector<const CXXTryStmt *> attempts;
  /// Their constructors.
  std::vector<const FunctionDecl *> localResidents;
  std::vector<const FunctionDecl *> named;
  bool callsUnknown = false;

private:
  bool note(const ValueDecl *declaration) {
    if (const auto *function = dyn_cast<FunctionDecl>(declaration))
      named.push_back(function);
    return true;
  }
};

/// All that some code may run.
struct Reach {
  llvm::SetVector<const FunctionDecl *> functions;
  /// Whether that includes a launch, or a function of the user's that this file does not show.
  bool mayLaunch = false;

  explicit Reach(const Stmt *code) {
    add(code);
    for (std::size_t k = 0; k < functions.size(); ++k) // NOLINT(modernize-loop-convert): it grows.
      add(functions[k]->getBody());
  }

  void add(const Stmt *code) {
    const Scan scan(code);
    mayLaunch |= scan.callsUnknown;
    for (const FunctionDecl *function : scan.named) {
      const SourceManager &sources = function->getASTContext().getSourceManager();
      if (const FunctionDecl *definition = function->getDefinition())
        functions.insert(definition);
      else
        mayLaunch |= function->getNameAsString() == "__gpuc_launch" ||
                     !(function->isImplicit() || sources.isInSystemHeader(function->getLocation()));
    }
  }
};

/// One that is a member, a global or on the heap may span any handler.
bool hasUnscopedResident(ASTContext &context, ArrayRef<const FunctionDecl *> functions,
                         const llvm::DenseSet<const FunctionDecl *> &scoped) {
  for (const FunctionDecl *constructor : residentConstructors(context))
    if (!scoped.contains(constructor))
      return true;
  return llvm::any_of(functions, [](const FunctionDecl *function) {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    return method && llvm::any_of(method->getParent()->fields(), [](const FieldDecl *field) {
             return isResident(field->getType());
           });
  });
}

bool catchesWithinResident(ASTContext &context, ArrayRef<const FunctionDecl *> functions) {
  std::vector<const FunctionDecl *> keepers;
  llvm::DenseSet<const FunctionDecl *> scoped;
  llvm::DenseSet<const FunctionDecl *> catchers;
  for (const FunctionDecl *function : functions) {
    const Scan scan(function->getBody());
    scoped.insert_range(scan.localResidents);
    if (!scan.localResidents.empty())
      keepers.push_back(function);
    if (llvm::any_of(scan.attempts, [](const CXXTryStmt *attempt) {
          return Scan(attempt->getTryBlock()).localResidents.empty() &&
                 Reach(attempt->getTryBlock()).mayLaunch;
        }))
      catchers.insert(function);
  }
  const auto catches = [&](const FunctionDecl *function) { return catchers.contains(function); };
  return !catchers.empty() && (hasUnscopedResident(context, functions, scoped) ||
                               llvm::any_of(keepers, [&](const FunctionDecl *keeper) {
                                 return catches(keeper) ||
                                        llvm::any_of(Reach(keeper->getBody()).functions, catches);
                               }));
}

} // namespace

void noteHandlers(ASTContext &context) {
  if (residentConstructors(context).empty())
    return;
  FunctionFinder finder;
  finder.TraverseAST(context);
  auto *flag = dyn_cast_or_null<FunctionDecl>(
      findInLibrary(context, "gpuc::detail::catches_within_resident"));
  if (!flag || !catchesWithinResident(context, finder.functions.getArrayRef()))
    return;
  const SourceLocation where = flag->getLocation();
  Stmt *answer = ReturnStmt::Create(
      context, where, CXXBoolLiteralExpr::Create(context, true, context.BoolTy, where), nullptr);
  flag->setBody(CompoundStmt::Create(context, answer, FPOptionsOverride(), where, where));
}

} // namespace gpuc::frontend
