#include "frontend/kernels/device_functions.h"

#include "frontend/support/diagnostics.h"

#include <clang/AST/Attr.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Basic/ParsedAttrInfo.h>
#include <clang/Sema/ParsedAttr.h>
#include <clang/Sema/Sema.h>
#include <llvm/Support/FormatVariadic.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

constexpr const char *attributeName = "gpuc::device";

class DeviceAttribute : public ParsedAttrInfo {
public:
  DeviceAttribute() {
    static constexpr std::array<Spelling, 1> spellings{{{ParsedAttr::AS_CXX11, attributeName}}};
    Spellings = spellings;
  }

  bool diagAppertainsToDecl(Sema &sema, const ParsedAttr &attribute,
                            const Decl *decl) const override {
    if (isa<FunctionDecl>(decl))
      return true;
    sema.Diag(attribute.getLoc(),
              sema.getDiagnostics().getCustomDiagID(
                  DiagnosticsEngine::Error,
                  "'gpuc::device' applies only to functions; for data, define a constexpr "
                  "variable in a header, or capture it"));
    return false;
  }

  AttrHandling handleDeclAttribute(Sema &sema, Decl *decl,
                                   const ParsedAttr &attribute) const override {
    decl->addAttr(
        AnnotateAttr::Create(sema.Context, attributeName, nullptr, 0, attribute.getRange()));
    return AttributeApplied;
  }
};
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it only joins a list of Clang's.
const ParsedAttrInfoRegistry::Add<DeviceAttribute> attribute(attributeName, "");

void collect(Decl &decl, llvm::SetVector<GlobalDecl> &found) {
  if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(decl)) {
    for (Decl *inner : cast<DeclContext>(decl).noload_decls())
      collect(*inner, found);
    return;
  }
  const auto *function = dyn_cast<FunctionDecl>(&decl);
  if (!function || !isDeviceFunction(*function) || function->isTemplated() ||
      !function->doesThisDeclarationHaveABody())
    return;
  const GVALinkage linkage = decl.getASTContext().GetGVALinkageForFunction(function);
  if (linkage != GVA_StrongExternal && linkage != GVA_StrongODR)
    return;
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function)) {
    found.insert({constructor, Ctor_Complete});
    found.insert({constructor, Ctor_Base});
  } else if (const auto *destructor = dyn_cast<CXXDestructorDecl>(function)) {
    found.insert({destructor, Dtor_Complete});
    found.insert({destructor, Dtor_Base});
  } else {
    found.insert(function);
  }
}

/// Spells the layout of each class that a type leads to, in words that other files can compare.
class LayoutFinder {
public:
  explicit LayoutFinder(const ASTContext &ast) : context(ast), policy(ast.getPrintingPolicy()) {
    policy.AnonymousTagLocations = false;
    policy.SuppressInlineNamespace =
        static_cast<unsigned>(PrintingPolicy::SuppressInlineNamespaceMode::None);
    policy.SplitTemplateClosers = false;
  }

  [[nodiscard]] std::string nameOf(QualType type) const {
    return type.getCanonicalType().getAsString(policy);
  }

  void follow(QualType type) {
    const CXXRecordDecl *record = recordOf(type);
    if (record && record->hasNameForLinkage() && seen.insert(record).second) {
      std::string text = spell(*record);
      layouts.push_back({nameOf(context.getCanonicalTagType(record)), std::move(text)});
    }
  }

  std::vector<abi::Layout> layouts;

private:
  /// Through pointers, references and arrays. Null if this file does not know its members.
  static const CXXRecordDecl *recordOf(QualType type) {
    while (!type->getBaseElementTypeUnsafe()->getPointeeType().isNull())
      type = type->getBaseElementTypeUnsafe()->getPointeeType();
    const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    record = record ? record->getDefinition() : nullptr;
    return record && !record->isInvalidDecl() ? record : nullptr;
  }

  std::string spell(const CXXRecordDecl &record) {
    const ASTRecordLayout &layout = context.getASTRecordLayout(&record);
    std::string text = llvm::formatv("size {0}, alignment {1}", layout.getSize().getQuantity(),
                                     layout.getAlignment().getQuantity());
    for (const CXXBaseSpecifier &base : record.bases()) {
      follow(base.getType());
      text += "; base " + nameOf(base.getType());
    }
    for (const FieldDecl *field : record.fields()) {
      const std::uint64_t bit = layout.getFieldOffset(field->getFieldIndex());
      text += llvm::formatv("; {0} {1}", nameOf(field->getType()), field->getName());
      text += field->isBitField()
                  ? llvm::formatv(" : {0} at bit {1}", field->getBitWidthValue(), bit).str()
                  : " at " + std::to_string(bit / 8);
      follow(field->getType());
      if (const CXXRecordDecl *inner = recordOf(field->getType());
          inner && !inner->hasNameForLinkage())
        text += " {" + spell(*inner) + "}";
    }
    return text;
  }

  const ASTContext &context;
  PrintingPolicy policy;
  llvm::SmallPtrSet<const CXXRecordDecl *, 16> seen;
};

} // namespace

bool isDeviceFunction(const FunctionDecl &function) {
  return llvm::any_of(
      function.getMostRecentDecl()->specific_attrs<AnnotateAttr>(),
      [](const AnnotateAttr *each) { return each->getAnnotation() == attributeName; });
}

std::vector<GlobalDecl> findDeviceDefinitions(llvm::ArrayRef<Decl *> definitions) {
  llvm::SetVector<GlobalDecl> found;
  for (Decl *decl : definitions)
    collect(*decl, found);
  return {found.begin(), found.end()};
}

abi::DeviceFunction describeDeviceFunction(const FunctionDecl &function) {
  const ASTContext &context = function.getASTContext();
  const FunctionDecl *definition = function.getDefinition();
  LayoutFinder finder(context);
  std::string type = finder.nameOf(function.getReturnType()) + " (";
  finder.follow(function.getReturnType());
  if (const auto *method = dyn_cast<CXXMethodDecl>(&function); method && method->isInstance())
    finder.follow(context.getCanonicalTagType(method->getParent()));
  for (const ParmVarDecl *parameter : function.parameters()) {
    finder.follow(parameter->getType());
    type += (parameter->getFunctionScopeIndex() == 0 ? "" : ", ") +
            finder.nameOf(parameter->getType().getUnqualifiedType());
  }
  abi::DeviceFunction described;
  described.name = function.getQualifiedNameAsString();
  described.location =
      toLocation(context.getSourceManager(), (definition ? *definition : function).getLocation());
  described.type = type + ")";
  described.layouts = std::move(finder.layouts);
  return described;
}

} // namespace gpuc::frontend
