#include "frontend/kernels/keys.h"

#include "frontend/openmp/rewrites.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA1.h>

namespace gpuc::frontend {

using namespace clang;

namespace {

/// A pack expansion in a function's body makes several lambdas in one place, in the pack's order.
unsigned positionInExpansion(const CXXRecordDecl &lambda) {
  if (!lambda.getDeclContext()->isFunctionOrMethod() || lambda.getLambdaContextDecl())
    return 0;
  unsigned position = 0;
  for (const Decl *sibling : lambda.getDeclContext()->decls()) {
    if (sibling == &lambda)
      return position;
    position +=
        isa<CXXRecordDecl>(sibling) && sibling->getLocation() == lambda.getLocation() ? 1 : 0;
  }
  return 0;
}

} // namespace

std::string Keys::of(QualType type) {
  type = type.getCanonicalType();
  const std::string qualifiers = type.getQualifiers().getAsString();
  if (const TagDecl *tag = type->getAsTagDecl())
    return qualifiers + of(*tag);
  if (const auto *member = type->getAs<MemberPointerType>())
    return qualifiers + of(*member->getMostRecentCXXRecordDecl()) + "::*" +
           of(member->getPointeeType());
  if (type->isPointerType() || type->isReferenceType())
    return qualifiers + type->getTypeClassName() + " " + of(type->getPointeeType());
  if (const ArrayType *array = context.getAsArrayType(type)) {
    const auto *sized = dyn_cast<ConstantArrayType>(array);
    return "[" + (sized ? std::to_string(sized->getZExtSize()) : "") + "]" +
           of(array->getElementType());
  }
  if (const auto *function = type->getAs<FunctionProtoType>()) {
    std::string key = of(function->getReturnType()) + "(";
    for (const QualType parameter : function->param_types())
      key += of(parameter) + ",";
    return key + ")" + function->getMethodQuals().getAsString() +
           (function->isNothrow() ? "noexcept" : "");
  }
  return type.getAsString();
}

std::string Keys::of(const Decl &decl) {
  const Decl *canonical = decl.getCanonicalDecl();
  if (const auto found = known.find(canonical); found != known.end())
    return found->second;
  // A digest keeps the keys of deeply nested templates short.
  const std::string key =
      llvm::toHex(llvm::SHA1::hash(llvm::arrayRefFromStringRef(spell(*canonical))));
  return known[canonical] = key;
}

std::string Keys::spell(const Decl &decl) {
  const DeclContext *parent = decl.getDeclContext()->getRedeclContext();
  // Only the host's parse sees OpenMP's regions.
  while (isa<CapturedDecl>(parent))
    parent = parent->getParent()->getRedeclContext();
  std::string key = parent->isTranslationUnit() ? "" : of(*cast<Decl>(parent));
  const auto *named = dyn_cast<NamedDecl>(&decl);
  const bool hasName = named && named->getIdentifier();
  if (hasName)
    key += named->getName();
  if (isa<NamespaceDecl>(decl))
    return key;

  // A member of a template may not have had its definition instantiated in every parse.
  if (const auto *function = dyn_cast<FunctionDecl>(&decl)) {
    if (const FunctionDecl *pattern = function->getTemplateInstantiationPattern(false))
      function = pattern;
    key += spell(function->getCanonicalDecl()->getLocation());
  } else if (!hasName || parent->isFunctionOrMethod()) {
    key += spell(decl.getLocation());
  }

  if (const auto *record = dyn_cast<ClassTemplateSpecializationDecl>(&decl))
    key += spell(record->getTemplateArgs().asArray());
  else if (const auto *variable = dyn_cast<VarTemplateSpecializationDecl>(&decl))
    key += spell(variable->getTemplateArgs().asArray());
  else if (const auto *function = dyn_cast<FunctionDecl>(&decl);
           function && function->getTemplateSpecializationArgs())
    key += spell(function->getTemplateSpecializationArgs()->asArray());
  else if (const auto *lambda = dyn_cast<CXXRecordDecl>(&decl); lambda && lambda->isLambda()) {
    if (const auto *owner =
            dyn_cast_or_null<VarTemplateSpecializationDecl>(lambda->getLambdaContextDecl()))
      key += of(*owner);
    else if (const unsigned position = positionInExpansion(*lambda))
      key += "#" + std::to_string(position);
  }
  return key;
}

std::string Keys::spell(llvm::ArrayRef<TemplateArgument> arguments) {
  std::string key = "<";
  llvm::raw_string_ostream out(key);
  for (const TemplateArgument &argument : arguments) {
    if (argument.getKind() == TemplateArgument::Type)
      out << of(argument.getAsType());
    else if (argument.getKind() == TemplateArgument::Pack)
      out << spell(argument.pack_elements());
    else if (argument.getKind() == TemplateArgument::Declaration &&
             isa<FunctionDecl, VarDecl>(argument.getAsDecl()))
      out << of(*argument.getAsDecl());
    else
      argument.print(context.getPrintingPolicy(), out, /*IncludeType=*/true);
    out << ",";
  }
  return key + ">";
}

std::string Keys::spell(SourceLocation location) const {
  const SourceManager &sources = context.getSourceManager();
  // An insertion may hold several copies of one line.
  if (const llvm::StringRef insertion = openmp::insertionAt(sources, location); !insertion.empty())
    return insertion.str() + std::to_string(sources.getFileOffset(sources.getFileLoc(location)));
  std::string key;
  const auto add = [&](SourceLocation spelling) {
    // Pasted tokens and the command line lie in buffers that each parse fills differently.
    const PresumedLoc place = sources.getPresumedLoc(spelling);
    if (place.isValid() && place.getFilename()[0] != '<')
      key += "@" + std::string(place.getFilename());
    if (place.isValid() && !sources.isWrittenInScratchSpace(spelling) &&
        !sources.isInPredefinedFile(spelling))
      key += ":" + std::to_string(place.getLine()) + ":" + std::to_string(place.getColumn());
  };
  for (; location.isMacroID(); location = sources.getImmediateExpansionRange(location).getBegin()) {
    // An argument may itself come from a macro, which may be expanded in it several times.
    const SourceLocation written = sources.getImmediateSpellingLoc(location);
    if (written.isMacroID())
      key += "(" + spell(written) + ")";
    else
      add(written);
  }
  add(location);
  // Only a file without a guard can hold two declarations in one place. Where a guarded one is
  // first included may differ between parses.
  while (location.isValid()) {
    const FileID file = sources.getFileID(location);
    const OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
    if (!entry || sources.translateFile(*entry) == file)
      break;
    location = sources.getIncludeLoc(file);
    add(location);
  }
  return key;
}

} // namespace gpuc::frontend
