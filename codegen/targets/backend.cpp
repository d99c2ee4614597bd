#include "codegen/targets/backend.h"

#include "codegen/ir/large_functions.h"
#include "codegen/targets/math.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>

namespace gpuc::codegen {

using namespace llvm;

ErrorTrap::ErrorTrap(LLVMContext &watched) : context(watched) {
  context.setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo *diagnostic, void *errors) {
        if (diagnostic->getSeverity() != DS_Error)
          return;
        raw_string_ostream out(*static_cast<std::string *>(errors));
        DiagnosticPrinterRawOStream printer(out << "\n  ");
        diagnostic->print(printer);
      },
      &text);
}

Expected<std::unique_ptr<TargetMachine>> createMachine(const Module &module, const Target &target,
                                                       StringRef arch) {
  std::string problem;
  const llvm::Target *backEnd = TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (!backEnd)
    return createStringError(problem + "; gpuc needs an LLVM with this target");
  // The options' default fuses only what the source allows, so both variants round alike.
  TargetOptions options;
  options.UseInitArray = true;
  return std::unique_ptr<TargetMachine>(backEnd->createTargetMachine(
      module.getTargetTriple(), arch, target.isGpu ? target.features(arch) : "", options,
      Reloc::PIC_, std::nullopt, target.optimisation));
}

void setProcessor(Module &module, const TargetMachine &machine) {
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    const StringRef own = function.getFnAttribute("target-features").getValueAsString();
    const StringRef common = machine.getTargetFeatureString();
    if (!own.ends_with(common))
      function.addFnAttr("target-features",
                         own.empty() ? common.str() : (own + "," + common).str());
  }
}

void lowerGpuAtomics(Module &module, const Target &target) {
  const SyncScope::ID device = module.getContext().getOrInsertSyncScopeID(target.deviceScope);
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (getAtomicSyncScopeID(&instruction) != SyncScope::System || !instruction.isAtomic())
        continue;
      setAtomicSyncScopeID(&instruction, device);
      auto *update = dyn_cast<AtomicRMWInst>(&instruction);
      if (!update)
        continue;
      for (const char *fact : target.atomicFacts)
        update->setMetadata(fact, MDNode::get(module.getContext(), {}));
      const AtomicOrdering ordering = update->getOrdering();
      update->setOrdering(AtomicOrdering::Monotonic);
      IRBuilder<> builder(update);
      if (isReleaseOrStronger(ordering))
        builder.CreateFence(ordering, device);
      builder.SetInsertPoint(update->getNextNode());
      if (isAcquireOrStronger(ordering))
        builder.CreateFence(AtomicOrdering::Acquire, device);
    }
  }
}

void optimiseForGpu(Module &module, Optimiser &optimiser) { optimiser.run(module, "default<O3>"); }

void inferAlignments(Module &module, Optimiser &optimiser) {
  optimiser.run(module, "function(infer-address-spaces,infer-alignment)");
}

Error linkGpuMath(Module &module, const Target &target, const Processor &processor,
                  const DeviceLibrary &library, const TargetMachine &machine,
                  Optimiser &optimiser) {
  Expected<bool> usesMath = linkMath(module, library, target);
  if (!usesMath || !*usesMath)
    return usesMath.takeError();
  if (Error error = target.linkVendor(module, processor))
    return error;
  keepOnlyEntries(module);
  setProcessor(module, machine);

  // Kernels that call nothing gain nothing from being optimised again.
  const auto callsFunction = [](const Instruction &instruction) {
    return isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction);
  };
  SmallVector<Function *> finished;
  for (Function &function : module)
    if (!function.isDeclaration() && !function.hasLocalLinkage() &&
        none_of(instructions(function), callsFunction))
      finished.push_back(&function);
  // The inliner also works on spared functions, and there nothing joins the cut blocks again.
  SmallVector<Function *> large = cutLongBlocks(module);
  erase_if(large, std::mem_fn(&Function::hasLocalLinkage));
  append_range(finished, large);
  optimiser.runWithout(module, "default<O3>", finished);
  optimiser.run(large, "sroa,early-cse,simplifycfg");
  return Error::success();
}

Error finishForVendor(Module &module, const Target &target, const Processor &processor) {
  target.finish(module, processor.arch);
  cutLongBlocks(module);
  for (const Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty())
      return createStringError("'" + processor.vendorLibraries + "' does not define '" +
                               function.getName() + "'; run 'gpuc --doctor'");
  return Error::success();
}

Expected<std::string> emit(Module &module, const Target &target, TargetMachine &machine,
                           const ErrorTrap &errors) {
  const StringRef arch = target.isGpu ? machine.getTargetCPU() : "the CPU";
  SmallString<0> output;
  raw_svector_ostream out(output);
  legacy::PassManager emitter;
  if (machine.addPassesToEmitFile(emitter, out, nullptr, target.output))
    return createStringError("this LLVM cannot generate code for " + arch);
  OptPassGate &usualGate = module.getContext().getOptPassGate();
  BackEndGate gate;
  for (Function &function : module)
    gate.spareIfLarge(function);
  emitter.run(module);
  module.getContext().setOptPassGate(usualGate);
  if (!errors.text.empty())
    return createStringError("the back end refuses this file's kernels for " + arch + ":" +
                             errors.text);
  return target.repair ? target.repair(output) : output.str().str();
}

} // namespace gpuc::codegen
