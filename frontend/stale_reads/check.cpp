#include "frontend/stale_reads/check.h"

#include "frontend/library/traits.h"
#include "frontend/stale_reads/handlers.h"
#include "frontend/stale_reads/walk.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// The constructor is a template, so a file that makes no `gpuc::resident` has no instance of it.
bool makesResidents(ASTContext &context) {
  const auto *resident = dyn_cast_or_null<CXXRecordDecl>(findInLibrary(context, "gpuc::resident"));
  return resident && resident->hasDefinition() &&
         llvm::any_of(resident->getDefinition()->decls(), [](const Decl *member) {
           const auto *pattern = dyn_cast<FunctionTemplateDecl>(member);
           return pattern && isa<CXXConstructorDecl>(pattern->getTemplatedDecl()) &&
                  !pattern->specializations().empty();
         });
}

bool makesBuffers(ASTContext &context) {
  const auto *buffer = dyn_cast_or_null<ClassTemplateDecl>(findInLibrary(context, "gpuc::buffer"));
  return buffer && !buffer->specializations().empty();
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

  bool VisitVarDecl(const VarDecl *variable) override {
    if (variable->isLocalVarDecl() &&
        (isResident(variable->getType()) || isBuffer(variable->getType())))
      withResidents.insert(variable->getParentFunctionOrMethod());
    return true;
  }

  llvm::SetVector<const FunctionDecl *> functions;
  llvm::DenseSet<const DeclContext *> withResidents;
};

bool hasResidentMember(const CXXRecordDecl &record) {
  const auto lacksOne = [](const CXXRecordDecl *each) {
    return llvm::none_of(each->fields(),
                         [](const FieldDecl *field) { return isResident(field->getType()); });
  };
  return !lacksOne(&record) || !record.forallBases(lacksOne);
}

/// The constructors that tell what the class's members keep.
std::vector<const CXXConstructorDecl *> definedConstructors(const CXXRecordDecl &record) {
  std::vector<const CXXConstructorDecl *> found;
  const auto add = [&](const FunctionDecl *function) {
    const auto *constructor = dyn_cast_or_null<CXXConstructorDecl>(function->getDefinition());
    if (constructor && constructor->hasBody())
      found.push_back(constructor);
  };
  for (const Decl *member : record.decls()) {
    if (const auto *function = dyn_cast<FunctionDecl>(member))
      add(function);
    else if (const auto *pattern = dyn_cast<FunctionTemplateDecl>(member))
      llvm::for_each(pattern->specializations(), add);
  }
  return found;
}

void walkBody(Walk &walk, const FunctionDecl &function) {
  walk.run(function.getBody());
  DiagnosticsEngine &engine = function.getASTContext().getDiagnostics();
  if (walk.hasGivenUp())
    engine.Report(function.getLocation(),
                  engine.getCustomDiagID(DiagnosticsEngine::Warning,
                                         "%0 is too large to check all its uses of resident data; "
                                         "split it, or test it with -fgpuc-check"))
        << &function;
}

/// In a method, a use is refused if it is wrong whichever constructor has made the object.
std::vector<Finding> checkMethod(const CXXMethodDecl &method, CallGraph &graph,
                                 const KeptMembers &kept) {
  const CXXRecordDecl &record = *method.getParent();
  std::vector<const CXXConstructorDecl *> constructors = definedConstructors(record);
  if (constructors.empty())
    constructors.push_back(nullptr);
  std::optional<std::vector<Finding>> common;
  for (const CXXConstructorDecl *constructor : constructors) {
    Walk walk(method.getASTContext(), graph, kept);
    if (constructor)
      walk.construct(*constructor);
    else
      walk.constructByDefault(record);
    walk.age(record);
    walkBody(walk, method);
    if (!common)
      common = walk.findings;
    std::erase_if(*common, [&](const Finding &finding) {
      return llvm::none_of(walk.findings,
                           [&](const Finding &own) { return own.where == finding.where; });
    });
  }
  std::erase_if(*common, [&](const Finding &finding) {
    return isa<FieldDecl>(finding.claim.keeper) && !graph.runsOnHost(method);
  });
  return std::move(*common);
}

std::vector<Finding> checkFunction(const FunctionDecl &function, CallGraph &graph,
                                   const KeptMembers &kept) {
  Walk walk(function.getASTContext(), graph, kept);
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    walk.construct(*constructor);
  walkBody(walk, function);
  return std::move(walk.findings);
}

} // namespace

void checkStaleReads(ASTContext &context, const KeptMembers &kept) {
  if (!makesResidents(context) && !makesBuffers(context))
    return;
  FunctionFinder finder;
  finder.TraverseAST(context);
  noteHandlers(context, finder.functions.getArrayRef());
  CallGraph graph(context, finder.functions.getArrayRef());

  // The instances of a template, and the calls of a lambda, share their lines.
  llvm::DenseSet<SourceLocation> reported;
  for (const FunctionDecl *function : finder.functions) {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    const bool inScope = method && method->isInstance() && hasResidentMember(*method->getParent());
    if (!inScope && !finder.withResidents.contains(function))
      continue;
    for (const Finding &finding : inScope && !isa<CXXConstructorDecl>(method)
                                      ? checkMethod(*method, graph, kept)
                                      : checkFunction(*function, graph, kept))
      if (reported.insert(finding.where->getBeginLoc()).second)
        report(context, finding);
  }
}

} // namespace gpuc::frontend
