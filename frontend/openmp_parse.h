// Under -fgpuc-openmp, the parse that comes before the host's: it reads the file as plain OpenMP,
// for the survey (openmp/survey.h).
#pragma once

#include "frontend/openmp/rewrites.h"
#include "frontend/source.h"

#include <clang/Basic/Diagnostic.h>

namespace gpuc::frontend {

/// A file with errors gets no rewrites, since the host's parse is about to report those.
openmp::Rewrites surveyOpenMp(const Source &source, const openmp::Bans &bans);

/// Keeps back the errors of a host's parse that has insertions. The survey has parsed the same file
/// without any, so they are gpuc's own, and the program must be built all the same.
class InsertionTrap : public clang::DiagnosticConsumer {
public:
  /// The compiler's diagnostics own the result. It is null if the file cannot be read again.
  static InsertionTrap *install(clang::CompilerInstance &compiler, openmp::Bans &bans,
                                bool &hasCaught);
  InsertionTrap(clang::DiagnosticsEngine &engine, openmp::Bans &list, bool &flag);

  /// Errors from here on are the program's.
  void disarm() { isArmed = false; }

private:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override;
  void EndSourceFile() override;
  void finish() override { next->finish(); }

  clang::DiagnosticConsumer *next;
  std::unique_ptr<clang::DiagnosticConsumer> owned;
  openmp::Bans &bans;
  bool &hasCaught;
  bool isArmed = true;
  /// These are the first error, and the insertion that it or one of its notes points into.
  std::string error, culprit;
};

} // namespace gpuc::frontend
