#include "frontend/kernels/kernel_module.h"

#include "abi/names.h"
#include "frontend/kernels/constants.h"
#include "frontend/kernels/device_functions.h"
#include "frontend/library/assertions.h"
#include "frontend/library/library_types.h"
#include "frontend/library/skipping.h"
#include "frontend/openmp/plain_loops.h"
#include "frontend/support/diagnostics.h"

#include <clang/AST/ASTDiagnostic.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/DiagnosticFrontend.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

struct Finding {
  SourceLocation location;
  std::string message;
};

/// Takes the code generator's errors, and lets it go on: they count only if a kernel reaches them.
class ErrorCollector : public DiagnosticConsumer {
public:
  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    if (level < DiagnosticsEngine::Error)
      return;
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    const bool needsFeature = diagnostic.getID() == diag::err_function_needs_feature ||
                              diagnostic.getID() == diag::err_builtin_needs_feature;
    findings.push_back({diagnostic.getLocation(),
                        needsFeature ? abi::intrinsicsRefusal
                                     : "a kernel cannot run this code: " + text.str().str()});
    engine->Reset(/*soft=*/true);
  }

  DiagnosticsEngine *engine = nullptr;
  std::vector<Finding> findings;
};

/// Finds the statements of one function that leave no trace in a device's IR.
class StatementFinder : public DynamicRecursiveASTVisitor {
public:
  StatementFinder(const SourceManager &manager, const KernelPlan &known)
      : sources(manager), plan(known) {}

  bool TraverseLambdaExpr(LambdaExpr *) override { return true; }
  bool TraverseCXXRecordDecl(CXXRecordDecl *) override { return true; }

  bool VisitCXXTryStmt(CXXTryStmt *statement) override {
    if (!sources.isInSystemHeader(statement->getTryLoc()) || !onlyCleansUp(*statement))
      findings.push_back({statement->getTryLoc(),
                          "a kernel cannot use 'try'; catch gpuc::error around the launch"});
    return true;
  }

  bool VisitCXXTypeidExpr(CXXTypeidExpr *expression) override {
    findings.push_back({expression->getBeginLoc(),
                        "a kernel cannot use 'typeid', nor std::function and std::any, "
                        "which do; use a template parameter"});
    return true;
  }

  bool VisitOMPExecutableDirective(OMPExecutableDirective *directive) override {
    if (plan.substituted.contains(toLocation(sources, directive->getBeginLoc())))
      return true;
    const auto *simd = dyn_cast<OMPSimdDirective>(directive);
    if (!simd)
      findings.push_back({directive->getBeginLoc(),
                          "a kernel cannot use OpenMP directives other than 'simd'; for a shared "
                          "update, use std::atomic_ref or gpuc::reduce"});
    else if (const OMPClause *clause = openmp::findNeededClause(*simd, !plan.offloadsOpenMp))
      findings.push_back({directive->getBeginLoc(),
                          "a GPU runs 'simd' as a plain loop, which may not do what this one's '" +
                              llvm::omp::getOpenMPClauseName(clause->getClauseKind()).str() +
                              "' says; write the loop so that it needs no such clause"});
    return true;
  }

  bool VisitCallExpr(CallExpr *call) override {
    if (const Decl *callee = call->getCalleeDecl();
        callee && callee->hasAttr<OMPDeclareVariantAttr>())
      findings.push_back({call->getBeginLoc(), "a kernel cannot call a function that has OpenMP "
                                               "variants; call the variant by its own name"});
    return true;
  }

  std::vector<Finding> findings;

private:
  /// A handler that throws again changes nothing, since a throw ends the kernel anyway.
  static bool onlyCleansUp(const CXXTryStmt &statement) {
    const auto *handler = dyn_cast<CompoundStmt>(statement.getHandler(0)->getHandlerBlock());
    return statement.getNumHandlers() == 1 && handler && !handler->body_empty() &&
           isa<CXXThrowExpr>(handler->body_back());
  }

