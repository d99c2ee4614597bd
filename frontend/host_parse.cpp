#include "frontend/host_parse.h"

#include "abi/names.h"
#include "frontend/kernels/resident_handlers.h"
#include "frontend/kernels/resident_objects.h"
#include "frontend/macro_hygiene.h"
#include "frontend/macros.h"
#include "frontend/openmp_parse.h"
#include "frontend/preprocessing.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/Utils.h>
#include <clang/FrontendTool/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CommandLine.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// A wrong guess costs only time.
bool seemsToLaunch(llvm::StringRef text) {
  const auto isNamed = [&](const char *name) {
    return text.contains(std::string("gpuc::") + name);
  };
  return llvm::any_of(abi::names::launches, isNamed) ||
         llvm::any_of(abi::names::algorithms, isNamed) || text.contains("execution::par");
}

/// Has the host's module define or declare a function or a variable, and returns its name there.
std::string emit(CodeGenerator &generator, const NamedDecl &symbol) {
  const auto *variable = dyn_cast<VarDecl>(&symbol);
  const GlobalDecl global =
      variable ? GlobalDecl(variable) : GlobalDecl(cast<FunctionDecl>(&symbol));
  if (!variable || !variable->isStaticLocal())
    generator.GetAddrOfGlobal(global, false);
  // A static local comes with its function.
  else if (const auto *owner =
               dyn_cast_or_null<FunctionDecl>(variable->getParentFunctionOrMethod());
           owner && !isa<CXXConstructorDecl, CXXDestructorDecl>(owner))
    generator.GetAddrOfGlobal(GlobalDecl(owner), false);
  return generator.GetMangledName(global).str();
}

std::vector<std::string> emitClosure(CodeGenerator &generator, const CXXRecordDecl &closure,
                                     const CodeGenOptions &options) {
  std::vector<std::string> names;
  // A coverage mapping cannot lead from the copy of an OpenMP loop's body back to its lines.
  if (options.CoverageMapping && loopShapeOf(closure))
    return names;
  for (const char *name : {abi::names::item, abi::names::combine, abi::names::initial})
    if (const auto *function = memberOf<FunctionDecl>(closure, name))
      names.push_back(emit(generator, *function));
  return names;
}

class HostConsumer : public KernelFinder {
public:
  /// `generator` is null under `-fsyntax-only`.
  HostConsumer(CompilerInstance &instance, Offloader &driver, CodeGenerator *hostGenerator,
               OpenMpRequest *wanted)
      : KernelFinder(instance), offloader(driver), generator(hostGenerator),
        request(compiler.getLangOpts().OpenMP != 0 && !compiler.getLangOpts().OpenMPSimd ? wanted
                                                                                         : nullptr),
        predefines(instance.getPreprocessor().getPredefines()) {}

  void Initialize(ASTContext &) override {
    if (request)
      survey();
    const SourceManager &sources = compiler.getSourceManager();
    const llvm::StringRef text = sources.getBufferOrFake(sources.getMainFileID()).getBuffer();
    // That module exports every overload of the algorithms, and gpuc's have internal linkage.
    if (compiler.getLangOpts().CPlusPlusModules && text.contains("\nexport module std;"))
      compiler.getPreprocessor().setPredefines(compiler.getPreprocessor().getPredefines() +
                                               "#define __GPUC_STD_MODULE__\n");
    if (!objectionToKernels(compiler) &&
        (seemsToLaunch(text) ||
         (openMp && llvm::any_of(openMp->loops, [](const openmp::Loop &loop) {
            return loop.refusal.message.empty();
          }))))
      offloader.anticipate(source());
  }

  void HandleTranslationUnit(ASTContext &context) override {
    if (trap)
      trap->disarm();
    if (openMp && !compiler.getDiagnostics().hasErrorOccurred())
      report(compiler.getSourceManager(), openMp->errors);
    if (!compiler.getDiagnostics().hasErrorOccurred()) {
      listResidentMembers(compiler.getSema());
      noteHandlers(context);
    }
    const std::vector<const FunctionDecl *> kernels = findKernels();
    if (compiler.getDiagnostics().hasErrorOccurred())
      return offloader.abandon();
    if (kernels.empty() && !servesOtherFiles())
      return offloader.decline(compiler, plan(kernels).offers);
    SourceManager &sources = compiler.getSourceManager();
    if (const char *why = objectionToKernels(compiler))
      return report(sources, {{{}, why, {}}});
    Source whole = source();
    whole.libraryMacros = libraryMacrosOf(compiler.getPreprocessor());
    offloader.start(whole);

    std::vector<NamedDecl *> hostSymbols;
    Unit unit = describe(kernels, hostSymbols);
    for (NamedDecl *symbol : hostSymbols)
      if (auto *function = dyn_cast<FunctionDecl>(symbol))
        compiler.getSema().MarkFunctionReferenced(function->getLocation(), function);
    compiler.getSema().PerformPendingInstantiations();

    HostSymbols symbols;
    if (generator && !compiler.getDiagnostics().hasErrorOccurred()) {
      for (const FunctionDecl *kernel : kernels)
        symbols.descriptors.push_back(generator->GetMangledName(GlobalDecl(kernel)).str());
      for (const NamedDecl *symbol : hostSymbols)
        symbols.others.push_back(emit(*generator, *symbol));
      if (offloader.replaysKernels())
        for (const FunctionDecl *kernel : kernels)
          symbols.replayed.push_back(
              emitClosure(*generator, closureOf(*kernel), compiler.getCodeGenOpts()));
    }
    report(sources, offloader.finish(compiler, std::move(unit), symbols));
  }

private:
  [[nodiscard]] Source source() const {
    const SourceManager &sources = compiler.getSourceManager();
    return {.invocation = offloader.deviceInvocation(),
            .predefines = predefines,
            .libraryMacros = "",
            .text = sources.getBufferOrFake(sources.getMainFileID()),
            .openMpVersion = request ? compiler.getLangOpts().OpenMP : 0U,
            .rewrites = openMp};
  }

