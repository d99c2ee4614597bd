#include "frontend/device_pass.h"

#include "frontend/diagnostics.h"

#include <clang/Basic/CharInfo.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// With these macros, libraries such as Eigen put x86 intrinsics into the code that kernels call.
bool startsWithVectorMacro(llvm::StringRef text) {
  static const llvm::Regex macro(
      "^__(MMX|S?SSE[0-9A_]*|SSE2?_MATH|AVX[0-9A-Z_]*|FMA4?|F16C|XOP|BMI2?|"
      "LZCNT|POPCNT|AES|VAES|PCLMUL|GFNI|SHA|CRC32|AMX_[A-Z0-9]*)__$");
  return macro.match(text.take_while([](char c) { return isAsciiIdentifierContinue(c); }));
}

std::string withoutVectorMacros(llvm::StringRef predefines) {
  std::string kept;
  for (const llvm::StringRef line : llvm::split(predefines, '\n')) {
    llvm::StringRef name = line;
    kept +=
        name.consume_front("#define ") && startsWithVectorMacro(name) ? "\n" : line.str() + "\n";
  }
  return kept;
}

/// Such code may choose a block size by them, and then the host and the device would disagree.
bool ownCodeNamesVectorMacro(const SourceManager &sources) {
  for (unsigned k = 0; k < sources.local_sloc_entry_size(); ++k) {
    const SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(k);
    if (!entry.isFile() || SrcMgr::isSystem(entry.getFile().getFileCharacteristic()) ||
        entry.getFile().getName().contains("Eigen/"))
      continue;
    const llvm::StringRef text =
        entry.getFile().getContentCache().getBufferDataIfLoaded().value_or("");
    for (std::size_t at = text.find("__"); at != text.npos; at = text.find("__", at + 2))
      if (startsWithVectorMacro(text.substr(at)))
        return true;
  }
  return false;
}

class ErrorRecorder : public DiagnosticConsumer {
public:
  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    const bundler::Location where =
        diagnostic.hasSourceManager()
            ? toLocation(diagnostic.getSourceManager(), diagnostic.getLocation())
            : bundler::Location{};
    if (level >= DiagnosticsEngine::Error)
      errors.push_back({where, text.str().str() + " (when compiling for a GPU)", {}});
    else if (level == DiagnosticsEngine::Note && !errors.empty())
      errors.back().notes.push_back({where, text.str().str()});
  }

  std::vector<bundler::Diagnostic> errors;
};

class DeviceConsumer : public KernelFinder {
public:
  DeviceConsumer(CompilerInstance &instance, bool hides, std::optional<Unit> &result)
      : KernelFinder(instance), hidesMacros(hides), unit(result) {}

  void HandleTranslationUnit(ASTContext &) override {
    std::vector<CXXMethodDecl *> countFunctions;
    if (!compiler.getDiagnostics().hasErrorOccurred() &&
        !(hidesMacros && ownCodeNamesVectorMacro(compiler.getSourceManager())))
      unit.emplace(describe(findKernels(), countFunctions));
  }

private:
  bool hidesMacros;
  std::optional<Unit> &unit;
};

class DeviceAction : public ASTFrontendAction {
public:
  DeviceAction(const std::string &macros, bool hides)
      : predefines(hides ? withoutVectorMacros(macros) : macros), hidesMacros(hides) {}

  std::optional<Unit> unit;

private:
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.getPreprocessor().setPredefines("#define __GPUC_DEVICE__ 1\n" + predefines);
    // Left alone, a GPU makes `long double` a `double` in silence. With the host's format, layouts
    // and constants agree, and arithmetic that remains in a kernel can be refused.
    TargetInfo &device = compiler.getTarget();
    const TargetInfo &host = *compiler.getAuxTarget();
    device.LongDoubleFormat = host.LongDoubleFormat;
    device.LongDoubleWidth = host.LongDoubleWidth;
    device.LongDoubleAlign = host.LongDoubleAlign;
    device.Float128Align = host.Float128Align;
    device.SuitableAlign = host.SuitableAlign;
    return ASTFrontendAction::BeginSourceFileAction(compiler);
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 llvm::StringRef) override {
    return std::make_unique<DeviceConsumer>(compiler, hidesMacros, unit);
  }

  std::string predefines;
  bool hidesMacros;
};

std::shared_ptr<CompilerInvocation> deviceInvocation(const Source &source,
                                                     const std::string &triple) {
  auto invocation = std::make_shared<CompilerInvocation>(*source.invocation);
  const TargetOptions host = invocation->getTargetOpts();
  TargetOptions &target = invocation->getTargetOpts() = TargetOptions();
  target.Triple = triple;
  target.HostTriple = host.Triple;

  FrontendOptions &frontend = invocation->getFrontendOpts();
  frontend.AuxTriple = host.Triple;
  frontend.AuxTargetCPU = host.CPU;
  frontend.AuxTargetFeatures = host.FeaturesAsWritten;
  frontend.DisableFree = false;
  frontend.ShowStats = false;
  frontend.StatsFile.clear();
  frontend.AddPluginActions.clear();
  if (const FrontendInputFile input = frontend.Inputs.front(); input.getFile() == "-")
    frontend.Inputs.front() = FrontendInputFile(source.text, input.getKind());

  LangOptions &language = invocation->getLangOpts();
  language.SYCLIsDevice = true;
  language.OpenMP = 0;
  language.OpenMPSimd = false;
  language.CFProtectionBranch = language.CFProtectionReturn = false;
  language.NoBuiltinFuncs.emplace_back("printf");

  // The predefines include the header from which a precompiled one was made.
  invocation->getPreprocessorOpts().ImplicitPCHInclude.clear();
  invocation->getCodeGenOpts().TimePasses = false;
  invocation->getDependencyOutputOpts() = DependencyOutputOptions();
  invocation->getHeaderSearchOpts().Verbose = false;
  DiagnosticOptions &diagnostics = invocation->getDiagnosticOpts();
  diagnostics.IgnoreWarnings = true;
  diagnostics.VerifyDiagnostics = false;
  diagnostics.ShowCarets = false;
  diagnostics.Remarks.clear();
  diagnostics.DiagnosticLogFile.clear();
  diagnostics.DiagnosticSerializationFile.clear();
  return invocation;
}

Unit parse(const Source &source, const std::string &triple, bool hidesMacros) {
  ErrorRecorder recorder;
  CompilerInstance compiler(deviceInvocation(source, triple));
  compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &recorder);
  compiler.createDiagnostics(&recorder, /*ShouldOwnClient=*/false);
  DeviceAction action(source.predefines, hidesMacros);
  compiler.ExecuteAction(action);
  Unit unit = std::move(action.unit).value_or(Unit());
  llvm::append_range(unit.errors, recorder.errors);
  return unit;
}

} // namespace

Unit runDevicePass(const Source &source, const std::string &triple) {
  if (Unit unit = parse(source, triple, true); unit.module)
    return unit;
  // The file depends on the vector macros, or does not parse without them.
  return parse(source, triple, false);
}

} // namespace gpuc::frontend
