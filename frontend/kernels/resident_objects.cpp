#include "frontend/kernels/resident_objects.h"

#include "abi/names.h"
#include "frontend/kernels/type_graph.h"
#include "frontend/library/traits.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

const CXXMethodDecl *findInherited(const CXXRecordDecl &record, StringRef name) {
  const auto *found =
      record.lookup(&record.getASTContext().Idents.get(name)).find_first<CXXMethodDecl>();
  for (const CXXBaseSpecifier &base : record.bases())
    if (!found)
      found = findInherited(*base.getType()->getAsCXXRecordDecl(), name);
  return found;
}

class Lister {
public:
  explicit Lister(Sema &semantics)
      : sema(semantics), context(semantics.getASTContext()), graph(semantics, unused, problems) {}

  void writeBody(FunctionDecl &function);

private:
  bool isFlat(QualType type) { return graph.whyNotFlat(type).empty(); }
  bool isContainer(const CXXRecordDecl &record);
  bool holdsContainers(QualType type);
  std::vector<const FieldDecl *> membersOf(const CXXRecordDecl &record);
  CXXMethodDecl *counterOf(const FieldDecl &field);

  Sema &sema;
  ASTContext &context;
  abi::Signatures unused;
  /// A kernel that uses the type reports them.
  std::vector<abi::Diagnostic> problems;
  TypeGraph graph;
  /// These are each class's members that are or hold containers, or that `buffer_traits` lists.
  llvm::DenseMap<const CXXRecordDecl *, std::vector<const FieldDecl *>> kept;
  /// A class may hold a vector of its own kind.
  llvm::DenseSet<const CXXRecordDecl *> openVectors;
};

/// As the header sees it: anything with `data()` and `size()`, if a kernel can use its elements.
bool Lister::isContainer(const CXXRecordDecl &record) {
  if (isIn(record, abi::names::library) &&
      llvm::is_contained(abi::names::keptWhole, record.getName()))
    return true;
  const CXXMethodDecl *data = findInherited(record, "data");
  return data && data->getAccess() == AS_public && data->getReturnType()->isPointerType() &&
         findInherited(record, "size") && !findRefusal(record) &&
         isFlat(data->getReturnType()->getPointeeType());
}

bool Lister::holdsContainers(QualType type) {
  const CXXRecordDecl *record =
      context.getBaseElementType(type.getNonReferenceType())->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || isFlat(type.getNonReferenceType()))
    return false;
  if (isContainer(*record))
    return true;
  if (const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
      instance && isStandard(*record) && record->getName() == "vector") {
    if (!openVectors.insert(record).second)
      return false;
    const bool holdsAny = holdsContainers(instance->getTemplateArgs()[0].getAsType());
    openVectors.erase(record);
    return holdsAny;
  }
  // A reference may lead back to the object, or on to half the program. What the libraries' other
  // classes do with their vectors is their own business.
  const bool isOpen = isStandard(*record) ? isOneOf(record->getName(),
                                                    {"array", "pair", "tuple", "_Tuple_impl",
                                                     "_Head_base", "__tuple_impl", "__tuple_leaf"})
                                          : !isIn(*record, abi::names::library);
  if (type->isReferenceType() || record->isUnion() || !isOpen)
    return false;
  return !membersOf(*record).empty() ||
         llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) {
           return holdsContainers(base.getType());
         });
}

CXXMethodDecl *Lister::counterOf(const FieldDecl &field) {
  const auto &record = *cast<CXXRecordDecl>(field.getParent());
  return record.isLambda() ? nullptr : findCountFunctions(sema, record, problems).lookup(&field);
}

std::vector<const FieldDecl *> Lister::membersOf(const CXXRecordDecl &record) {
  if (const auto found = kept.find(&record); found != kept.end())
    return found->second;
  std::vector<const FieldDecl *> members;
  for (const FieldDecl *field : record.fields())
    if (counterOf(*field) || holdsContainers(field->getType()))
      members.push_back(field);
  return kept[&record] = members;
}

void Lister::writeBody(FunctionDecl &function) {
  const SourceLocation where = function.getLocation();
  const QualType type = function.getParamDecl(0)->getType().getNonReferenceType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!holdsContainers(type)) {
    DiagnosticsEngine &engine = context.getDiagnostics();
    engine.Report(
        record ? record->getLocation() : where,
        engine.getCustomDiagID(
            DiagnosticsEngine::Error,
            "gpuc::resident finds no vector, span, view or buffer of flat elements in %0; "
            "name an array member itself, and list a pointer in gpuc::buffer_traits"))
        << type.getUnqualifiedType();
    return;
  }

  const Sema::SynthesizedFunctionScope scope(sema, &function);
  const auto name = [&](ValueDecl *declaration) -> Expr * {
    return sema.BuildDeclRefExpr(declaration, declaration->getType().getNonReferenceType(),
                                 VK_LValue, where);
  };
  const auto object = [&] { return name(function.getParamDecl(0)); };
  SmallVector<Stmt *> statements;
  const auto visit = [&](SmallVector<Expr *, 2> arguments) {
    if (llvm::is_contained(arguments, nullptr))
      return;
    const ExprResult call =
        sema.BuildCallExpr(nullptr, name(function.getParamDecl(1)), where, arguments, where);
    if (call.isUsable())
      statements.push_back(sema.MaybeCreateExprWithCleanups(call.get()));
  };

  // A C-style cast reaches a private base.
  for (const CXXBaseSpecifier &base : record->bases()) {
    const QualType part = context.getLValueReferenceType(
        context.getQualifiedType(base.getType(), type.getQualifiers()));
    if (holdsContainers(base.getType()))
      visit({sema.BuildCStyleCastExpr(where, context.getTrivialTypeSourceInfo(part, where), where,
                                      object())
                 .get()});
  }
  for (const FieldDecl *member : membersOf(*record)) {
    auto *field = const_cast<FieldDecl *>(member);
    SmallVector<Expr *, 2> arguments{
        sema.BuildFieldReferenceExpr(object(), false, where, CXXScopeSpec(), field,
                                     DeclAccessPair::make(field, AS_public),
                                     DeclarationNameInfo(field->getDeclName(), where))
            .get()};
    if (CXXMethodDecl *counter = counterOf(*field)) {
      Expr *whole = object();
      arguments.push_back(sema.BuildCallExpr(nullptr, name(counter), where, whole, where).get());
    }
    visit(arguments);
  }
  function.setBody(CompoundStmt::Create(context, statements, FPOptionsOverride(), where, where));
}

} // namespace

void listResidentMembers(Sema &sema) {
  auto *pattern = dyn_cast_or_null<FunctionTemplateDecl>(
      findInLibrary(sema.getASTContext(), abi::names::forEachMember));
  if (!pattern)
    return;
  Lister lister(sema);
  // Each body asks for the instances of its members' classes.
  llvm::DenseSet<FunctionDecl *> written;
  for (bool hasGrown = true; hasGrown && !sema.getDiagnostics().hasErrorOccurred();) {
    hasGrown = false;
    for (FunctionDecl *instance : llvm::to_vector(pattern->specializations())) {
      if (instance->hasBody() && written.insert(instance).second) {
        lister.writeBody(*instance);
        hasGrown = true;
      }
    }
    if (hasGrown)
      sema.PerformPendingInstantiations();
  }
}

} // namespace gpuc::frontend
