#include "codegen/link/device_link.h"

#include "codegen/ir/references.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// The link may give the host another definition, of which the kernel would know nothing.
void forgetWeak(GlobalValue &value) {
  if (auto *variable = dyn_cast<GlobalVariable>(&value)) {
    variable->setInitializer(nullptr);
    variable->setComdat(nullptr);
    variable->setLinkage(GlobalValue::ExternalLinkage);
  } else if (auto *function = dyn_cast<Function>(&value)) {
    function->deleteBody();
    function->setComdat(nullptr);
    function->addFnAttr(abi::missingAttribute,
                        "a kernel that is finished by the link cannot call '" +
                            demangle(function->getName()) +
                            "', which is weak; pass the behaviour as a template parameter");
  }
}

} // namespace

BitVector findWaitingKernels(Module &module, const abi::Signatures &signatures) {
  SmallVector<const Function *> foreign;
  for (const abi::DeviceFunction &function : signatures.deviceFunctions)
    if (!function.isDefined)
      foreign.push_back(module.getFunction(function.symbol));
  BitVector waits(signatures.kernels.size());
  for (std::size_t k = 0; k < waits.size() && !foreign.empty(); ++k) {
    Reached reached;
    reach(module, signatures.kernels[k], reached);
    waits[k] = any_of(foreign, [&](const Function *each) { return reached.contains(each); });
  }
  return waits;
}

abi::Signatures selectKernels(abi::Signatures signatures, const BitVector &bits, bool wanted) {
  std::vector<abi::Kernel> all = std::exchange(signatures.kernels, {});
  for (const auto &[number, kernel] : enumerate(all))
    if (bits[number] == wanted)
      signatures.kernels.push_back(std::move(kernel));
  return signatures;
}

std::unique_ptr<Module> setAside(Module &module, abi::Signatures &signatures) {
  Reached reached;
  StringSet<> served;
  for (const abi::Kernel &kernel : signatures.kernels)
    reach(module, kernel, reached);
  for (const abi::DeviceFunction &function : signatures.deviceFunctions)
    if (function.isDefined && served.insert(function.symbol).second)
      reach(module.getFunction(function.symbol), reached);
  erase_if(signatures.deviceFunctions, [&](const abi::DeviceFunction &function) {
    return !reached.contains(module.getFunction(function.symbol));
  });

  ValueToValueMapTy copies;
  std::unique_ptr<Module> part = CloneModule(
      module, copies, [&](const GlobalValue *value) { return reached.contains(value); });
  part->setModuleInlineAsm("");
  for (GlobalValue &value : module.global_values()) {
    auto *copy = cast<GlobalValue>(copies[&value]);
    // Whether another file's kernel can call a function must not depend on what else it calls.
    if (!reached.contains(&value))
      copy->eraseFromParent();
    else if (copy->isStrongDefinitionForLinker() && !served.contains(copy->getName()))
      copy->setLinkage(GlobalValue::InternalLinkage);
    else if (copy->hasWeakAnyLinkage())
      forgetWeak(*copy);
  }
  return part;
}

} // namespace gpuc::codegen