  const SourceManager &sources;
  const KernelPlan &plan;
};

/// The code generator takes these from the AST's own options.
class KernelLanguage {
public:
  explicit KernelLanguage(LangOptions &options) : language(options), saved(options) {
    // In this mode Clang emits a function only when another refers to it.
    language.SYCLIsDevice = true;
    language.Exceptions = false;
    language.MathErrno = false;
    language.ThreadsafeStatics = false;
    language.Sanitize.clear();
    language.SanitizeCoverage = false;
    language.setStackProtector(LangOptions::SSPOff);
    language.setTrivialAutoVarInit(LangOptions::TrivialAutoVarInitKind::Uninitialized);
  }
  KernelLanguage(const KernelLanguage &) = delete;
  KernelLanguage &operator=(const KernelLanguage &) = delete;
  ~KernelLanguage() { language = saved; }

private:
  LangOptions &language;
  LangOptions saved;
};

CodeGenOptions kernelOptions(const CodeGenOptions &user, const llvm::Triple &triple) {
  CodeGenOptions options;
  options.OptimizationLevel = 2;
  options.setInlining(CodeGenOptions::NormalInlining);
  // A program that breaks the aliasing rules, and works at -O0, must not fail in its kernels.
  options.RelaxedAliasing = true;
  options.NullPointerIsValid = user.NullPointerIsValid;
  // Anything more than line directives makes ptxas refuse to optimise.
  options.setDebugInfo(triple.isNVPTX() ? llvm::codegenoptions::DebugDirectivesOnly
                                        : llvm::codegenoptions::DebugLineTablesOnly);
  options.DebugColumnInfo = true;
  // Files then keep the names that the source manager has for them.
  options.DebugCompilationDir = ".";
  options.MainFileName = user.MainFileName;
  options.PreferVectorWidth = user.PreferVectorWidth;
  options.UnwindTables = user.UnwindTables;
  options.UnrollLoops = true;
  return options;
}

/// A parse that ignores OpenMP still meets the directives in a module, which was read for the host.
/// Clang's generator makes its part for those only if it starts with OpenMP on.
void initialise(CodeGenerator &generator, CompilerInstance &compiler) {
  LangOptions &language = compiler.getLangOpts();
  const LangOptions given = language;
  if (language.OpenMP == 0 && compiler.getASTContext().getExternalSource()) {
    language.OpenMP = 51;
    language.OpenMPIsTargetDevice = compiler.getTarget().getTriple().isGPU();
  }
  generator.Initialize(compiler.getASTContext());
  language = given;
}

bool isConstant(const VarDecl &variable) {
  return variable.getInit() && !variable.isTemplated() && !variable.getTLSKind() &&
         (variable.getType()->isReferenceType() ||
          variable.getType().isConstant(variable.getASTContext())) &&
         !variable.getInit()->isValueDependent() &&
         (variable.hasConstantInitialization() ||
          variable.getInit()->isConstantInitializer(variable.getASTContext(),
                                                    variable.getType()->isReferenceType()));
}

void offer(CodeGenerator &generator, Decl &decl, bool isMember = false) {
  if (decl.isTemplated())
    return;
  const auto *variable = dyn_cast<VarDecl>(&decl);
  // The generator finds the functions that are defined within a class by itself.
  if (variable ? isConstant(*variable) : isa<FunctionDecl>(decl) && !isMember)
    generator.HandleTopLevelDecl(DeclGroupRef(&decl));
  else if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl, CXXRecordDecl>(decl))
    for (Decl *inner : cast<DeclContext>(decl).decls())
      offer(generator, *inner, isa<CXXRecordDecl>(decl));
}

