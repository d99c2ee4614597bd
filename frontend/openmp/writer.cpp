#include "frontend/openmp/writer.h"

#include <clang/AST/Attr.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Lex/Preprocessor.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

/// Returns the statement with which another ends, or null. A directive's own end is its pragma's.
const Stmt *lastPartOf(const Stmt &statement) {
  if (const auto *directive = dyn_cast<OMPExecutableDirective>(&statement))
    return directive->isStandaloneDirective() ? nullptr : directive->getRawStmt();
  if (const auto *choice = dyn_cast<IfStmt>(&statement))
    return choice->getElse() ? choice->getElse() : choice->getThen();
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&statement))
    return loop->getBody();
  if (const auto *label = dyn_cast<SwitchCase>(&statement))
    return label->getSubStmt();
  if (!isa<ForStmt, WhileStmt, SwitchStmt, LabelStmt, AttributedStmt>(statement))
    return nullptr;
  const Stmt *last = nullptr;
  for (const Stmt *child : statement.children())
    last = child;
  return last;
}

} // namespace

void Tokens::record(const Token &token) {
  if (all.empty() && token.isNot(tok::annot_pragma_openmp))
    return;
  positions.try_emplace(token.getLocation(), all.size());
  all.push_back(token);
}

std::string Tokens::spelling(std::size_t k) const {
  return all[k].isAnnotation() ? "" : preprocessor.getSpelling(all[k]);
}

std::size_t Tokens::at(SourceLocation location) const {
  const auto found = positions.find(location);
  if (found == positions.end())
    throw Stay{location, "gpuc cannot find the text of this code"};
  return found->second;
}

Span Tokens::ofExpression(const Expr &expression) const {
  const Expr &written = *expression.IgnoreUnlessSpelledInSource();
  return {at(written.getBeginLoc()), at(written.getEndLoc()) + 1};
}

Span Tokens::ofStatement(const Stmt &statement) const {
  const Stmt *first = &statement;
  while (const auto *attributed = dyn_cast<AttributedStmt>(first))
    first = attributed->getSubStmt();
  const Stmt *last = &statement;
  while (const Stmt *part = lastPartOf(*last))
    last = part;
  const auto *directive = dyn_cast<OMPExecutableDirective>(last);
  const std::size_t end = directive ? ofPragma(*directive).end : at(last->getEndLoc()) + 1;
  const bool hasItsEnd = directive || isa<CompoundStmt, NullStmt, DeclStmt, CXXTryStmt>(last);
  if (!hasItsEnd && all[end].isNot(tok::semi))
    throw Stay{last->getEndLoc(), "gpuc cannot find the end of this statement"};
  return {at(first->getBeginLoc()), hasItsEnd ? end : end + 1};
}

Span Tokens::ofPragma(const OMPExecutableDirective &directive) const {
  Span span{at(directive.getBeginLoc())};
  if (all[span.begin].isNot(tok::annot_pragma_openmp))
    throw Stay{directive.getBeginLoc(), "its directive is not written as a pragma"};
  for (span.end = span.begin; all[span.end++].isNot(tok::annot_pragma_openmp_end);)
    continue;
  return span;
}

Span Tokens::ofClause(const OMPClause &clause) const {
  const std::size_t name = at(clause.getBeginLoc());
  return {name, all[name + 1].is(tok::l_paren) ? restOfParentheses(name + 2).end + 1 : name + 1};
}

Span Tokens::restOfParentheses(std::size_t begin) const {
  std::size_t end = begin;
  for (int depth = 0; depth > 0 || all[end].isNot(tok::r_paren); ++end)
    depth += all[end].is(tok::l_paren) ? 1 : all[end].is(tok::r_paren) ? -1 : 0;
  return {begin, end};
}

void Writer::moveTo(SourceLocation location) {
  const PresumedLoc place = tokens.preprocessor.getSourceManager().getPresumedLoc(location);
  text.push_back({place.getFilename(), place.getLine(), ""});
}

Writer &Writer::operator<<(const llvm::Twine &words) {
  if (std::exchange(expected, 0) != 0)
    text.back().text += ' ';
  text.back().text += words.str();
  return *this;
}

Writer &Writer::operator<<(Span span) {
  for (std::size_t k = span.begin; k < span.end;) {
    const auto found = edits.find(k);
    if (found == edits.end() || found->second.end > span.end) {
      copy(k++);
      continue;
    }
    moveTo(tokens[k].getLocation());
    expected = 0;
    found->second.write();
    k = found->second.end;
  }
  return *this;
}

Writer &Writer::operator<<(const Expr &expression) {
  return *this << "(" << tokens.ofExpression(expression) << ")";
}

void Writer::quote(llvm::StringRef words) {
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(words);
  *this << "\"" + escaped + "\"";
}

void Writer::edit(Span span, std::function<void()> write) {
  edits.insert_or_assign(span.begin, Edit{span.end, std::move(write)});
}

void Writer::copyForHost(Span span) {
  for (std::size_t k = span.begin; k < span.end; ++k) {
    if (tokens[k].isOneOf(tok::annot_pragma_openmp, tok::annot_pragma_openmp_end))
      *this << (tokens[k].is(tok::annot_pragma_openmp) ? " # " : " ## ");
    else
      copy(k);
  }
}

/// A token keeps its line, and if it can, its column, since messages about kernels point there.
void Writer::copy(std::size_t k) {
  const Token &token = tokens[k];
  if (token.is(tok::annot_pragma_loop_hint))
    return;
  if (token.isAnnotation())
    throw Stay{token.getLocation(), "it holds a pragma that gpuc cannot copy into a kernel"};
  if (token.isOneOf(tok::kw___func__, tok::kw___FUNCTION__))
    throw Stay{token.getLocation(), "it uses the name of its function, which a kernel has not"};
  const SourceLocation location = token.getLocation();
  const PresumedLoc place = tokens.preprocessor.getSourceManager().getPresumedLoc(location);
  const bool follows = expected == k && text.back().number == place.getLine() &&
                       text.back().file == place.getFilename();
  if (!follows)
    moveTo(location);
  std::string &line = text.back().text;
  const bool touches = follows && location.isFileID() && tokens[k - 1].getEndLoc() == location;
  line.resize(std::max<std::size_t>(line.size() + (follows && !touches ? 1 : 0),
                                    touches ? 0 : place.getColumn() - 1),
              ' ');
  line += tokens.spelling(k);
  expected = k + 1;
}

std::string alignedAs(const ValueDecl &variable) {
  return variable.hasAttr<AlignedAttr>()
             ? " alignas(__alignof__(" + variable.getNameAsString() + ")) "
             : "";
}

std::string nameOf(const OMPExecutableDirective &directive) {
  return "'" +
         llvm::omp::getOpenMPDirectiveName(directive.getDirectiveKind(), llvm::omp::FallbackVersion)
             .str() +
         "'";
}

} // namespace gpuc::frontend::openmp
