#include "frontend/device_pass.h"

#include "frontend/diagnostics.h"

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
std::string withoutVectorMacros(llvm::StringRef predefines) {
  const llvm::Regex macro("^#define __(MMX|S?SSE[0-9A_]*|SSE2?_MATH|AVX[0-9A-Z_]*|FMA4?|F16C|XOP|"
                          "BMI2?|LZCNT|POPCNT|AES|VAES|PCLMUL|GFNI|SHA|CRC32|AMX_[A-Z0-9]*)__ ");
  std::string kept;
  for (const llvm::StringRef line : llvm::split(predefines, '\n'))
    kept += macro.match(line) ? "\n" : line.str() + "\n";
  return kept;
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
  DeviceConsumer(CompilerInstance &instance, std::optional<Unit> &result)
      : KernelFinder(instance), unit(result) {}

  void HandleTranslationUnit(ASTContext &) override {
    std::vector<CXXMethodDecl *> countFunctions;
    if (!compiler.getDiagnostics().hasErrorOccurred())
      unit.emplace(describe(findKernels(), countFunctions));
  }

private:
  std::optional<Unit> &unit;
};

class DeviceAction : public ASTFrontendAction {
public:
  explicit DeviceAction(std::string macros) : predefines(std::move(macros)) {}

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
    return std::make_unique<DeviceConsumer>(compiler, unit);
  }

  std::string predefines;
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

Unit parse(const Source &source, const std::string &triple, std::string predefines) {
  ErrorRecorder recorder;
  CompilerInstance compiler(deviceInvocation(source, triple));
  compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &recorder);
  compiler.createDiagnostics(&recorder, /*ShouldOwnClient=*/false);
  DeviceAction action(std::move(predefines));
  compiler.ExecuteAction(action);
  Unit unit = std::move(action.unit).value_or(Unit());
  llvm::append_range(unit.errors, recorder.errors);
  return unit;
}

} // namespace

Unit runDevicePass(const Source &source, const std::string &triple) {
  if (Unit unit = parse(source, triple, withoutVectorMacros(source.predefines)); unit.module)
    return unit;
  // The file may insist on a vector unit for its host code.
  return parse(source, triple, source.predefines);
}

} // namespace gpuc::frontend
