#include "frontend/openmp_parse.h"

#include "frontend/openmp/survey.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/CrashRecoveryContext.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Most files have no directive, and to find that out takes a tenth of a parse.
class DirectiveSearch : public PreprocessorFrontendAction {
public:
  bool hasFound = false;

private:
  struct Handler : PragmaHandler {
    explicit Handler(bool &flag) : PragmaHandler("omp"), hasFound(flag) {}

    void HandlePragma(Preprocessor &preprocessor, PragmaIntroducer, Token &token) override {
      preprocessor.Lex(token);
      hasFound |= !llvm::is_contained({"declare", "begin", "end"}, preprocessor.getSpelling(token));
    }
    bool &hasFound;
  };

  void ExecuteAction() override {
    Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
    preprocessor.AddPragmaHandler(new Handler(hasFound));
    preprocessor.EnterMainSourceFile();
    for (Token token; !hasFound && (preprocessor.Lex(token), token.isNot(tok::eof));)
      continue;
  }
};

/// Returns why no loop of the file can have kernels, or null.
const char *obstacleIn(CompilerInstance &compiler, const ASTContext &context) {
  if (!compiler.getLangOpts().CPlusPlus11)
    return "kernels need C++11 or later";
  if (context.getCurrentNamedModule() || !context.local_imports().empty())
    return "its file is a module, or imports one";
  return objectionToKernels(compiler);
}

class SurveyConsumer : public ASTConsumer {
public:
  SurveyConsumer(CompilerInstance &instance, openmp::Bans given, openmp::Rewrites &result)
      : compiler(instance), bans(std::move(given)), rewrites(result),
        survey(instance.getPreprocessor()) {}

  void HandleTranslationUnit(ASTContext &context) override {
    if (const char *obstacle = obstacleIn(compiler, context))
      bans[""] = obstacle;
    // The program must be built even if gpuc has a bug.
    llvm::CrashRecoveryContext::Enable();
    if (!compiler.getDiagnostics().hasErrorOccurred() &&
        !llvm::CrashRecoveryContext().RunSafely([&] { rewrites = survey.finish(context, bans); }))
      rewrites.loops.push_back({{},
                                "every OpenMP loop of this file",
                                {{},
                                 "internal error: gpuc has crashed on them; please report that",
                                 {},
                                 abi::Diagnostic::Cause::Fault}});
  }

private:
  CompilerInstance &compiler;
  openmp::Bans bans;
  openmp::Rewrites &rewrites;
  openmp::Survey survey;
};

class SurveyAction : public ASTFrontendAction {
public:
  explicit SurveyAction(const openmp::Bans &given) : bans(given) {}

  openmp::Rewrites rewrites;

private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 llvm::StringRef) override {
    return std::make_unique<SurveyConsumer>(compiler, bans, rewrites);
  }

  const openmp::Bans &bans;
};

} // namespace

openmp::Rewrites surveyOpenMp(const Source &source, const openmp::Bans &bans) {
  const Reading reading{"", source.predefines, {}};
  DirectiveSearch search;
  read(source, reading, search);
  SurveyAction action(bans);
  if (search.hasFound)
    read(source, reading, action);
  return std::move(action.rewrites);
}

InsertionTrap *InsertionTrap::install(CompilerInstance &compiler, openmp::Bans &bans,
                                      bool &hasCaught) {
  const FrontendInputFile &input = compiler.getFrontendOpts().Inputs.front();
  if (input.getFile() == "-" || !llvm::sys::fs::is_regular_file(input.getFile()))
    return nullptr;
  auto *trap = new InsertionTrap(compiler.getDiagnostics(), bans, hasCaught);
  compiler.getDiagnostics().setClient(trap);
  return trap;
}

InsertionTrap::InsertionTrap(DiagnosticsEngine &engine, openmp::Bans &list, bool &flag)
    : next(engine.getClient()), owned(engine.takeClient()), bans(list), hasCaught(flag) {}

void InsertionTrap::HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) {
  // The survey does not see the warnings that -Werror makes errors of.
  if (isArmed && !hasCaught && level >= DiagnosticsEngine::Error &&
      diagnostic.getDiags()->hasUncompilableErrorOccurred()) {
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    error = text.str();
    hasCaught = true;
    NumWarnings = NumErrors = 0;
  }
  if (!hasCaught) {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    next->HandleDiagnostic(level, diagnostic);
  } else if (culprit.empty() && diagnostic.hasSourceManager()) {
    culprit = openmp::insertionAt(diagnostic.getSourceManager(), diagnostic.getLocation());
  }
}

void InsertionTrap::EndSourceFile() {
  constexpr std::size_t mostAttempts = 8;
  if (hasCaught)
    bans[bans.contains(culprit) || bans.size() >= mostAttempts ? "" : culprit] =
        "gpuc's translation does not compile (" + error + ")";
  next->EndSourceFile();
}

} // namespace gpuc::frontend
