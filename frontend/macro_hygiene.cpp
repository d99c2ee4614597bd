#include "frontend/macro_hygiene.h"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SetVector.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

class MacroHygiene : public PPCallbacks {
public:
  explicit MacroHygiene(Preprocessor &reader) : preprocessor(reader) {}

  void MacroDefined(const Token &name, const MacroDirective *) override {
    note(*name.getIdentifierInfo(), name.getLocation());
  }

  void LexedFileChanged(FileID file, LexedFileChangeReason, SrcMgr::CharacteristicKind kind, FileID,
                        SourceLocation) override {
    const OptionalFileEntryRef entry = preprocessor.getSourceManager().getFileEntryRefForID(file);
    // Those two push and pop the likeliest names for other compilers, and must see them.
    const bool hides = entry && kind != SrcMgr::C_User &&
                       entry->getName().contains("/include/gpuc/") &&
                       !entry->getName().ends_with("_macros.hpp");
    if (hides == std::exchange(isHiding, hides))
      return;
    // Only the macros of a precompiled header can come before OpenMP's headers.
    if (hides && entry->getName().contains("/gpuc/openmp/"))
      for (const IdentifierInfo *name :
           llvm::to_vector(llvm::make_first_range(preprocessor.macros())))
        if (const MacroInfo *macro = preprocessor.getMacroInfo(name))
          note(*preprocessor.getIdentifierInfo(name->getName()), macro->getDefinitionLoc());
    if (hides)
      llvm::copy_if(own, std::back_inserter(hidden),
                    std::mem_fn(&IdentifierInfo::hasMacroDefinition));
    for (IdentifierInfo *macro : hidden)
      macro->setHasMacroDefinition(!hides);
    if (!hides)
      hidden.clear();
  }

private:
  void note(IdentifierInfo &macro, SourceLocation definition) {
    const SourceManager &sources = preprocessor.getSourceManager();
    const bool isOwn =
        sources.isWrittenInCommandLineFile(definition) ||
        !(sources.isInSystemHeader(definition) || sources.isWrittenInBuiltinFile(definition));
    if (isOwn && !macro.getName().starts_with("_") && macro.getName() != "NDEBUG")
      own.insert(&macro);
  }

  Preprocessor &preprocessor;
  llvm::SetVector<IdentifierInfo *> own;
  std::vector<IdentifierInfo *> hidden;
  bool isHiding = false;
};

} // namespace

void hideMacrosFromHeaders(Preprocessor &preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<MacroHygiene>(preprocessor));
}

} // namespace gpuc::frontend
