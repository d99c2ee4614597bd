#include "driver/device_job.h"

#include "codegen/backend.h"
#include "driver/join.h"
#include "driver/tools.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

std::string keptName(const Shared &shared, const std::string &target, const std::string &suffix) {
  return shared.tempsPrefix.empty() ? "" : shared.tempsPrefix + "." + target + "." + suffix;
}

Error makeImages(const DeviceJob &job, const std::string &arch, const Module &lowered,
                 const Shared &shared, DeviceResult &result) {
  const Vendor &vendor = *job.vendor;
  const std::unique_ptr<Module> module = CloneModule(lowered);
  Expected<std::string> code =
      codegen::compileForGpu(*module, *vendor.target, arch, shared.library, job.tools.libraries);
  if (!code)
    return code.takeError();
  if (Error error = saveModule(*module, shared, arch))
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
  Expected<std::string> printed =
      runTool(vendor.command(job.tools, arch, input->path(), output->path()));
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

Error run(const DeviceJob &job, const frontend::Source &source, const Shared &shared,
          DeviceResult &result) {
  const auto failsWith = [&](std::vector<bundler::Diagnostic> errors) {
    result.errors = std::move(errors);
    return !result.errors.empty();
  };
  const codegen::GpuTarget &target = *job.vendor->target;
  frontend::Unit unit = frontend::runDevicePass(source, target.triple);
  const bundler::Signatures &host = *shared.hostSignatures.get();
  if (failsWith(unit.errors) || failsWith(matchKernels(host, unit.signatures)))
    return Error::success();

  Expected<codegen::LoweredKernels> lowered = codegen::lowerKernels(
      *unit.module, unit.signatures, target.kind, shared.library, shared.lowering);
  if (!lowered)
    return lowered.takeError();
  if (failsWith(lowered->errors) ||
      failsWith(compareLayouts(host, unit.signatures, lowered->usedFields)) || !shared.makesImages)
    return Error::success();

  result.descriptors = std::move(lowered->descriptors);
  for (const std::string &arch : job.archs)
    if (Error error = makeImages(job, arch, *unit.module, shared, result))
      return error;
  return Error::success();
}

} // namespace

Error saveModule(const Module &module, const Shared &shared, const std::string &target) {
  if (shared.tempsPrefix.empty())
    return Error::success();
  std::string text;
  raw_string_ostream(text) << module;
  return writeFile(keptName(shared, target, "ll"), text);
}

DeviceResult runDeviceJob(const DeviceJob &job, const frontend::Source &source,
                          const Shared &shared) {
  DeviceResult result;
  if (Error error = run(job, source, shared, result))
    result.errors.push_back({{}, toString(std::move(error)), {}});
  return result;
}

} // namespace gpuc::driver
