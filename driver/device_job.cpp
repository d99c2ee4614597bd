#include "driver/device_job.h"

#include "bundler/archive.h"
#include "bundler/writer.h"
#include "codegen/ir/linking.h"
#include "driver/join.h"
#include "driver/tools.h"

#include <clang/Basic/Stack.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/TimeProfiler.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

std::string keptName(const Shared &shared, const std::string &target, const std::string &suffix) {
  return shared.tempsPrefix.empty() ? "" : shared.tempsPrefix + "." + target + "." + suffix;
}

/// Under `-save-temps`, writes `<prefix>.<target>.ll`.
Error saveModule(const Module &module, const Shared &shared, const std::string &target) {
  if (shared.tempsPrefix.empty())
    return Error::success();
  std::string text;
  raw_string_ostream(text) << module;
  return writeFile(keptName(shared, target, "ll"), text);
}

/// Under `-save-temps`, writes the two files that gpuc-opt reads.
Error saveInput(const Module &module, const abi::Signatures &signatures, const Shared &shared,
                const codegen::Target &target) {
  if (shared.tempsPrefix.empty())
    return Error::success();
  const std::string name = std::string("input-") + target.librarySuffix;
  abi::Signatures copy = signatures;
  bundler::Encoder encoder;
  encoder(copy);
  return joinErrors(saveModule(module, shared, name),
                    writeFile(keptName(shared, name, "signatures"), encoder.bytes));
}

Error makeImages(const DeviceJob &job, const std::string &arch, Module &module,
                 const Shared &shared, DeviceResult &result) {
  const TimeTraceScope timed("Make images", arch);
  const Vendor &vendor = *job.vendor;
  Expected<std::string> code =
      codegen::compileKernels(module, *vendor.target, {arch, job.tools.libraries}, shared.library);
  if (!code)
    return code.takeError();
  if (Error error = saveModule(module, shared, arch))
    return error;

  const auto workFile = [&](const char *suffix) {
    return WorkFile::create(suffix, keptName(shared, arch, suffix));
  };
  Expected<WorkFile> input = workFile(vendor.inputSuffix);
  if (!input)
    return input.takeError();
  Expected<WorkFile> output = workFile(vendor.outputSuffix);
  if (!output)
    return output.takeError();
  if (Error error = writeFile(input->path(), *code))
    return error;
  Expected<std::string> printed = runTool(
      vendor.command(job.tools, arch, input->path(), output->path(), shared.lowering.keepsLines));
  if (!printed)
    return printed.takeError();
  Expected<std::string> image = output->read();
  if (!image)
    return image.takeError();

  result.images.push_back({vendor.image, arch, std::move(*image)});
  if (shared.remarks)
    result.images.back().registers = vendor.countRegisters(*code, *printed);
  if (vendor.keepsPtx)
    result.images.push_back({bundler::ImageKind::Ptx, arch, *code + '\0'});
  return Error::success();
}

/// Offered kernels hold any code at all, and their program must be built even if gpuc has a bug.
Error runStep(bool isForOffers, function_ref<Error()> step) {
  if (!isForOffers)
    return step();
  CrashRecoveryContext::Enable();
  std::optional<Error> result;
  CrashRecoveryContext().RunSafely([&] { result = step(); });
  return result
             ? std::move(*result)
             : createStringError(
                   "internal error: gpuc has crashed on this file's kernels; please report that");
}

/// Each processor but the last gets a thread, and for that a context of its own.
void makeAllImages(Module &module, const DeviceJob &job, const Shared &shared, bool areOffered,
                   DeviceResult &result) {
  std::vector<DeviceResult> parts(job.archs.size());
  const auto make = [&](std::size_t k, Module &own) {
    parts[k].note(
        runStep(areOffered, [&] { return makeImages(job, job.archs[k], own, shared, parts[k]); }));
  };
  const std::string bitcode = parts.size() > 1 ? codegen::toBitcode(module) : "";
  std::vector<llvm::thread> threads;
  threads.reserve(parts.size());
  for (std::size_t k = 0; k + 1 < parts.size(); ++k)
    threads.push_back(startJob([&, k] {
      LLVMContext context;
      make(k, *cantFail(codegen::fromBitcode(bitcode, context)));
    }));
  make(parts.size() - 1, module);
  for (llvm::thread &thread : threads)
    thread.join();
  result.errors = firstErrors(parts);
  for (DeviceResult &part : parts)
    std::ranges::move(part.images, std::back_inserter(result.images));
}

Error compileForCpu(Module &module, const Shared &shared) {
  if (Error error =
          codegen::compileKernels(module, codegen::cpuTarget, {}, shared.library).takeError())
    return error;
  return saveModule(module, shared, "cpu");
}

} // namespace

void DeviceResult::note(Error error) {
  if (error)
    errors.push_back({{}, toString(std::move(error)), {}});
}

