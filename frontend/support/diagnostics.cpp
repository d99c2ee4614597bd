#include "frontend/support/diagnostics.h"

#include <clang/Basic/Diagnostic.h>
#include <clang/Basic/FileManager.h>
#include <clang/Basic/LangOptions.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>

namespace gpuc::frontend {
namespace {

/// Invalid if the file cannot be read, or if `#line` has renumbered it.
clang::SourceLocation fromLocation(clang::SourceManager &sources, const abi::Location &where) {
  if (where.line == 0)
    return {};
  clang::FileID file = sources.getMainFileID();
  if (file.isInvalid() || where.file != sources.getBufferName(sources.getLocForStartOfFile(file))) {
    const clang::OptionalFileEntryRef entry =
        sources.getFileManager().getOptionalFileRef(where.file);
    file = entry ? sources.getOrCreateFileID(*entry, clang::SrcMgr::C_User) : clang::FileID();
  }
  if (file.isInvalid())
    return {};
  const clang::SourceLocation location =
      sources.translateLineCol(file, where.line, std::max(1U, where.column));
  return toLocation(sources, location).line == where.line ? location : clang::SourceLocation();
}

void emit(clang::DiagnosticsEngine &engine, clang::DiagnosticsEngine::Level level,
          const abi::Location &where, const std::string &message) {
  const clang::SourceLocation location = fromLocation(engine.getSourceManager(), where);
  const bool needsPrefix = location.isInvalid() && where.line != 0;
  engine.Report(location, engine.getCustomDiagID(level, "%0"))
      << (needsPrefix ? where.fileAndLine() + ": " + message : message);
}

void emitWithNotes(clang::DiagnosticsEngine &engine, clang::DiagnosticsEngine::Level level,
                   const abi::Diagnostic &diagnostic) {
  emit(engine, level, diagnostic.location, diagnostic.message);
  for (const abi::Note &note : diagnostic.notes)
    emit(engine, clang::DiagnosticsEngine::Note, note.location, note.message);
}

/// The file's own engine would apply -Werror. It would also write these messages' numbers into a
/// module, whose importers do not know them.
void emitAside(clang::SourceManager &sources, clang::DiagnosticsEngine::Level level,
               llvm::ArrayRef<abi::Diagnostic> diagnostics) {
  clang::DiagnosticsEngine &own = sources.getDiagnostics();
  clang::DiagnosticsEngine aside(own.getDiagnosticIDs(), own.getDiagnosticOptions(),
                                 own.getClient(), false);
  aside.setSourceManager(&sources);
  aside.setIgnoreAllWarnings(own.getIgnoreAllWarnings());
  for (const abi::Diagnostic &each : diagnostics)
    emitWithNotes(aside, level, each);
}

} // namespace

abi::Location toLocation(const clang::SourceManager &sources, clang::SourceLocation location) {
  const clang::PresumedLoc presumed = sources.getPresumedLoc(location);
  if (presumed.isInvalid())
    return {};
  return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
}

void remark(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> remarks) {
  emitAside(sources, clang::DiagnosticsEngine::Remark, remarks);
}

void warn(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> warnings) {
  emitAside(sources, clang::DiagnosticsEngine::Warning, warnings);
}

void report(clang::SourceManager &sources, llvm::ArrayRef<abi::Diagnostic> errors) {
  std::set<std::pair<abi::Location, std::string>> seen;
  for (const abi::Diagnostic &error : errors)
    if (seen.emplace(error.location, error.message).second)
      emitWithNotes(sources.getDiagnostics(), clang::DiagnosticsEngine::Error, error);
}

void printWithoutSource(llvm::function_ref<void(clang::SourceManager &)> print) {
  clang::DiagnosticOptions options;
  options.ShowColors = llvm::errs().has_colors();
  clang::TextDiagnosticPrinter printer(llvm::errs(), options);
  clang::DiagnosticsEngine engine(clang::DiagnosticIDs::create(), options, &printer, false);
  clang::FileManager files({});
  clang::SourceManager sources(engine, files);
  const clang::LangOptions language;
  printer.BeginSourceFile(language, nullptr);
  print(sources);
  printer.EndSourceFile();
}

} // namespace gpuc::frontend