std::string displayName(const FunctionDecl &function) {
  std::string name = function.getNameAsString();
  for (const DeclContext *scope = function.getDeclContext();
       !scope->isTranslationUnit() && !scope->isFunctionOrMethod(); scope = scope->getParent()) {
    if (const auto *record = dyn_cast<CXXRecordDecl>(scope); record && record->isLambda())
      return "lambda";
    const auto *named = dyn_cast<NamedDecl>(scope);
    if (named && named->getIdentifier() && !scope->isInlineNamespace())
      name.insert(0, named->getNameAsString() + "::");
  }
  return name;
}

/// glibc defines `putchar` and some others inline, but only when optimising.
bool isShortcutOfLibc(const FunctionDecl &function) {
  const FunctionDecl *definition = function.getDefinition();
  return definition && definition->isExternC() && definition->hasAttr<GNUInlineAttr>() &&
         !definition->hasAttr<AlwaysInlineAttr>() &&
         function.getASTContext().getSourceManager().isInSystemHeader(definition->getLocation());
}

/// A GPU's parse can meet such code only in a module, whose text was read for the host.
bool isOnlyForCpu(const FunctionDecl &function) {
  const auto *scope =
      dyn_cast<NamespaceDecl>(function.getDeclContext()->getEnclosingNamespaceContext());
  return scope && scope->getName() == abi::names::cpuPass && isWithinLibrary(function);
}

void describeSpan(const FunctionDecl &decl, llvm::Function &function) {
  const auto *span = dyn_cast<ClassTemplateSpecializationDecl>(decl.getDeclContext());
  const Container *container = span ? findContainer(*span) : nullptr;
  if (!container || container->name != "std::span")
    return;
  const TemplateArgumentList &arguments = span->getTemplateArgs();
  if (const auto unit = decl.getASTContext().getTypeSizeInCharsIfKnown(arguments[0].getAsType()))
    function.addFnAttr(abi::spanUnitAttribute, std::to_string(unit->getQuantity()));
  if (const llvm::APSInt count = arguments[1].getAsIntegral(); !count.isAllOnes())
    function.addFnAttr(abi::spanCountAttribute, std::to_string(count.getZExtValue()));
}

void mark(llvm::Function &function, const abi::Location &where, const std::string &message) {
  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  if (llvm::DISubprogram *scope = function.getSubprogram())
    builder.SetCurrentDebugLocation(
        llvm::DILocation::get(function.getContext(), where.line, where.column, scope));
  llvm::Module &module = *function.getParent();
  builder.CreateCall(
      module.getOrInsertFunction(abi::unsupportedMarker, builder.getVoidTy(), builder.getPtrTy()),
      builder.CreateGlobalString(message));
}

} // namespace

