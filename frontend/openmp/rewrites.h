// The code that -fgpuc-openmp puts before OpenMP's directives, and how a parse gets it.
//
// A file's text never changes. The survey (survey.h) reads it once as plain OpenMP, and writes an
// *insertion* for each directive that it can translate. In every later parse, the preprocessor then
// hands out the insertion's tokens when it meets that pragma. An insertion ends in `else`, so the
// directive and its statement stay as they are written, and run whenever the offer is declined.
#pragma once

#include "abi/signature.h"

#include <clang/Basic/SourceLocation.h>

namespace clang {
class Preprocessor;
} // namespace clang

namespace gpuc::frontend::openmp {

/// Tokens, with their macros expanded, that count as a line of a file. `#` opens a directive of
/// OpenMP, and `##` closes it.
struct Line {
  std::string file;
  unsigned number = 0;
  std::string text;

  bool operator==(const Line &) const = default;
};
using Text = std::vector<Line>;

/// Names a pragma in every parse: by its file, its line, and how many have come from there before.
using PragmaKey = std::tuple<std::string, unsigned, unsigned>;

class PragmaKeys {
public:
  PragmaKey next(const clang::SourceManager &sources, clang::SourceLocation pragma);

private:
  std::map<std::pair<std::string, unsigned>, unsigned> counts;
};

struct Insertion {
  Text text;
  /// True if it only stands in for the directive, in a parse that ignores OpenMP.
  bool isSubstitute = false;
};

/// A directive of which the user is told where it runs.
struct Loop {
  abi::Location location;
  /// Such as `'parallel for'`.
  std::string name;
  /// This says why it has no kernels, unless its message is empty.
  abi::Diagnostic refusal = {};
  /// True if its items share what each thread would have a copy of, so that a race is no mistake.
  bool sharesCopies = false;
};

struct Rewrites {
  std::map<PragmaKey, Insertion> insertions;
  /// Kernels know their loop by its position here.
  std::vector<Loop> loops;
  /// A GPU's parse has a substitute for the directives at these places.
  std::set<abi::Location> substituted;
  std::vector<abi::Diagnostic> errors;
};

/// Names the insertions that must be given up, each with the reason. The empty name stands for all.
using Bans = std::map<std::string, std::string>;

/// `rewrites` must outlive the preprocessor's work.
void applyRewrites(clang::Preprocessor &preprocessor, const Rewrites &rewrites);

/// Returns the name of the insertion that holds a location, which is the same in every parse. It is
/// empty for any other location.
llvm::StringRef insertionAt(const clang::SourceManager &sources, clang::SourceLocation location);

/// Returns the name that the insertion at a pragma has.
std::string nameOfInsertion(const PragmaKey &pragma);

/// What an insertion uses in place of a program's variable has this before that one's name.
inline constexpr llvm::StringLiteral aliasPrefix = "__gpuc_alias_";

/// Returns what messages should call a variable, which may be an insertion's own.
std::string nameForUsers(llvm::StringRef variable);

} // namespace gpuc::frontend::openmp
