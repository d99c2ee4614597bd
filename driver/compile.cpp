#include "driver/compile.h"

#include "bundler/writer.h"
#include "codegen/backend.h"
#include "codegen/embed.h"
#include "codegen/pipeline.h"
#include "driver/device_job.h"
#include "driver/host_passes.h"
#include "driver/remarks.h"
#include "frontend/diagnostics.h"
#include "frontend/host_pass.h"

#include <clang/Basic/Stack.h>
#include <clang/CodeGen/ObjectFilePCHContainerWriter.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Serialization/ObjectFilePCHContainerReader.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/thread.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

/// Runs the device passes beside the host's, and joins their results into the host's object.
class Offload final : public frontend::Offloader {
public:
  explicit Offload(OffloadOptions chosen) : options(std::move(chosen)) {}

  void start(const frontend::Source &source) override {
    shared.hostSignatures = hostSignatures.get_future();
    if (Error error = startJobs(source))
      errors.push_back({{}, toString(std::move(error)), {}});
  }

  std::vector<bundler::Diagnostic> finish(clang::CompilerInstance &compiler, frontend::Unit host,
                                          const frontend::HostSymbols &symbols) override {
    hostSignatures.set_value(&host.signatures);
    if (Error error = errors.empty() ? compileForCpu(host) : Error::success())
      errors.push_back({{}, toString(std::move(error)), {}});
    for (llvm::thread &job : threads)
      job.join();
    // The passes word some errors differently, so those of the first pass that has any are enough.
    for (const DeviceResult &result : results)
      if (errors.empty())
        errors = result.errors;
    if (errors.empty() && shared.remarks)
      frontend::remark(compiler.getSourceManager(),
                       makeRemarks(host.signatures, cpuDescriptors, results));
    if (errors.empty() && !symbols.descriptors.empty())
      embed(compiler, host, symbols);
    return std::move(errors);
  }

private:
  Error startJobs(const frontend::Source &source) {
    const clang::CompilerInvocation &invocation = *source.invocation;
    const Triple triple(invocation.getTargetOpts().Triple);
    if (triple.getArch() != Triple::x86_64 || !triple.isOSLinux() || triple.isX32())
      return createStringError("kernels need an x86-64 Linux host, and the target is " +
                               triple.str());
    if (Error error = codegen::DeviceLibrary::open(Installation::get().libraryFolder)
                          .moveInto(shared.library))
      return error;
    if (Error error = planDevices(options).moveInto(plan))
      return error;
    for (const std::string &note : plan.notes)
      errs() << "gpuc: note: " << note << "\n";

    shared.tempsPrefix = options.tempsPrefix;
    shared.remarks = options.remarks;
    shared.lowering.safety = {options.checksBounds, options.watches};
    shared.lowering.keepsLines =
        invocation.getCodeGenOpts().getDebugInfo() > codegenoptions::LocTrackingOnly;
    shared.makesImages =
        invocation.getFrontendOpts().ProgramAction != clang::frontend::ParseSyntaxOnly;
    results.resize(plan.jobs.size());
    for (std::size_t k = 0; k < plan.jobs.size(); ++k) {
      threads.emplace_back(std::optional<unsigned>(clang::DesiredStackSize), [this, k, source] {
        clang::noteBottomOfStack();
        results[k] = runDeviceJob(plan.jobs[k], source, shared);
      });
    }
    return Error::success();
  }

  Error compileForCpu(frontend::Unit &host) {
    errors = host.errors;
    Expected<codegen::LoweredKernels> lowered = codegen::lowerKernels(
        *host.module, host.signatures, codegen::TargetKind::Cpu, shared.library, shared.lowering);
    if (!lowered)
      return lowered.takeError();
    append_range(errors, lowered->errors);
    cpuDescriptors = std::move(lowered->descriptors);
    if (!errors.empty() || !shared.makesImages)
      return Error::success();
    if (Error error = codegen::optimiseForCpu(*host.module))
      return error;
    return saveModule(*host.module, shared, "cpu");
  }

  void embed(clang::CompilerInstance &compiler, frontend::Unit &host,
             const frontend::HostSymbols &symbols) {
    bundler::Manifest manifest;
    manifest.source = compiler.getCodeGenOpts().MainFileName;
    for (const bundler::Kernel &kernel : host.signatures.kernels)
      manifest.kernels.push_back(kernel.location.fileAndLine());
    manifest.passes.push_back(std::move(cpuDescriptors));
    manifest.images.push_back({bundler::ImageKind::Cpu, compiler.getTargetOpts().CPU, 0, 0, {}});
    for (DeviceResult &result : results) {
      const auto pass = static_cast<std::uint32_t>(manifest.passes.size());
      manifest.passes.push_back(std::move(result.descriptors));
      for (const DeviceResult::Image &image : result.images)
        manifest.images.push_back({image.kind, image.arch, pass, 0, image.bytes});
    }
    embedding.emplace(*host.module, bundler::writeBundle(manifest, compiler.getTargetOpts().Triple),
                      symbols.descriptors, symbols.countFunctions);
    compiler.getCodeGenOpts().PassBuilderCallbacks.emplace_back(
        [this](PassBuilder &builder) { embedding->registerWith(builder); });
    // The option would also skip the passes that embed the kernels.
    if (compiler.getCodeGenOpts().DisableLLVMPasses)
      errors.push_back(
          {{}, "a file with kernels cannot be compiled with -disable-llvm-passes", {}});
  }

  OffloadOptions options;
  DevicePlan plan;
  Shared shared;
  std::promise<const bundler::Signatures *> hostSignatures;
  std::vector<llvm::thread> threads;
  std::vector<DeviceResult> results;
  std::vector<bundler::Descriptor> cpuDescriptors;
  std::vector<bundler::Diagnostic> errors;
  std::optional<codegen::Embedding> embedding;
};

} // namespace

int compile(ArrayRef<const char *> arguments) {
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  const OffloadOptions options = OffloadOptions::takeFrom(arguments);
  Offload offload(options);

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

  const bool succeeded = understood && frontend::runHostPass(*compiler, offload);
  if (compiler->getFrontendOpts().DisableFree)
    BuryPointer(std::move(compiler));
  return succeeded ? 0 : 1;
}

} // namespace gpuc::driver