Declarations generateKernelModule(CompilerInstance &compiler, Definitions &definitions,
                                  llvm::ArrayRef<Root> roots, Unit &unit) {
  llvm::LLVMContext &context = *unit.context;
  abi::Signatures &signatures = unit.signatures;
  SourceManager &sources = compiler.getSourceManager();
  ErrorCollector collector;
  DiagnosticOptions diagnosticOptions;
  DiagnosticsEngine engine(DiagnosticIDs::create(), diagnosticOptions, &collector, false);
  engine.setSourceManager(&sources);
  engine.SetArgToStringFn(FormatASTNodeDiagnosticArgument, &compiler.getASTContext());
  collector.engine = &engine;

  const KernelLanguage language(compiler.getLangOpts());
  const CodeGenOptions options =
      kernelOptions(compiler.getCodeGenOpts(), compiler.getTarget().getTriple());
  const std::unique_ptr<CodeGenerator> generator = CreateLLVMCodeGen(
      engine, "kernels", compiler.getVirtualFileSystemPtr(), compiler.getHeaderSearchOpts(),
      compiler.getPreprocessorOpts(), options, context);
  initialise(*generator, compiler);
  definitions.listener = [&](Decl &decl) { offer(*generator, decl); };
  for (Decl *decl : std::vector(definitions.all))
    offer(*generator, *decl);
  llvm::StringSet<> served;
  for (const Root &root : roots) {
    generator->GetAddrOfGlobal(root.function, /*isForDefinition=*/false);
    if (root.name)
      *root.name = generator->GetMangledName(root.function).str();
    else
      served.insert(generator->GetMangledName(root.function));
  }
  generator->HandleTranslationUnit(compiler.getASTContext());
  definitions.listener = nullptr;
  for (const Root &root : roots) {
    llvm::Function *function =
        root.name ? generator->GetModule()->getFunction(*root.name) : nullptr;
    if (root.hasNarrowIndex)
      function->addFnAttr(abi::narrowIndexAttribute);
    if (root.isOffered)
      function->addFnAttr(abi::offeredAttribute);
    if (root.mayBeThin)
      function->addFnAttr(abi::thinSpaceAttribute);
    if (!root.qualifier.empty())
      function->addFnAttr(abi::qualifierAttribute, root.qualifier);
    if (root.isWrapped)
      function->addFnAttr(abi::wrappedAttribute);
    if (!root.refusal.empty())
      mark(*function, {}, root.refusal);
  }

  dropLibraryAssertions(*generator->GetModule(), compiler.getPreprocessor());

  ConstantFinder constants(compiler.getASTContext(), unit.constants);
  std::vector<Finding> &unplaced = collector.findings;
  for (llvm::Function &function : *generator->GetModule()) {
    const auto *decl =
        dyn_cast_or_null<FunctionDecl>(generator->GetDeclForMangledName(function.getName()));
    if (decl && isDeviceFunction(*decl) &&
        (function.isDeclaration() || served.contains(function.getName()))) {
      signatures.deviceFunctions.push_back(describeDeviceFunction(*decl));
      signatures.deviceFunctions.back().symbol = function.getName();
      signatures.deviceFunctions.back().isDefined = !function.isDeclaration();
    }
    unit.lacksBodies |= decl && hasSkippedBody(*decl);
    if (decl && isShortcutOfLibc(*decl))
      function.deleteBody();
    if (function.isDeclaration() || !decl || !decl->hasBody(decl))
      continue;
    if (llvm::DISubprogram *scope = function.getSubprogram()) {
      constexpr unsigned nameOperand = 2;
      scope->replaceOperandWith(nameOperand, llvm::MDString::get(context, displayName(*decl)));
    }
    describeSpan(*decl, function);
    const std::string file = toLocation(sources, decl->getLocation()).file;
    if (isLibraryFile(file) ||
        sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation())))
      signatures.systemFiles.insert(file);
    else
      constants.search(*decl);

    if (compiler.getTarget().getTriple().isGPU() && isOnlyForCpu(*decl))
      mark(function, {},
           "a module has supplied the CPU's version of this algorithm; include <gpuc/gpuc.hpp> "
           "before the file's imports");
    StatementFinder finder(sources, unit.plan);
    finder.TraverseStmt(decl->getBody());
    for (const Finding &finding : finder.findings)
      mark(function, toLocation(sources, finding.location), finding.message);
    const CharSourceRange body = sources.getExpansionRange(decl->getSourceRange());
    llvm::erase_if(unplaced, [&](const Finding &finding) {
      const bool isHere = finding.location.isValid() &&
                          sources.isPointWithin(sources.getExpansionLoc(finding.location),
                                                body.getBegin(), body.getEnd());
      if (isHere)
        mark(function, toLocation(sources, finding.location), finding.message);
      return isHere;
    });
  }
  for (const Finding &finding : unplaced)
    unit.errors.push_back({toLocation(sources, finding.location), finding.message, {}});
  Declarations declarations;
  for (const llvm::GlobalObject &object : generator->GetModule()->global_objects())
    if (const Decl *decl = generator->GetDeclForMangledName(object.getName()))
      declarations[&object] = decl;
  unit.module = generator->ReleaseModule();
  return declarations;
}

} // namespace gpuc::frontend
