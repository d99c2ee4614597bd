#include "frontend/kernels/kernel_names.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

DeclContextLookupResult callOperatorsOf(const CXXRecordDecl &record) {
  return record.lookup(record.getASTContext().DeclarationNames.getCXXOperatorName(OO_Call));
}

bool isInProgram(const Decl &decl) {
  const SourceManager &sources = decl.getASTContext().getSourceManager();
  return !sources.isInSystemHeader(sources.getExpansionLoc(decl.getLocation()));
}

const CXXRecordDecl *recordBehind(QualType type) {
  const CXXRecordDecl *pointee = type->getPointeeCXXRecordDecl();
  const CXXRecordDecl *record = pointee ? pointee : type->getAsCXXRecordDecl();
  return record ? record->getDefinition() : nullptr;
}

void appendRecords(llvm::ArrayRef<TemplateArgument> arguments,
                   llvm::SmallVectorImpl<const CXXRecordDecl *> &records) {
  for (const TemplateArgument &argument : arguments) {
    if (argument.getKind() == TemplateArgument::Pack)
      appendRecords(argument.pack_elements(), records);
    else if (argument.getKind() == TemplateArgument::Type)
      if (const CXXRecordDecl *record = recordBehind(argument.getAsType()))
        records.push_back(record);
  }
}

const TemplateArgumentList *argumentsOf(const DeclContext &scope) {
  if (const auto *function = dyn_cast<FunctionDecl>(&scope))
    return function->getTemplateSpecializationArgs();
  const auto *record = dyn_cast<ClassTemplateSpecializationDecl>(&scope);
  return record ? &record->getTemplateArgs() : nullptr;
}

/// An array class has a call operator too, but that returns an element.
bool isLoopBody(const CXXRecordDecl &record) {
  return isInProgram(record) &&
         (record.isLambda() || llvm::any_of(callOperatorsOf(record), [](const NamedDecl *call) {
            return call->getAsFunction() && call->getAsFunction()->getReturnType()->isVoidType();
          }));
}

/// Returns the function that `outer` holds, if a template around it has been given that.
const CXXRecordDecl *wrappedBy(const CXXRecordDecl &outer) {
  for (const DeclContext *scope = &outer; scope; scope = scope->getParent()) {
    llvm::SmallVector<const CXXRecordDecl *> given;
    if (const TemplateArgumentList *arguments = argumentsOf(*scope))
      appendRecords(arguments->asArray(), given);
    for (const CXXRecordDecl *record : llvm::reverse(given))
      if (isLoopBody(*record) && llvm::any_of(outer.fields(), [&](const FieldDecl *field) {
            return recordBehind(field->getType()) == record;
          }))
        return record;
  }
  return nullptr;
}

/// Returns the named function that holds a lambda, or else the function object's own class.
const NamedDecl &ownerOf(const CXXRecordDecl &function) {
  for (const DeclContext *scope = &function; scope; scope = scope->getParent()) {
    const auto *record =
        dyn_cast<CXXRecordDecl>(isa<CXXMethodDecl>(scope) ? scope->getParent() : scope);
    if (isa<FunctionDecl, CXXRecordDecl>(scope) && !(record && record->isLambda()))
      return *cast<NamedDecl>(scope);
  }
  return function;
}

/// Returns the name of the template's instance that `function` belongs to, or nothing.
std::string instanceOf(const CXXRecordDecl &function) {
  // The name of a method has its class's arguments in it.
  const NamedDecl *named = nullptr;
  for (const DeclContext *scope = &function; scope && !named; scope = scope->getParent()) {
    const auto *method = dyn_cast<CXXMethodDecl>(scope);
    if (argumentsOf(*scope) || (method && argumentsOf(*method->getParent())))
      named = cast<NamedDecl>(scope);
  }
  if (!named)
    return "";
  PrintingPolicy policy = function.getASTContext().getPrintingPolicy();
  // A path would escape -ffile-prefix-map.
  policy.AnonymousTagLocations = false;
  policy.SuppressUnwrittenScope = true;
  std::string name;
  llvm::raw_string_ostream out(name);
  named->getNameForDiagnostic(out, policy, /*Qualified=*/true);
  return name;
}

} // namespace

KernelName nameKernel(const CXXRecordDecl &function) {
  const CXXRecordDecl *inner = &function;
  const CXXRecordDecl *wrapper = nullptr;
  while (const CXXRecordDecl *next = wrappedBy(*inner))
    wrapper = std::exchange(inner, next);

  llvm::SmallVector<std::string> parts;
  if (const std::string instance = isInProgram(*inner) ? instanceOf(*inner) : ""; !instance.empty())
    parts.push_back("in " + instance);
  if (wrapper && ownerOf(*wrapper).getIdentifier())
    parts.push_back("through " + ownerOf(*wrapper).getNameAsString());
  const DeclContextLookupResult calls = callOperatorsOf(*inner);
  return {inner->isLambda() || calls.empty() ? inner->getLocation() : calls.front()->getLocation(),
          llvm::join(parts, ", "), wrapper != nullptr};
}

const CXXRecordDecl *lastOwnFunction(llvm::ArrayRef<TemplateArgument> arguments) {
  llvm::SmallVector<const CXXRecordDecl *> records;
  appendRecords(arguments, records);
  for (const CXXRecordDecl *record : llvm::reverse(records))
    if (isInProgram(*record) && !callOperatorsOf(*record).empty())
      return record;
  return nullptr;
}

} // namespace gpuc::frontend
