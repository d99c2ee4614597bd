#include "driver/compile.h"

#include "codegen/host/host_passes.h"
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

void addHostPasses(clang::CompilerInstance &compiler, const OffloadOptions &options) {
  clang::CodeGenOptions &generation = compiler.getCodeGenOpts();
  generation.PassBuilderCallbacks.emplace_back(codegen::refuseStrayKernels);
  // Such code may run where nothing has been relocated.
  if (compiler.getLangOpts().Freestanding)
    return;
  const codegen::boundary::Options boundaries{.letsDataStay = options.defers,
                                              .mayBeInlined = generation.PrepareForLTO ||
                                                              generation.PrepareForThinLTO};
  generation.PassBuilderCallbacks.emplace_back(
      [boundaries, isOptimised = generation.OptimizationLevel != 0](PassBuilder &builder) {
        codegen::registerMovement(builder, boundaries, isOptimised);
      });
}

bool attempt(ArrayRef<const char *> arguments, const OffloadOptions &options,
             frontend::OpenMpRequest *openMp) {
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
  if (!frontend.TimeTracePath.empty())
    timeTraceProfilerInitialize(frontend.TimeTraceGranularity, "gpuc", frontend.TimeTraceVerbose);
  Offload offload(options, arguments, compiler->getInvocation());
  offload.serveTools(*compiler);
  bool succeeded = understood && frontend::runHostParse(*compiler, offload, openMp);
  succeeded &= writeTimings(frontend);
  if (frontend.DisableFree)
    BuryPointer(std::move(compiler));
  return succeeded;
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
  frontend::OpenMpRequest openMp{Installation::get().includeFolder + "/gpuc/openmp/loop.hpp"};
  for (;;) {
    const bool succeeded = attempt(arguments, options, options.offloadsOpenMp ? &openMp : nullptr);
    if (!std::exchange(openMp.needsRetry, false))
      return succeeded ? 0 : 1;
  }
}

} // namespace gpuc::driver
