#include "frontend/host_parse.h"

#include "abi/names.h"
#include "frontend/kernels/resident_handlers.h"
#include "frontend/kernels/resident_objects.h"
#include "frontend/macro_hygiene.h"
#include "frontend/macros.h"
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
#include <clang/Serialization/ASTReader.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/CommandLine.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

/// Why the file cannot have kernels; null if it can. Options with that effect are the driver's.
const char *objection(CompilerInstance &compiler) {
  const LangOptions &language = compiler.getLangOpts();
  if (language.CUDA || language.ObjC || language.OpenCL || language.isSYCL())
    return "kernels need a file in plain C++; move them out of this one";
  if (compiler.getPreprocessor().isMacroDefined("_LIBCPP_VERSION"))
    return "kernels need libstdc++, as gpuc's runtime does; compile without -stdlib=libc++";
  return nullptr;
}

bool importsModules(CompilerInstance &compiler) {
  return compiler.getASTReader() && llvm::any_of(compiler.getASTReader()->getModuleManager(),
                                                 std::mem_fn(&serialization::ModuleFile::isModule));
}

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

class HostConsumer : public KernelFinder {
public:
  /// `generator` is null under `-fsyntax-only`.
  HostConsumer(CompilerInstance &instance, Offloader &driver, CodeGenerator *hostGenerator)
      : KernelFinder(instance), offloader(driver), generator(hostGenerator),
        predefines(instance.getPreprocessor().getPredefines()) {}

  void Initialize(ASTContext &) override {
    if (objection(compiler))
      return;
    const SourceManager &sources = compiler.getSourceManager();
    if (const llvm::MemoryBufferRef text = sources.getBufferOrFake(sources.getMainFileID());
        seemsToLaunch(text.getBuffer()))
      offloader.anticipate({offloader.deviceInvocation(), predefines, "", text});
  }

  void HandleTranslationUnit(ASTContext &context) override {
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
    if (const char *why = objection(compiler))
      return report(sources, {{{}, why, {}}});
    offloader.start({offloader.deviceInvocation(), predefines,
                     libraryMacrosOf(compiler.getPreprocessor()),
                     sources.getBufferOrFake(sources.getMainFileID()), importsModules(compiler)});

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
    }
    report(sources, offloader.finish(compiler, std::move(unit), symbols));
  }

private:
  Offloader &offloader;
  CodeGenerator *generator;
  /// From before a precompiled header replaces them: these include the header's source.
  std::string predefines;
};

class HostAction : public WrapperFrontendAction {
public:
  HostAction(std::unique_ptr<FrontendAction> action, Offloader &driver)
      : WrapperFrontendAction(std::move(action)), offloader(driver) {}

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
        compiler, offloader, generating ? generating->getCodeGenerator() : nullptr));
    consumers.push_back(std::move(backEnd));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

  Offloader &offloader;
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

bool runHostParse(CompilerInstance &compiler, Offloader &offloader) {
  const FrontendOptions &options = compiler.getFrontendOpts();
  compiler.addDependencyCollector(std::make_shared<HygieneInstaller>());
  if (options.Inputs.size() != 1 || options.ShowHelp || options.ShowVersion ||
      !(compilesCpp(compiler) || preprocessesCpp(compiler)))
    return ExecuteCompilerInvocation(&compiler);

  compiler.LoadRequestedPlugins();
  if (!options.LLVMArgs.empty()) {
    std::vector<const char *> arguments{"gpuc (LLVM option parsing)"};
    for (const std::string &argument : options.LLVMArgs)
      arguments.push_back(argument.c_str());
    llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data());
  }
  std::unique_ptr<FrontendAction> action;
  if (preprocessesCpp(compiler))
    action = makePreprocessingAction([&] { return offloader.deviceInvocation(); });
  else if (std::unique_ptr<FrontendAction> inner = CreateFrontendAction(compiler))
    action = std::make_unique<HostAction>(std::move(inner), offloader);
  if (!action || compiler.getDiagnostics().hasErrorOccurred())
    return false;
  const bool succeeded = compiler.ExecuteAction(*action);
  if (options.DisableFree)
    llvm::BuryPointer(std::move(action));
  return succeeded;
}

} // namespace gpuc::frontend
