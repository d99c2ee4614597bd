#include "frontend/library/skipping.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// The starts of their paths. Those that call users' templates, which may launch, are left out:
/// smart pointers, `std::function` and threads.
constexpr std::array hostOnlyHeaders{"bits/basic_ios",
                                     "bits/basic_string",
                                     "bits/codecvt",
                                     "bits/fs_",
                                     "bits/fstream",
                                     "bits/hashtable",
                                     "bits/ios_base",
                                     "bits/istream",
                                     "bits/locale_",
                                     "bits/ostream",
                                     "bits/regex",
                                     "bits/specfun",
                                     "bits/sstream",
                                     "bits/stl_bvector",
                                     "bits/stl_map",
                                     "bits/stl_multi",
                                     "bits/stl_set",
                                     "bits/stl_tree",
                                     "bits/stream",
                                     "bits/unordered_",
                                     "ext/string_conversions",
                                     "fstream",
                                     "iomanip",
                                     "istream",
                                     "ostream",
                                     "sstream",
                                     "streambuf",
                                     "system_error",
                                     "tr1/"};

bool isHostOnlyHeader(llvm::StringRef path) {
  // The library's version may follow, as in include/c++/12/.
  const llvm::StringRef name = path.rsplit("/c++/").second.ltrim("0123456789./");
  return llvm::any_of(hostOnlyHeaders, [&](const char *start) { return name.starts_with(start); });
}

} // namespace

bool HostOnlyCode::contains(const Decl &function) {
  const SourceManager &sources = function.getASTContext().getSourceManager();
  const SourceLocation place = sources.getExpansionLoc(function.getLocation());
  const auto [known, isNew] = files.try_emplace(sources.getFileID(place));
  if (isNew)
    known->second = sources.isInSystemHeader(place) && isHostOnlyHeader(sources.getFilename(place));
  return known->second;
}

bool hasSkippedBody(const FunctionDecl &function) {
  return llvm::any_of(function.redecls(), std::mem_fn(&FunctionDecl::hasSkippedBody));
}

} // namespace gpuc::frontend