  /// A file without insertions is left just as it is. In any other, the header comes before every
  /// macro, and counts as a system header.
  void survey() {
    rewriteOpenMp(std::make_shared<openmp::Rewrites>(surveyOpenMp(source(), request->bans)));
    if (openMp->insertions.empty())
      return;
    const std::string include = "# 1 \"<built-in>\" 3\n#include \"" + request->header + "\"\n";
    predefines.insert(0, include);
    Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.setPredefines(include + preprocessor.getPredefines());
    trap = InsertionTrap::install(compiler, request->bans, request->needsRetry);
  }

  Offloader &offloader;
  CodeGenerator *generator;
  OpenMpRequest *request;
  InsertionTrap *trap = nullptr;
  /// From before a precompiled header replaces them: these include the header's source.
  std::string predefines;
};

class HostAction : public WrapperFrontendAction {
public:
  HostAction(std::unique_ptr<FrontendAction> action, Offloader &driver, OpenMpRequest *request)
      : WrapperFrontendAction(std::move(action)), offloader(driver), openMp(request) {}

private:
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    lendsTarget = lendHostTarget(compiler);
    return WrapperFrontendAction::BeginSourceFileAction(compiler);
  }

  /// The parses read the host's copy of the file, which is about to go.
  void EndSourceFile() override {
    offloader.abandon();
    WrapperFrontendAction::EndSourceFile();
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 llvm::StringRef file) override {
    std::unique_ptr<ASTConsumer> backEnd = WrapperFrontendAction::CreateASTConsumer(compiler, file);
    if (lendsTarget)
      compiler.setAuxTarget(nullptr);
    if (!backEnd)
      return nullptr;
    const auto *generating = dynamic_cast<CodeGenAction *>(WrappedAction.get());
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<HostConsumer>(
        compiler, offloader, generating ? generating->getCodeGenerator() : nullptr, openMp));
    consumers.push_back(std::move(backEnd));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  Offloader &offloader;
  OpenMpRequest *openMp;
  bool lendsTarget = false;
};

/// Clang has no other way into the preprocessor of an action that it makes itself.
class HygieneInstaller : public DependencyCollector {
public:
  void attachToPreprocessor(Preprocessor &preprocessor) override {
    hideMacrosFromHeaders(preprocessor);
  }
  void attachToASTReader(ASTReader &) override {}
};

bool compilesCpp(const CompilerInstance &compiler) {
  using namespace clang::frontend;
  const FrontendOptions &options = compiler.getFrontendOpts();
  const InputKind input = options.Inputs.front().getKind();
  const bool isCpp = input.getFormat() == InputKind::Source && compiler.getLangOpts().CPlusPlus &&
                     input.getLanguage() != Language::LLVM_IR;
  return isCpp && llvm::is_contained({EmitObj, EmitAssembly, EmitBC, EmitLLVM, EmitLLVMOnly,
                                      EmitCodeGenOnly, ParseSyntaxOnly},
                                     options.ProgramAction);
}

bool preprocessesCpp(const CompilerInstance &compiler) {
  using namespace clang::frontend;
  const FrontendOptions &options = compiler.getFrontendOpts();
  const InputKind input = options.Inputs.front().getKind();
  const PreprocessorOutputOptions &output = compiler.getPreprocessorOutputOpts();
  return input.getLanguage() == Language::CXX && input.getFormat() == InputKind::Source &&
         !output.RewriteIncludes && !output.RewriteImports &&
         llvm::is_contained({PrintPreprocessedInput, RunPreprocessorOnly}, options.ProgramAction);
}

} // namespace

bool runHostParse(CompilerInstance &compiler, Offloader &offloader, OpenMpRequest *openMp) {
  const FrontendOptions &options = compiler.getFrontendOpts();
  compiler.addDependencyCollector(std::make_shared<HygieneInstaller>());
  if (options.Inputs.size() != 1 || options.ShowHelp || options.ShowVersion ||
      !(compilesCpp(compiler) || preprocessesCpp(compiler)))
    return ExecuteCompilerInvocation(&compiler);

  compiler.LoadRequestedPlugins();
  // LLVM takes each option only once.
  if (!options.LLVMArgs.empty() && (!openMp || openMp->bans.empty())) {
    std::vector<const char *> arguments{"gpuc (LLVM option parsing)"};
    for (const std::string &argument : options.LLVMArgs)
      arguments.push_back(argument.c_str());
    llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());
  }
  std::unique_ptr<FrontendAction> action;
  if (preprocessesCpp(compiler))
    action = makePreprocessingAction([&] { return offloader.deviceInvocation(); });
  else if (std::unique_ptr<FrontendAction> inner = CreateFrontendAction(compiler))
    action = std::make_unique<HostAction>(std::move(inner), offloader, openMp);
  if (!action || compiler.getDiagnostics().hasErrorOccurred())
    return false;
  const bool succeeded = compiler.ExecuteAction(*action);
  if (options.DisableFree)
    llvm::BuryPointer(std::move(action));
  return succeeded;
}

} // namespace gpuc::frontend
