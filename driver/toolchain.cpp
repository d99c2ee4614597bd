#include "driver/toolchain.h"

#include "driver/tools.h"
#include "runtime/devices/vendors.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/VersionTuple.h>

namespace gpuc::driver {
namespace {

using namespace llvm;

std::string environment(const char *name) { return sys::Process::GetEnv(name).value_or(""); }

/// The folder above the `bin` that holds a program.
std::string prefixOf(StringRef program) {
  SmallString<128> real;
  if (sys::fs::real_path(program, real))
    return "";
  return sys::path::parent_path(sys::path::parent_path(real)).str();
}

std::string prefixOnPath(StringRef name) {
  const ErrorOr<std::string> program = sys::findProgramByName(name);
  return program ? prefixOf(*program) : "";
}

/// The first of `prefix/suffix` that exists; empty if none does.
std::string firstExisting(const std::string &prefix, ArrayRef<StringRef> suffixes) {
  for (const StringRef suffix : suffixes)
    if (!prefix.empty() && sys::fs::exists(prefix + suffix))
      return prefix + suffix.str();
  return "";
}

/// Returns why a ptxas will not do, or nothing if it will or does not say what it is.
std::string whyUnfit(const std::string &ptxas, ArrayRef<std::string> archs) {
  const std::string printed = expectedToOptional(runTool({ptxas, "--version"})).value_or("");
  VersionTuple release;
  if (release.tryParse(StringRef(printed).split("release ").second.split(',').first))
    return "";
  const std::string start = ptxas + " is of CUDA " + release.getAsString();
  if (release < VersionTuple(12, 8))
    return start + ", and gpuc needs 12.8 or later";
  if (release.getMajor() >= 13 && is_contained(archs, "sm_70"))
    return start + ", which has dropped sm_70, the V100's; that needs CUDA 12.8 or 12.9";
  return "";
}

Expected<VendorTools> findCuda(const OffloadOptions &options) {
  std::string unfit;
  std::vector<std::string> prefixes{options.cudaPath};
  if (options.cudaPath.empty())
    prefixes = {environment("CUDA_PATH"), environment("CUDA_HOME"),
                Installation::get().libraryFolder + "/cuda", prefixOnPath("ptxas"),
                "/usr/local/cuda"};
  for (const std::string &prefix : prefixes) {
    const VendorTools tools{
        firstExisting(prefix, {"/bin/ptxas"}),
        firstExisting(prefix, {"/nvvm/libdevice/libdevice.10.bc",
                               "/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc"})};
    if (tools.tool.empty() || tools.libraries.empty())
      continue;
    const std::string why =
        whyUnfit(tools.tool, options.archs.value_or(std::vector<std::string>()));
    if (why.empty())
      return tools;
    unfit = unfit.empty() ? why : unfit;
  }
  if (!unfit.empty())
    return createStringError(unfit + "; name another toolkit with --cuda-path= or CUDA_PATH");
  return createStringError(
      "found no ptxas and libdevice" + (options.cudaPath.empty() ? "" : " in " + options.cudaPath) +
      "; install the CUDA toolkit, or conda-forge's cuda-nvcc-tools and cuda-nvvm-tools, and name "
      "its folder with --cuda-path= or CUDA_PATH");
}

Expected<VendorTools> findRocm(const OffloadOptions &options) {
  const std::string named =
      options.rocmDeviceLibraries.empty() ? options.rocmPath : options.rocmDeviceLibraries;
  std::vector<std::string> prefixes{named};
  if (named.empty())
    prefixes = {environment("ROCM_PATH"), Installation::get().libraryFolder + "/rocm",
                prefixOnPath("hipconfig"), "/opt/rocm"};
  const std::string linker = GPUC_LLVM_BIN_DIR "/ld.lld";
  if (!sys::fs::can_execute(linker))
    return createStringError("found no " + linker + "; install lld 22");
  for (const std::string &prefix : prefixes)
    if (const std::string ocml = firstExisting(
            prefix, {"/ocml.bc", "/amdgcn/bitcode/ocml.bc", "/lib/amdgcn/bitcode/ocml.bc"});
        !ocml.empty())
      return VendorTools{linker, sys::path::parent_path(ocml).str()};
  return createStringError("found no ROCm device libraries" +
                           (named.empty() ? "" : " in " + named) +
                           "; install ROCm, or conda-forge's rocm-device-libs, and name its folder "
                           "with --rocm-path= or ROCM_PATH");
}

std::vector<std::string> ptxasCommand(const VendorTools &tools, const std::string &arch,
                                      const std::string &input, const std::string &output,
                                      bool keepsLines) {
  // The image records the number of threads, which therefore must not depend on the machine.
  std::vector<std::string> command{
      tools.tool, "-O3", "-v", "--split-compile=4", "--gpu-name", arch, input, "-o", output};
  // It also puts a copy of the PTX into the image.
  if (keepsLines)
    command.emplace_back("-lineinfo");
  return command;
}

std::vector<std::string> lldCommand(const VendorTools &tools, const std::string &,
                                    const std::string &input, const std::string &output, bool) {
  return {tools.tool, "-shared", "--no-undefined", input, "-o", output};
}

Registers registersInLog(StringRef, StringRef printed) {
  Registers registers;
  for (const StringRef entry : drop_begin(split(printed, "entry function '")))
    if (unsigned count = 0; !entry.split("Used ").second.split(' ').first.getAsInteger(10, count))
      registers[entry.split('\'').first.str()] = count;
  return registers;
}

/// The vector registers, for which the back end defines symbols.
Registers registersInObject(StringRef input, StringRef) {
  Registers registers;
  const auto file = expectedToOptional(object::ObjectFile::createObjectFile({input, ""}));
  if (!file)
    return registers;
  for (const object::SymbolRef &symbol : (*file)->symbols())
    if (StringRef name = expectedToOptional(symbol.getName()).value_or("");
        name.consume_back(".num_vgpr"))
      registers[name.str()] = expectedToOptional(symbol.getValue()).value_or(0);
  return registers;
}

constexpr std::array<Vendor, 2> vendors{{
    {"NVIDIA", &codegen::nvptxTarget, "sm_75,sm_80,sm_90", bundler::ImageKind::Cubin, "ptx",
     "cubin", true, findCuda, ptxasCommand, registersInLog},
    {"AMD", &codegen::amdgpuTarget, "gfx90a,gfx9-4-generic,gfx11-generic,gfx12-generic",
     bundler::ImageKind::AmdCodeObject, "o", "hsaco", false, findRocm, lldCommand,
     registersInObject},
}};

std::vector<std::string> nativeArchs() {
  std::vector<std::string> archs;
  for (const runtime::Vendor &vendor : runtime::vendors)
    for (int ordinal = 0; const auto driver = vendor.probe(ordinal).driver; ++ordinal)
      archs.push_back(driver->properties().arch);
  return archs;
}

} // namespace

const Installation &Installation::get() {
  static const Installation installation = [] {
    const std::string executable =
        sys::fs::getMainExecutable("gpuc", reinterpret_cast<void *>(&allVendors));
    const std::string prefix = prefixOf(executable);
    return Installation{executable, prefix + "/include", prefix + "/lib/gpuc"};
  }();
  return installation;
}

ArrayRef<Vendor> allVendors() { return vendors; }

Expected<std::vector<std::string>> resolveArchs(ArrayRef<std::string> names) {
  std::vector<std::string> archs;
  for (const std::string &name : names) {
    if (name == "none") {
      archs.clear();
      continue;
    }
    const std::vector<std::string> found = name == "native" ? nativeArchs() : std::vector{name};
    if (found.empty())
      return createStringError("--offload-arch=native found no GPU on this machine; name one, such "
                               "as sm_90 or gfx942, or use 'none'");
    for (const std::string &arch : found) {
      if (none_of(vendors, [&](const Vendor &vendor) { return vendor.target->knowsArch(arch); }))
        return createStringError(
            "unknown GPU '" + arch +
            "' in --offload-arch; use names such as sm_90, gfx942 or gfx11-generic, without "
            "suffixes, or 'native' or 'none'");
      if (!is_contained(archs, arch))
        archs.push_back(arch);
    }
  }
  return archs;
}

Expected<DevicePlan> planDevices(const OffloadOptions &options) {
  DevicePlan plan;
  for (const Vendor &vendor : vendors) {
    DeviceJob job{&vendor, {}, {}};
    if (options.archs)
      copy_if(*options.archs, std::back_inserter(job.archs), vendor.target->knowsArch);
    else
      for (const StringRef arch : split(vendor.defaultArchs, ','))
        job.archs.push_back(arch.str());
    if (job.archs.empty())
      continue;
    if (Error missing = vendor.findTools(options).moveInto(job.tools)) {
      const std::string why = toString(std::move(missing));
      if (options.archs)
        return createStringError("cannot compile for " + join(job.archs, ", ") + ": " + why);
      plan.notes.push_back("no images for " + std::string(vendor.name) + " GPUs: " + why +
                           "; or silence this with --offload-arch=");
    } else {
      plan.jobs.push_back(std::move(job));
    }
  }
  return plan;
}

} // namespace gpuc::driver
