#include "frontend/source.h"

#include "frontend/macro_hygiene.h"
#include "frontend/support/diagnostics.h"

#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/Support/Path.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

class ErrorRecorder : public DiagnosticConsumer {
public:
  ErrorRecorder(std::vector<abi::Diagnostic> &list, const char *parse)
      : errors(list), suffix(parse) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    const abi::Location where =
        diagnostic.hasSourceManager()
            ? toLocation(diagnostic.getSourceManager(), diagnostic.getLocation())
            : abi::Location{};
    if (level >= DiagnosticsEngine::Error)
      errors.push_back({where, text.str().str() + suffix, {}});
    else if (level == DiagnosticsEngine::Note && !errors.empty())
      errors.back().notes.push_back({where, text.str().str()});
  }

private:
  std::vector<abi::Diagnostic> &errors;
  const char *suffix;
};

/// A further parse has the host's `_OPENMP`, but may ignore OpenMP's directives. Under that macro,
/// <omp.h> defines one function twice, between directives that choose a variant.
class OpenMpHeader : public PPCallbacks {
public:
  explicit OpenMpHeader(Preprocessor &reader) : preprocessor(reader) {}

  void LexedFileChanged(FileID file, LexedFileChangeReason reason, SrcMgr::CharacteristicKind,
                        FileID previous, SourceLocation) override {
    IdentifierInfo &macro = *preprocessor.getIdentifierInfo("_OPENMP");
    if (reason == LexedFileChangeReason::ExitFile) {
      if (header.isValid() && previous == header)
        macro.setHasMacroDefinition(true);
    } else if (const auto entry = preprocessor.getSourceManager().getFileEntryRefForID(file);
               entry && macro.hasMacroDefinition() &&
               llvm::sys::path::filename(entry->getName()) == "omp.h" &&
               preprocessor.getSourceManager().isInSystemHeader(
                   preprocessor.getSourceManager().getLocForStartOfFile(file))) {
      header = file;
      macro.setHasMacroDefinition(false);
    }
  }

private:
  Preprocessor &preprocessor;
  FileID header;
};

/// Sets the preprocessor and the target up, once Clang has made them.
class Preparation : public DependencyCollector {
public:
  Preparation(CompilerInstance &instance, const Reading &how, std::vector<Header> &list)
      : compiler(instance), reading(how), headers(list) {}

  void attachToPreprocessor(Preprocessor &preprocessor) override {
    DependencyCollector::attachToPreprocessor(preprocessor);
    preprocessor.setPredefines(reading.predefines);
    preprocessor.addPPCallbacks(std::make_unique<OpenMpHeader>(preprocessor));
    hideMacrosFromHeaders(preprocessor);
    if (reading.triple.empty())
      return;
    // Left alone, a GPU makes `long double` a `double` in silence. With the host's format, layouts
    // and constants agree, and arithmetic that remains in a kernel can be refused.
    TargetInfo &device = compiler.getTarget();
    const TargetInfo &host = *compiler.getAuxTarget();
    device.LongDoubleFormat = host.LongDoubleFormat;
    device.LongDoubleWidth = host.LongDoubleWidth;
    device.LongDoubleAlign = host.LongDoubleAlign;
    device.Float128Align = host.Float128Align;
    device.SuitableAlign = host.SuitableAlign;
  }

  bool sawDependency(StringRef path, bool, bool isSystem, bool isModule, bool isMissing) override {
    if (!isModule && !isMissing && !path.starts_with("<"))
      headers.push_back({path.str(), isSystem});
    return false;
  }

private:
  CompilerInstance &compiler;
  const Reading &reading;
  std::vector<Header> &headers;
};

void retarget(CompilerInvocation &invocation, const std::string &triple) {
  const TargetOptions host = invocation.getTargetOpts();
  TargetOptions &target = invocation.getTargetOpts() = TargetOptions();
  target.Triple = triple;
  target.HostTriple = host.Triple;
  FrontendOptions &frontend = invocation.getFrontendOpts();
  frontend.AuxTriple = host.Triple;
  frontend.AuxTargetCPU = host.CPU;
  frontend.AuxTargetFeatures = host.FeaturesAsWritten;
  invocation.getLangOpts().SYCLIsDevice = true;
  invocation.getLangOpts().NoBuiltinFuncs.emplace_back("printf");
}

} // namespace

const char *objectionToKernels(CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  if (language.CUDA || language.ObjC || language.OpenCL || language.isSYCL())
    return "kernels need a file in plain C++; move them out of this one";
  if (compiler.getPreprocessor().isMacroDefined("_LIBCPP_VERSION"))
    return "kernels need libstdc++, as gpuc's runtime does; compile without -stdlib=libc++";
  return nullptr;
}

ReadingResult read(const Source &source, const Reading &reading, FrontendAction &action) {
  auto invocation = std::make_shared<CompilerInvocation>(*source.invocation);
  if (!reading.triple.empty())
    retarget(*invocation, reading.triple);
  if (reading.triple.empty() && source.openMpVersion != 0) {
    invocation->getLangOpts().OpenMP = source.openMpVersion;
    invocation->getLangOpts().OpenMPUseTLS = true;
  }
  invocation->getDiagnosticOpts().IgnoreWarnings = true;
  invocation->getDiagnosticOpts().ShowCarets = false;
  invocation->getFrontendOpts().SkipFunctionBodies = reading.skipsBodies;

  // A pipe cannot be read twice. A file is, so that its own folder is searched for headers.
  FrontendInputFile &input = invocation->getFrontendOpts().Inputs.front();
  if (reading.text)
    input = FrontendInputFile({*reading.text, source.text.getBufferIdentifier()},
                              input.getKind().getPreprocessed());
  else if (input.getFile() == "-" || !llvm::sys::fs::is_regular_file(input.getFile()))
    input = FrontendInputFile(source.text, input.getKind());

  ReadingResult result;
  ErrorRecorder recorder(result.errors, reading.triple.empty()
                                            ? " (when compiling kernels for the CPU)"
                                            : " (when compiling for a GPU)");
  CompilerInstance compiler(std::move(invocation));
  compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &recorder);
  compiler.createDiagnostics(&recorder, /*ShouldOwnClient=*/false);
  compiler.addDependencyCollector(std::make_shared<Preparation>(compiler, reading, result.headers));
  compiler.ExecuteAction(action);
  return result;
}

} // namespace gpuc::frontend
