// Writes an insertion (rewrites.h) from new words and from copies of the program's own tokens.
//
// To copy tokens, and not syntax trees, leaves templates, overloads and lambdas to Clang: the copy
// stands in the same scope as the original, and so means the same.
#pragma once

#include "frontend/openmp/rewrites.h"

#include <clang/AST/OpenMPClause.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Lex/Token.h>

#include <functional>

namespace gpuc::frontend::openmp {

/// The translation throws this where a directive has to stay on the host.
struct Stay {
  clang::SourceLocation location;
  std::string reason;
};

/// These are positions among the tokens, without `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The tokens that the survey's parser has got, from the first directive on.
class Tokens {
public:
  explicit Tokens(const clang::Preprocessor &reader) : preprocessor(reader) {}

  void record(const clang::Token &token);

  [[nodiscard]] const clang::Token &operator[](std::size_t k) const { return all[k]; }
  [[nodiscard]] std::string spelling(std::size_t k) const;
  [[nodiscard]] std::size_t at(clang::SourceLocation location) const;

  [[nodiscard]] Span ofExpression(const clang::Expr &expression) const;
  /// It has the semicolon, and for a directive, the statement that follows the pragma.
  [[nodiscard]] Span ofStatement(const clang::Stmt &statement) const;
  [[nodiscard]] Span ofPragma(const clang::OMPExecutableDirective &directive) const;
  [[nodiscard]] Span ofClause(const clang::OMPClause &clause) const;
  /// It runs from `begin` up to the parenthesis that closes what is open there.
  [[nodiscard]] Span restOfParentheses(std::size_t begin) const;

  const clang::Preprocessor &preprocessor;

private:
  std::vector<clang::Token> all;
  llvm::DenseMap<clang::SourceLocation, std::size_t> positions;
};

class Writer {
public:
  Writer(const Tokens &recorded, clang::SourceLocation start) : tokens(recorded) { moveTo(start); }

  /// What follows counts as written on that line.
  void moveTo(clang::SourceLocation location);

  Writer &operator<<(const llvm::Twine &words);
  Writer &operator<<(std::size_t number) { return *this << llvm::Twine(number); }
  /// Copies the tokens, with the edits that lie within them.
  Writer &operator<<(Span span);
  /// Copies an expression, in parentheses.
  Writer &operator<<(const clang::Expr &expression);
  void quote(llvm::StringRef text);

  /// In every later copy of these tokens, `write` takes their place.
  void edit(Span span, std::function<void()> write);
  void dropEdits() { edits.clear(); }
  /// Only the host's code may hold directives, so any other copy refuses one without an edit.
  void copyForHost(Span span);

  const Tokens &tokens;
  Text text;

private:
  struct Edit {
    std::size_t end;
    std::function<void()> write;
  };

  void copy(std::size_t k);

  std::map<std::size_t, Edit> edits;
  /// The token that would follow the last one, if nothing else has been written since.
  std::size_t expected = 0;
};

/// Insertions reach <gpuc/openmp/loop.hpp> by this prefix.
inline constexpr llvm::StringLiteral library = " ::gpuc::detail::openmp::";

/// Returns what the declaration of a variable's copy must start with, to be aligned alike.
std::string alignedAs(const clang::ValueDecl &variable);

/// Returns a name such as `'parallel for'`.
std::string nameOf(const clang::OMPExecutableDirective &directive);

} // namespace gpuc::frontend::openmp
