#include "frontend/host_pass.h"

#include "frontend/diagnostics.h"
#include "frontend/stale_reads/check.h"

#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/FrontendTool/Utils.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CommandLine.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

class HostConsumer : public KernelFinder {
public:
  /// `generator` is null under `-fsyntax-only`.
  HostConsumer(CompilerInstance &instance, Offloader &driver, Source input,
               CodeGenerator *hostGenerator)
      : KernelFinder(instance), offloader(driver), source(std::move(input)),
        generator(hostGenerator) {}

  void HandleTranslationUnit(ASTContext &context) override {
    if (!compiler.getDiagnostics().hasErrorOccurred())
      checkStaleReads(context);
    const std::vector<const FunctionDecl *> kernels = findKernels();
    if (kernels.empty() || compiler.getDiagnostics().hasErrorOccurred())
      return;
    SourceManager &sources = compiler.getSourceManager();
    source.text = sources.getBufferOrFake(sources.getMainFileID());
    offloader.start(source);

    std::vector<CXXMethodDecl *> countFunctions;
    Unit unit = describe(kernels, countFunctions);
    for (CXXMethodDecl *function : countFunctions)
      compiler.getSema().MarkFunctionReferenced(function->getLocation(), function);
    compiler.getSema().PerformPendingInstantiations();

    HostSymbols symbols;
    if (generator && !compiler.getDiagnostics().hasErrorOccurred()) {
      for (const FunctionDecl *kernel : kernels)
        symbols.descriptors.push_back(generator->GetMangledName(GlobalDecl(kernel)).str());
      for (const CXXMethodDecl *function : countFunctions)
        symbols.countFunctions.push_back(
            generator->GetAddrOfGlobal(GlobalDecl(function), false)->getName().str());
    }
    report(sources, offloader.finish(compiler, std::move(unit), symbols));
  }

private:
  Offloader &offloader;
  Source source;
  CodeGenerator *generator;
};

class HostAction : public WrapperFrontendAction {
public:
  HostAction(std::unique_ptr<FrontendAction> action, Offloader &driver, Source input)
      : WrapperFrontendAction(std::move(action)), offloader(driver), source(std::move(input)) {}

private:
  /// Kernels are generated in a device mode, whose name mangling asks the AST for the host's
  /// target.
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.setAuxTarget(&compiler.getTarget());
    return WrapperFrontendAction::BeginSourceFileAction(compiler);
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 llvm::StringRef file) override {
    std::unique_ptr<ASTConsumer> backEnd = WrapperFrontendAction::CreateASTConsumer(compiler, file);
    // The AST has it now.
    compiler.setAuxTarget(nullptr);
    if (!backEnd)
      return nullptr;
    source.predefines = compiler.getPreprocessor().getPredefines();
    const auto *generating = dynamic_cast<CodeGenAction *>(WrappedAction.get());
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<HostConsumer>(
        compiler, offloader, source, generating ? generating->getCodeGenerator() : nullptr));
    consumers.push_back(std::move(backEnd));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  Offloader &offloader;
  Source source;
};

bool compilesCpp(const FrontendOptions &options) {
  using namespace clang::frontend;
  return options.Inputs.size() == 1 &&
         options.Inputs.front().getKind().getLanguage() == Language::CXX &&
         llvm::is_contained({EmitObj, EmitAssembly, EmitBC, EmitLLVM, EmitLLVMOnly, EmitCodeGenOnly,
                             ParseSyntaxOnly},
                            options.ProgramAction);
}

} // namespace

bool runHostPass(CompilerInstance &compiler, Offloader &offloader) {
  const FrontendOptions &options = compiler.getFrontendOpts();
  if (!compilesCpp(options))
    return ExecuteCompilerInvocation(&compiler);

  Source source;
  source.invocation = std::make_shared<CompilerInvocation>(compiler.getInvocation());
  compiler.LoadRequestedPlugins();
  if (!options.LLVMArgs.empty()) {
    std::vector<const char *> arguments{"gpuc (LLVM option parsing)"};
    for (const std::string &argument : options.LLVMArgs)
      arguments.push_back(argument.c_str());
    llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());
  }
  std::unique_ptr<FrontendAction> inner = CreateFrontendAction(compiler);
  if (!inner || compiler.getDiagnostics().hasErrorOccurred())
    return false;
  auto action = std::make_unique<HostAction>(std::move(inner), offloader, std::move(source));
  const bool succeeded = compiler.ExecuteAction(*action);
  if (options.DisableFree)
    llvm::BuryPointer(std::move(action));
  return succeeded;
}

} // namespace gpuc::frontend
