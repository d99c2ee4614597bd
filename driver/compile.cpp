#include "driver/compile.h"

#include "driver/host_passes.h"
#include "driver/offload.h"

#include <clang/CodeGen/ObjectFilePCHContainerWriter.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Serialization/ObjectFilePCHContainerReader.h>
#include <llvm/Support/BuryPointer.h>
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
