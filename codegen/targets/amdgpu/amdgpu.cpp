#include "abi/amd_families.h"
#include "abi/kernel_abi.h"
#include "abi/sequence.h"
#include "codegen/ir/linking.h"
#include "codegen/targets/targets.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/TargetParser/TargetParser.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Version 6 adds only generic targets, and the first releases of HIP 6 do not load it.
unsigned codeObjectVersion(StringRef arch) { return abi::findAmdFamily(arch) ? 600 : 500; }

/// Buffers lie in the card's own, coarse-grained memory.
constexpr std::array atomicFacts{"amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory"};

/// Only exact names count, since that is what HIP's loader compares.
bool knowsArch(StringRef arch) {
  const AMDGPU::GPUKind kind = AMDGPU::parseArchAMDGCN(arch);
  return kind != AMDGPU::GK_NONE && AMDGPU::getArchNameAMDGCN(kind) == arch &&
         (!arch.contains("generic") || abi::findAmdFamily(arch)) &&
         AMDGPU::getIsaVersion(arch).Major >= 9;
}

bool hasWave64(StringRef arch) { return AMDGPU::getIsaVersion(arch).Major < 10; }

std::string features(StringRef arch) {
  return hasWave64(arch) ? "+wavefrontsize64" : "+wavefrontsize32";
}

void makeKernel(Function &entry, unsigned threads) {
  entry.setCallingConv(CallingConv::AMDGPU_KERNEL);
  entry.setConvergent();
  entry.setVisibility(GlobalValue::ProtectedVisibility);
  entry.addFnAttr("amdgpu-flat-work-group-size",
                  utostr(std::max(threads, 1U)) + "," +
                      utostr(threads != 0 ? threads : abi::blockThreads));
  entry.addFnAttr("uniform-work-group-size", "true");
}

void tuneSequence(Function &entry) {
  entry.addFnAttr("amdgpu-flat-work-group-size",
                  utostr(abi::skipItems) + "," + utostr(abi::mostSequenceThreads));
}

Error linkVendor(Module &module, const Processor &processor) {
  const auto &[arch, folder] = processor;
  // The optimiser has noted what the kernels do not use, and that was before they called anything.
  for (Function &function : module)
    for (const Attribute attribute : function.getAttributes().getFnAttrs())
      if (attribute.isStringAttribute() && attribute.getKindAsString().starts_with("amdgpu-no-"))
        function.removeFnAttr(attribute.getKindAsString());
  if (Error error = linkBitcode(module, folder + "/ocml.bc"))
    return error;

  // Each of the `oclc` libraries is one of these constants, and a ROCm release has no file for the
  // processors that came after it.
  const AMDGPU::IsaVersion version = AMDGPU::getIsaVersion(arch);
  const std::array<std::pair<StringRef, unsigned>, 7> settings{{
      {"__oclc_ABI_version", codeObjectVersion(arch)},
      {"__oclc_ISA_version", version.Major * 1000 + version.Minor * 100 + version.Stepping},
      {"__oclc_wavefrontsize64", hasWave64(arch)},
      {"__oclc_correctly_rounded_sqrt32", 1},
      {"__oclc_daz_opt", 0},
      {"__oclc_finite_only_opt", 0},
      {"__oclc_unsafe_math_opt", 0},
  }};
  for (const auto &[name, value] : settings) {
    if (GlobalVariable *setting = module.getNamedGlobal(name)) {
      setting->setInitializer(ConstantInt::get(setting->getValueType(), value));
      setting->setConstant(true);
      setting->setLinkage(GlobalValue::InternalLinkage);
    }
  }
  return Error::success();
}

void finish(Module &module, StringRef arch) {
  module.setModuleFlag(Module::Error, "amdhsa_code_object_version", codeObjectVersion(arch));
}

} // namespace

constexpr Target amdgpuTarget{.name = "AMDGPU",
                              .title = "an AMD GPU",
                              .mostFrameBytes = 131056,
                              .triple = "amdgcn-amd-amdhsa",
                              .librarySuffix = "amdgpu",
                              .address = {1},
                              .block = {4, Attribute::ByRef},
                              .disputedTypes = {"a `double`", "none"},
                              .isGpu = true,
                              .deviceScope = "agent",
                              .atomicFacts = atomicFacts,
                              .flushingFact = "amdgpu.ignore.denormal.mode",
                              .knowsArch = knowsArch,
                              .features = features,
                              .makeKernel = makeKernel,
                              .tuneSequence = tuneSequence,
                              .linkVendor = linkVendor,
                              .finish = finish};

} // namespace gpuc::codegen
