#include "frontend/kernels/late_parsing.h"

#include "abi/names.h"
#include "frontend/library/imports.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/STLExtras.h>

#include <array>

namespace gpuc::frontend {
namespace {

using namespace clang;

constexpr std::array folders{"/include/gpuc", abi::names::algorithmsFolder,
                             abi::names::stdparFolder};

class LateParsing : public PPCallbacks {
public:
  explicit LateParsing(CompilerInstance &instance) : compiler(instance) {}

  void LexedFileChanged(FileID entered, LexedFileChangeReason, SrcMgr::CharacteristicKind, FileID,
                        SourceLocation) override {
    const OptionalFileEntryRef file = compiler.getSourceManager().getFileEntryRefForID(entered);
    compiler.getLangOpts().DelayedTemplateParsing =
        file && llvm::any_of(folders, [&](StringRef end) {
          return file->getDir().getName().ends_with(end);
        });
  }

private:
  CompilerInstance &compiler;
};

} // namespace

void parseTemplatesLate(CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  // Clang cannot merge a module's definition with one that it has yet to parse.
  if (!language.DelayedTemplateParsing && !language.isCompilingModule() && !mayImport(compiler))
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<LateParsing>(compiler));
}

} // namespace gpuc::frontend