DeviceResult checkKernels(Module &module, const abi::Signatures &own, const DeviceJob *job,
                          const Shared &shared) {
  DeviceResult result;
  if (own.kernels.empty())
    return result;
  const codegen::Target &target = job ? *job->vendor->target : codegen::cpuTarget;
  result.note(saveInput(module, own, shared, target));
  codegen::LoweredKernels lowered;
  const bool areOffered = all_of(
      own.kernels, [&](const abi::Kernel &each) { return codegen::isOffered(module, each); });
  result.note(runStep(areOffered, [&] {
    return codegen::lowerKernels(module, own, target, shared.library, shared.lowering)
        .moveInto(lowered);
  }));
  append_range(result.errors, lowered.errors);
  result.descriptors = std::move(lowered.descriptors);
  result.usedFields = std::move(lowered.usedFields);
  result.refusals = std::move(lowered.refusals);
  return result;
}

void checkLayouts(const abi::Signatures &own, const abi::Signatures &host, DeviceResult &result) {
  if (!result.errors.empty() || own.kernels.empty())
    return;
  for (const auto &[kernel, difference] : compareLayouts(host, own, result.usedFields))
    if (result.descriptors[kernel].isOffered || result.refusals.contains(kernel))
      result.refusals.try_emplace(kernel, difference);
    else
      result.errors.push_back(difference);
}

void compileKernels(Module &module, const abi::Signatures &own, const DeviceJob *job,
                    const Shared &shared, DeviceResult &result) {
  if (!result.errors.empty() || result.descriptors.empty() || !shared.makesImages ||
      (job && result.refusals.size() == own.kernels.size()))
    return;
  const bool areOffered = all_of(seq(own.kernels.size()), [&](std::size_t kernel) {
    return result.descriptors[kernel].isOffered || result.refusals.contains(kernel);
  });
  shared.paths.apply(module);
  if (job)
    makeAllImages(module, *job, shared, areOffered, result);
  else
    result.note(compileForCpu(module, shared));
  // The back ends and the vendors' tools know a kernel only by its entry's name.
  for (abi::Diagnostic &error : result.errors) {
    std::size_t kernel = 0;
    StringRef(error.message).split(abi::entryPrefix).second.consumeInteger(10, kernel);
    error.location = own.kernels[kernel < own.kernels.size() ? kernel : 0].location;
  }

  if (!job || result.errors.empty() || !areOffered)
    return;
  for (const std::size_t kernel : seq(own.kernels.size()))
    result.refusals.try_emplace(kernel, result.errors.front());
  result.errors.clear();
  result.images.clear();
}

llvm::thread startJob(std::function<void()> work) {
  return llvm::thread(std::optional<unsigned>(clang::DesiredStackSize),
                      [run = std::move(work), isTimed = timeTraceProfilerEnabled()] {
                        clang::noteBottomOfStack();
                        constexpr unsigned microseconds = 500;
                        if (isTimed)
                          timeTraceProfilerInitialize(microseconds, "gpuc");
                        run();
                        if (isTimed)
                          timeTraceProfilerFinishThread();
                      });
}

std::vector<abi::Diagnostic> firstErrors(ArrayRef<DeviceResult> results) {
  for (const DeviceResult &result : results)
    if (!result.errors.empty())
      return result.errors;
  return {};
}

abi::Refusals allRefusals(ArrayRef<DeviceResult> results) {
  abi::Refusals all;
  for (const DeviceResult &result : results)
    all.insert(result.refusals.begin(), result.refusals.end());
  return all;
}

std::string makeBundle(const Origin &origin, const abi::Signatures &host,
                       ArrayRef<DeviceResult> results, const PathMap &paths) {
  bundler::Manifest manifest;
  manifest.source = origin.source;
  for (const abi::Kernel &kernel : host.kernels)
    manifest.kernels.push_back(kernel.location.fileAndLine());
  manifest.images.push_back({bundler::ImageKind::Cpu, origin.processor, 0, 0, {}});
  for (const DeviceResult &result : results) {
    const auto target = static_cast<std::uint32_t>(manifest.targets.size());
    manifest.targets.push_back(result.descriptors);
    for (const auto &[kernel, why] : allRefusals(results)) {
      abi::Descriptor &own = manifest.targets.back()[kernel] = abi::Descriptor();
      own.isForGpu = target != 0;
      own.isOffered = true;
      own.qualifier = result.descriptors[kernel].qualifier;
      own.isWrapped = result.descriptors[kernel].isWrapped;
      own.refusal = why.message;
      own.isRacy = why.cause == abi::Diagnostic::Cause::Race;
    }
    for (const DeviceResult::Image &image : result.images)
      manifest.images.push_back({image.kind, image.arch, target, 0, image.bytes});
  }
  paths.apply(manifest);
  return bundler::writeBundle(std::move(manifest), origin.triple);
}

} // namespace gpuc::driver
