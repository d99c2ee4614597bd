#include "frontend/library/imports.h"

#include "frontend/library/traits.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Serialization/ASTDeserializationListener.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Clang offers no way to choose a context's `va_list` but by its target, which is private. An
/// explicit instantiation may name such a member.
const TargetInfo *&targetOf(ASTContext &context);
template <const TargetInfo *ASTContext::*Member> struct TargetAccess {
  friend const TargetInfo *&targetOf(ASTContext &context) { return context.*Member; }
};
template struct TargetAccess<&ASTContext::Target>;

class BuiltinRenumberer : public ASTDeserializationListener {
  void DeclRead(GlobalDeclID, const Decl *decl) override {
    const auto *builtin = decl->getAttr<BuiltinAttr>();
    if (!builtin || builtin->getID() < Builtin::FirstTSBuiltin)
      return;
    // The listener's interface is constant, but the declaration is this parse's own.
    auto &function = const_cast<FunctionDecl &>(*cast<FunctionDecl>(decl));
    function.dropAttr<BuiltinAttr>();
    if (const unsigned number = function.getIdentifier()->getBuiltinID())
      function.addAttr(BuiltinAttr::CreateImplicit(function.getASTContext(), number));
  }
};

class LateIncludes : public PPCallbacks {
public:
  explicit LateIncludes(CompilerInstance &instance) : compiler(instance) {}

  void LexedFileChanged(FileID entered, LexedFileChangeReason reason, SrcMgr::CharacteristicKind,
                        FileID, SourceLocation) override {
    const SourceManager &sources = compiler.getSourceManager();
    const OptionalFileEntryRef file = sources.getFileEntryRefForID(entered);
    if (reason != LexedFileChangeReason::EnterFile || !file ||
        !file->getName().contains("/include/gpuc/"))
      return;
    const NamedDecl *known = findInLibrary(compiler.getASTContext(), "gpuc::range");
    if (!known || !known->getCanonicalDecl()->getImportedOwningModule())
      return;
    SourceLocation place = sources.getIncludeLoc(entered);
    while (sources.isInSystemHeader(place))
      place = sources.getIncludeLoc(sources.getFileID(place));
    DiagnosticsEngine &engine = compiler.getDiagnostics();
    engine.Report(place, engine.getCustomDiagID(DiagnosticsEngine::Fatal,
                                                "an imported module has gpuc's headers too; move "
                                                "this #include before the file's imports"));
    // Clang would otherwise go on to parse the header.
    static_cast<Lexer *>(compiler.getPreprocessor().getCurrentLexer())
        ->seek(sources.getFileIDSize(entered), false);
  }

private:
  CompilerInstance &compiler;
};

} // namespace

ASTDeserializationListener &builtinRenumberer() {
  static BuiltinRenumberer listener;
  return listener;
}

void refuseLateIncludes(CompilerInstance &compiler) {
  if (mayImport(compiler))
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<LateIncludes>(compiler));
}

bool mayImport(CompilerInstance &compiler) {
  const HeaderSearchOptions &search = compiler.getHeaderSearchOpts();
  return !search.PrebuiltModuleFiles.empty() || !search.PrebuiltModulePaths.empty() ||
         !compiler.getFrontendOpts().ModuleFiles.empty();
}

void acceptHostModules(CompilerInstance &compiler) {
  ASTContext &context = compiler.getASTContext();
  if (!context.getAuxTargetInfo() || !mayImport(compiler))
    return;
  // The host's parse validates the same files.
  compiler.getPreprocessorOpts().DisablePCHOrModuleValidation = DisableValidationForModuleKind::All;
  // They refer to the host's `va_list`, which a GPU's context would lack.
  const TargetInfo *device = std::exchange(targetOf(context), context.getAuxTargetInfo());
  context.getBuiltinVaListDecl();
  targetOf(context) = device;
}

} // namespace gpuc::frontend
