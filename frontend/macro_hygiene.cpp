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
    IdentifierInfo &macro = *name.getIdentifierInfo();
    const SourceManager &sources = preprocessor.getSourceManager();
    const bool isOwn = sources.isWrittenInCommandLineFile(name.getLocation()) ||
                       !(sources.isInSystemHeader(name.getLocation()) ||
                         sources.isWrittenInBuiltinFile(name.getLocation()));
    if (isOwn && !macro.getName().starts_with("_") && macro.getName() != "NDEBUG")
      own.insert(&macro);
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
    if (hides)
      llvm::copy_if(own, std::back_inserter(hidden),
                    std::mem_fn(&IdentifierInfo::hasMacroDefinition));
    for (IdentifierInfo *macro : hidden)
      macro->setHasMacroDefinition(!hides);
    if (!hides)
      hidden.clear();
  }

private:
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
