#include "frontend/support/imports.h"

#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/PreprocessorOptions.h>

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

} // namespace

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
