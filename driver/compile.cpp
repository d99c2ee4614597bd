#include "driver/compile.h"

#include "codegen/host/deferral/deferral.h"
#include "codegen/host/host_watch.h"
#include "driver/offload.h"
#include "driver/remarks.h"
#include "frontend/support/diagnostics.h"

#include <clang/CodeGen/ObjectFilePCHContainerWriter.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Serialization/ObjectFilePCHContainerReader.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Support/Timer.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

/// What `-ftime-trace` and `-ftime-report` have gathered on the host.
bool writeTimings(const clang::FrontendOptions &options) {
  TimerGroup::printAll(errs());
  TimerGroup::clearAll();
  if (!timeTraceProfilerEnabled())
    return true;
  Error error = timeTraceProfilerWrite(options.TimeTracePath, options.OutputFile);
  timeTraceProfilerCleanup();
  const bool failed = static_cast<bool>(error);
  logAllUnhandledErrors(std::move(error), errs(), "gpuc: error: ");
  return !failed;
}

/// Makes the module carry line numbers.
codegen::SourceLines trackLines(clang::CompilerInvocation &invocation) {
  clang::CodeGenOptions &options = invocation.getCodeGenOpts();
  if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo)
    options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);

  std::vector<std::string> systemFolders;
  for (const auto &entry : invocation.getHeaderSearchOpts().UserEntries) {
    if (entry.Group < clang::frontend::System)
      continue;
    // The module names its files as -fdebug-prefix-map has renamed them.
    llvm::SmallString<256> folder(entry.Path);
    for (const auto &[from, to] : llvm::reverse(options.DebugPrefixMap))
      if (llvm::sys::path::replace_path_prefix(folder, from, to))
        break;
    systemFolders.emplace_back(folder);
  }
  return codegen::SourceLines(systemFolders);
}

/// This comes before the parse, since the passes may need line numbers.
void addHostPasses(clang::CompilerInstance &compiler, const OffloadOptions &options) {
  namespace deferral = codegen::deferral;
  auto &callbacks = compiler.getCodeGenOpts().PassBuilderCallbacks;
  if (options.watches)
    callbacks.emplace_back([lines = trackLines(compiler.getInvocation())](
                               llvm::PassBuilder &builder) { codegen::watchHost(builder, lines); });
  if (!options.defers)
    return;

  std::optional<deferral::Reporting> reporting;
  const auto remark = [&compiler](llvm::ArrayRef<deferral::LoopReport> loops) {
    if (compiler.hasSourceManager())
      frontend::remark(compiler.getSourceManager(), makeLoopRemarks(loops));
  };
  if (options.remarks)
    reporting = deferral::Reporting{trackLines(compiler.getInvocation()), remark};
  callbacks.emplace_back(
      [reporting](llvm::PassBuilder &builder) { deferral::registerDeferral(builder, reporting); });
}

} // namespace

void initialiseTargets() {
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
}

int compile(ArrayRef<const char *> arguments) {
  initialiseTargets();
  const OffloadOptions options = OffloadOptions::takeFrom(arguments);

  // Diagnostics are set up by the arguments, so those about the arguments have to wait.
  clang::TextDiagnosticBuffer early;
  clang::DiagnosticOptions earlyOptions;
  clang::DiagnosticsEngine earlyEngine(clang::DiagnosticIDs::create(), earlyOptions, &early, false);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  const bool understood = clang::CompilerInvocation::CreateFromArgs(
      *invocation, arguments, earlyEngine, Installation::get().executable.c_str());

  auto compiler = std::make_unique<clang::CompilerInstance>(std::move(invocation));
  compiler->getPCHContainerOperations()->registerWriter(
      std::make_unique<clang::ObjectFilePCHContainerWriter>());
  compiler->getPCHContainerOperations()->registerReader(
      std::make_unique<clang::ObjectFilePCHContainerReader>());
  compiler->createVirtualFileSystem(vfs::getRealFileSystem(), &early);
  compiler->createDiagnostics();
  early.FlushDiagnostics(compiler->getDiagnostics());
  addHostPasses(*compiler, options);

  const clang::FrontendOptions &frontend = compiler->getFrontendOpts();
  compiler->getCodeGenOpts().PassBuilderCallbacks.emplace_back(codegen::refuseStrayKernels);
  if (!frontend.TimeTracePath.empty())
    timeTraceProfilerInitialize(frontend.TimeTraceGranularity, "gpuc", frontend.TimeTraceVerbose);
  Offload offload(options, arguments, compiler->getInvocation());
  bool succeeded = understood && frontend::runHostParse(*compiler, offload);
  succeeded &= writeTimings(frontend);
  if (frontend.DisableFree)
    BuryPointer(std::move(compiler));
  return succeeded ? 0 : 1;
}

} // namespace gpuc::driver
