#include "frontend/library/traits.h"

#include "abi/names.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

NamedDecl *lookUp(ASTContext &context, const DeclContext *scope, llvm::StringRef name) {
  if (!scope)
    return nullptr;
  const DeclContextLookupResult found = scope->lookup(&context.Idents.get(name));
  return found.empty() ? nullptr : found.front();
}

const CXXRecordDecl *specialisationFor(Sema &sema, const CXXRecordDecl &record) {
  ASTContext &context = sema.getASTContext();
  auto *traits =
      dyn_cast_or_null<ClassTemplateDecl>(findInLibrary(context, abi::names::bufferTraits));
  if (!traits)
    return nullptr;
  llvm::SmallVector<ClassTemplatePartialSpecializationDecl *> partial;
  traits->getPartialSpecializations(partial);
  if (partial.empty() && traits->specializations().empty())
    return nullptr;

  const SourceLocation where = record.getLocation();
  TemplateArgumentListInfo arguments;
  arguments.addArgument(sema.getTrivialTemplateArgumentLoc(
      TemplateArgument(QualType(context.getCanonicalTagType(&record))), QualType(), where));
  const QualType type = sema.CheckTemplateIdType(ElaboratedTypeKeyword::None, TemplateName(traits),
                                                 where, arguments, nullptr, false);
  return !type.isNull() && sema.isCompleteType(where, type) ? type->getAsCXXRecordDecl() : nullptr;
}

bool hasCountSignature(const CXXMethodDecl &method, const CXXRecordDecl &record) {
  const QualType result = method.getReturnType();
  if (!method.isStatic() || method.getNumParams() != 1 || !result->isIntegerType() ||
      method.getASTContext().getTypeSize(result) != 64)
    return false;
  const QualType parameter = method.getParamDecl(0)->getType();
  return parameter->isLValueReferenceType() &&
         declaresSameEntity(parameter->getPointeeCXXRecordDecl(), &record);
}

} // namespace

NamedDecl *findInLibrary(ASTContext &context, llvm::StringRef qualifiedName) {
  NamedDecl *found = nullptr;
  const DeclContext *scope = context.getTranslationUnitDecl();
  for (const llvm::StringRef name : llvm::split(qualifiedName, "::")) {
    found = lookUp(context, scope, name);
    scope = dyn_cast_or_null<NamespaceDecl>(found);
  }
  return found;
}

llvm::DenseMap<const FieldDecl *, CXXMethodDecl *>
findCountFunctions(Sema &sema, const CXXRecordDecl &record, std::vector<abi::Diagnostic> &errors) {
  llvm::DenseMap<const FieldDecl *, CXXMethodDecl *> functions;
  const CXXRecordDecl *traits = specialisationFor(sema, record);
  if (!traits)
    return functions;
  const std::string type = record.getNameAsString();
  for (CXXMethodDecl *method : traits->methods()) {
    if (method->isImplicit() || !method->getIdentifier())
      continue;
    const std::string name = method->getNameAsString();
    const auto *field =
        dyn_cast_or_null<FieldDecl>(lookUp(sema.getASTContext(), &record, method->getName()));
    const abi::Location where = toLocation(sema.getSourceManager(), method->getLocation());
    if (!field)
      errors.push_back({where,
                        llvm::formatv("'{0}' declares no member '{1}'; name each function of its "
                                      "gpuc::buffer_traits like the pointer that it measures",
                                      type, name),
                        {}});
    else if (!hasCountSignature(*method, record))
      errors.push_back(
          {where,
           llvm::formatv("declare this function as 'static std::size_t {0}(const {1} &)'", name,
                         type),
           {}});
    else
      functions[field] = method;
  }
  return functions;
}

} // namespace gpuc::frontend
