#include "frontend/openmp/rewrites.h"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>

namespace gpuc::frontend::openmp {
namespace {

using namespace clang;

constexpr llvm::StringLiteral handlerName = "__gpuc_openmp";
constexpr llvm::StringLiteral bufferPrefix = "<OpenMP ";

Token tokenOf(tok::TokenKind kind, SourceLocation location) {
  Token token;
  token.startToken();
  token.setKind(kind);
  token.setLocation(location);
  return token;
}

void enter(Preprocessor &preprocessor, llvm::ArrayRef<Token> tokens, bool expandsMacros) {
  // After a pragma, Clang looks at the stream's last token.
  if (tokens.empty())
    return;
  auto copy = std::make_unique<Token[]>(tokens.size());
  llvm::copy(tokens, copy.get());
  preprocessor.EnterTokenStream(std::move(copy), tokens.size(), !expandsMacros, false);
}

/// Makes a file of the text, which the pragma seems to include. A note renumbers the line after its
/// own, so each line follows an empty one.
FileID load(SourceManager &sources, const Text &text, llvm::StringRef name, SourceLocation pragma) {
  std::string bytes;
  for (const Line &line : text)
    bytes.append(" \n").append(line.text).push_back('\n');
  const FileID file = sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(bytes, name),
                                           SrcMgr::C_User, 0, 0, sources.getExpansionLoc(pragma));
  SourceLocation next = sources.getLocForStartOfFile(file);
  for (const Line &line : text) {
    sources.AddLineNote(next, line.number,
                        static_cast<int>(sources.getLineTableFilenameID(line.file)), false, false,
                        SrcMgr::C_User);
    next = next.getLocWithOffset(static_cast<int>(line.text.size()) + 3);
  }
  return file;
}

/// The original statement gets all the warnings that are due.
void silence(DiagnosticsEngine &engine, const SourceManager &sources, FileID file) {
  const SourceLocation start = sources.getLocForStartOfFile(file);
  engine.pushMappings(start);
  engine.setSeverityForAll(diag::Flavor::WarningOrError, diag::Severity::Ignored,
                           start.getLocWithOffset(1));
  engine.popMappings(sources.getLocForEndOfFile(file));
}

std::vector<Token> lex(Preprocessor &preprocessor, FileID file) {
  const SourceManager &sources = preprocessor.getSourceManager();
  const LangOptions &language = preprocessor.getLangOpts();
  Lexer lexer(file, sources.getBufferOrFake(file), sources, language);
  std::vector<Token> tokens;
  bool isInDirective = false;
  for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);) {
    if (token.is(tok::raw_identifier))
      preprocessor.LookUpIdentifierInfo(token);
    const bool opens = token.is(tok::hash);
    const bool closes = token.is(tok::hashhash);
    if (opens || closes)
      token = tokenOf(opens ? tok::annot_pragma_openmp : tok::annot_pragma_openmp_end,
                      token.getLocation());
    isInDirective |= opens;
    if (!isInDirective || language.OpenMP != 0)
      tokens.push_back(token);
    isInDirective &= !closes;
  }
  return tokens;
}

/// Takes the place of Clang's handler of `omp`, for the pragmas that have an insertion.
class Inserter : public PragmaHandler {
public:
  Inserter() : PragmaHandler(handlerName) {}

  void HandlePragma(Preprocessor &preprocessor, PragmaIntroducer introducer, Token &) override {
    const auto &[key, insertion] = *pending;
    std::vector<Token> directive{tokenOf(tok::annot_pragma_openmp, introducer.Loc)};
    Token token;
    preprocessor.LexUnexpandedToken(token);
    while (token.isNot(tok::eod) && (preprocessor.Lex(token), token.isNot(tok::eod)))
      directive.push_back(token);
    directive.push_back(tokenOf(tok::annot_pragma_openmp_end, token.getLocation()));
    if (preprocessor.getLangOpts().OpenMP != 0)
      enter(preprocessor, directive, true);

    SourceManager &sources = preprocessor.getSourceManager();
    const FileID file = load(sources, insertion.text, nameOfInsertion(key), introducer.Loc);
    silence(preprocessor.getDiagnostics(), sources, file);
    enter(preprocessor, lex(preprocessor, file), false);
  }

  const std::pair<const PragmaKey, Insertion> *pending = nullptr;
};

/// Sends a pragma to the `Inserter`, by putting that handler's name before its first word.
class Diverter : public PPCallbacks {
public:
  Diverter(Preprocessor &reader, const Rewrites &all) : preprocessor(reader), rewrites(all) {
    preprocessor.AddPragmaHandler(inserter);
  }

  void PragmaDirective(SourceLocation pragma, PragmaIntroducerKind) override {
    const auto found = rewrites.insertions.find(keys.next(preprocessor.getSourceManager(), pragma));
    if (found == rewrites.insertions.end() ||
        (found->second.isSubstitute && preprocessor.getLangOpts().OpenMP != 0))
      return;
    inserter->pending = &*found;
    Token name = tokenOf(tok::identifier, pragma);
    name.setIdentifierInfo(preprocessor.getIdentifierInfo(handlerName));
    enter(preprocessor, name, false);
  }

private:
  Preprocessor &preprocessor;
  const Rewrites &rewrites;
  PragmaKeys keys;
  /// The preprocessor owns it.
  Inserter *inserter = new Inserter;
};

} // namespace

PragmaKey PragmaKeys::next(const SourceManager &sources, SourceLocation pragma) {
  const PresumedLoc place = sources.getPresumedLoc(pragma);
  if (place.isInvalid())
    return {};
  return {place.getFilename(), place.getLine(), counts[{place.getFilename(), place.getLine()}]++};
}

void applyRewrites(Preprocessor &preprocessor, const Rewrites &rewrites) {
  if (!rewrites.insertions.empty())
    preprocessor.addPPCallbacks(std::make_unique<Diverter>(preprocessor, rewrites));
}

llvm::StringRef insertionAt(const SourceManager &sources, SourceLocation location) {
  const llvm::StringRef name =
      location.isValid() ? sources.getBufferName(sources.getFileLoc(location)) : "";
  return name.starts_with(bufferPrefix) ? name : "";
}

std::string nameOfInsertion(const PragmaKey &pragma) {
  const auto &[file, line, earlier] = pragma;
  return (bufferPrefix + file + ":" + llvm::Twine(line) + ":" + llvm::Twine(earlier) + ">").str();
}

std::string nameForUsers(llvm::StringRef variable) {
  if (variable.consume_front(aliasPrefix))
    return variable.str();
  return variable.starts_with("__gpuc_axis") ? "range"
         : variable == "__gpuc_start"        ? "omp_priv"
                                             : variable.str();
}

} // namespace gpuc::frontend::openmp
