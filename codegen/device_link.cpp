#include "codegen/device_link.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

using Constants = SmallPtrSet<const Constant *, 32>;

/// Adds all that `start` refers to, by calls or by addresses, directly or not.
void reach(const Constant *start, Constants &reached) {
  SmallVector<const Constant *> open;
  const auto add = [&](const Value *value) {
    if (const auto *constant = dyn_cast_or_null<Constant>(value);
        constant && !isa<ConstantData>(constant) && reached.insert(constant).second)
      open.push_back(constant);
  };
  for (add(start); !open.empty();) {
    const Constant *constant = open.pop_back_val();
    for_each(constant->operand_values(), add);
    if (const auto *function = dyn_cast<Function>(constant))
      for (const Instruction &instruction : instructions(*function))
        for_each(instruction.operand_values(), add);
  }
}

void reach(const Module &module, const bundler::Kernel &kernel, Constants &reached) {
  for (const std::string *name : {&kernel.item, &kernel.combine, &kernel.initial})
    reach(module.getFunction(*name), reached);
}

/// The link may give the host another definition, of which the kernel would know nothing.
void forgetWeak(GlobalValue &value) {
  if (auto *variable = dyn_cast<GlobalVariable>(&value)) {
    variable->setInitializer(nullptr);
    variable->setComdat(nullptr);
    variable->setLinkage(GlobalValue::ExternalLinkage);
  } else if (auto *function = dyn_cast<Function>(&value)) {
    function->deleteBody();
    function->setComdat(nullptr);
    function->addFnAttr(missingAttribute,
                        "a kernel that is finished by the link cannot call '" +
                            demangle(function->getName()) +
                            "', which is weak; pass the behaviour as a template parameter");
  }
}

} // namespace

BitVector findWaitingKernels(Module &module, const bundler::Signatures &signatures) {
  SmallVector<const Function *> foreign;
  for (const bundler::DeviceFunction &function : signatures.deviceFunctions)
    if (!function.isDefined)
      foreign.push_back(module.getFunction(function.symbol));
  BitVector waits(signatures.kernels.size());
  for (std::size_t k = 0; k < waits.size() && !foreign.empty(); ++k) {
    Constants reached;
    reach(module, signatures.kernels[k], reached);
    waits[k] = any_of(foreign, [&](const Function *each) { return reached.contains(each); });
  }
  return waits;
}

std::vector<bundler::Diagnostic> findWeakUses(const Module &module,
                                              const bundler::Signatures &signatures) {
  std::vector<bundler::Diagnostic> uses;
  for (const GlobalValue &value : module.global_values()) {
    for (std::size_t k = 0; value.hasWeakAnyLinkage() && k < signatures.kernels.size(); ++k) {
      Constants reached;
      reach(module, signatures.kernels[k], reached);
      if (reached.contains(&value))
        uses.push_back({signatures.kernels[k].location,
                        "this kernel keeps this file's '" + demangle(value.getName()) +
                            "', which is weak, even if the link gives the host another; make it "
                            "inline, or mark an ordinary declaration [[gpuc::device]]",
                        {}});
    }
  }
  return uses;
}

bundler::Signatures selectKernels(const bundler::Signatures &signatures, const BitVector &bits,
                                  bool wanted) {
  bundler::Signatures selected = signatures;
  selected.kernels.clear();
  for (const auto &[number, kernel] : enumerate(signatures.kernels))
    if (bits[number] == wanted)
      selected.kernels.push_back(kernel);
  return selected;
}

std::unique_ptr<Module> setAside(Module &module, bundler::Signatures &signatures) {
  Constants reached;
  StringSet<> served;
  for (const bundler::Kernel &kernel : signatures.kernels)
    reach(module, kernel, reached);
  for (const bundler::DeviceFunction &function : signatures.deviceFunctions)
    if (function.isDefined && served.insert(function.symbol).second)
      reach(module.getFunction(function.symbol), reached);
  erase_if(signatures.deviceFunctions, [&](const bundler::DeviceFunction &function) {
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

std::string toBitcode(const Module &module) {
  std::string bitcode;
  raw_string_ostream out(bitcode);
  WriteBitcodeToFile(module, out);
  return bitcode;
}

Expected<std::unique_ptr<Module>> fromBitcode(StringRef bitcode, LLVMContext &context) {
  return parseBitcodeFile(MemoryBufferRef(bitcode, "kernels"), context);
}

Error absorb(Module &module, std::unique_ptr<Module> other) {
  if (NamedMDNode *flags = other->getModuleFlagsMetadata())
    flags->eraseFromParent();
  if (NamedMDNode *compilers = other->getNamedMetadata("llvm.ident"))
    compilers->eraseFromParent();
  other->setTargetTriple(module.getTargetTriple());
  // The cause has gone to the context's handler.
  if (Linker::linkModules(module, std::move(other)))
    return createStringError("cannot link the kernels' code");
  return Error::success();
}

} // namespace gpuc::codegen
