#include "codegen/backend.h"

#include "abi/descriptor.h"
#include "codegen/atomics.h"
#include "codegen/math.h"
#include "codegen/passes.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Keeps a back end's errors, which would otherwise end the process.
class ErrorTrap {
public:
  explicit ErrorTrap(LLVMContext &watched) : context(watched) {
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
  ErrorTrap(const ErrorTrap &) = delete;
  ErrorTrap &operator=(const ErrorTrap &) = delete;
  ~ErrorTrap() { context.setDiagnosticHandlerCallBack(nullptr); }

  std::string text;

private:
  LLVMContext &context;
};

Expected<std::unique_ptr<TargetMachine>> createMachine(const Module &module, StringRef processor,
                                                       StringRef features) {
  std::string problem;
  const llvm::Target *target = TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (!target)
    return createStringError(problem + "; gpuc needs an LLVM with this target");
  // The options' default fuses only what the source allows, so both variants round alike.
  TargetOptions options;
  options.UseInitArray = true;
  // For NVIDIA, the highest level only repeats -O3's value numbering, which is slow on many loads.
  const CodeGenOptLevel level =
      module.getTargetTriple().isNVPTX() ? CodeGenOptLevel::Default : CodeGenOptLevel::Aggressive;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      module.getTargetTriple(), processor, features, options, Reloc::PIC_, std::nullopt, level));
}

/// Inlining needs a callee's processor to be that of its caller.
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

/// Optimises again, now that the math library is there, but for the kernels that call nothing.
void optimiseCallers(Module &module, Passes &passes) {
  const auto callsFunction = [](const Instruction &instruction) {
    return isa<CallBase>(instruction) && !isa<IntrinsicInst>(instruction);
  };
  SmallVector<Function *> finished;
  for (Function &function : module)
    if (!function.isDeclaration() && !function.hasLocalLinkage() &&
        none_of(instructions(function), callsFunction))
      finished.push_back(&function);
  passes.runWithout(module, "default<O3>", finished);
}

/// What -O3 has to offer for loops that can be neither vectorised nor unrolled.
constexpr StringLiteral scalarPipeline =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm,loop-rotate,licm),loop(indvars),instcombine<no-verify-fixpoint>,simplifycfg";

bool isBody(const Function &function) {
  return function.hasLocalLinkage() && function.getName().starts_with(abi::entryPrefix);
}

/// That leaves the back end half as many functions.
void inlineBodies(Module &module) {
  for (Function &body : make_early_inc_range(module)) {
    auto *call = isBody(body) && body.hasOneUse() ? dyn_cast<CallInst>(body.user_back()) : nullptr;
    if (!call)
      continue;
    if (body.hasOptSize())
      call->getFunction()->addFnAttr(Attribute::OptimizeForSize);
    InlineFunctionInfo information;
    if (InlineFunction(*call, information, /*MergeAttributes=*/true, nullptr,
                       /*InsertLifetime=*/false)
            .isSuccess())
      body.eraseFromParent();
  }
}

Expected<std::string> emit(Module &module, TargetMachine &machine, CodeGenFileType type,
                           StringRef arch, const ErrorTrap &errors) {
  SmallString<0> output;
  raw_svector_ostream out(output);
  legacy::PassManager emitter;
  if (machine.addPassesToEmitFile(emitter, out, nullptr, type))
    return createStringError("this LLVM cannot generate code for " + arch);
  emitter.run(module);
  if (!errors.text.empty())
    return createStringError("the back end refuses this file's kernels for " + arch + ":" +
                             errors.text);
  return output.str().str();
}

} // namespace

Expected<std::string> compileForGpu(Module &module, const GpuTarget &target, StringRef arch,
                                    const DeviceLibrary &library,
                                    const std::string &vendorLibraries) {
  const ErrorTrap errors(module.getContext());
  Expected<std::unique_ptr<TargetMachine>> machine =
      createMachine(module, arch, target.features(arch));
  if (!machine)
    return machine.takeError();
  Passes passes(machine->get());
  setProcessor(module, **machine);
  lowerGpuAtomics(module, target.deviceScope);
  passes.run(module, "default<O3>");

  Expected<bool> usesMath = linkMath(module, library, target.kind);
  if (!usesMath)
    return usesMath.takeError();
  if (*usesMath) {
    if (Error error = target.linkVendor(module, arch, vendorLibraries))
      return error;
    keepOnlyEntries(module);
    setProcessor(module, **machine);
    optimiseCallers(module, passes);
  }
  target.finish(module);
  for (const Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() && !function.use_empty())
      return createStringError("'" + vendorLibraries + "' does not define '" + function.getName() +
                               "'; run 'gpuc --doctor'");

  Expected<std::string> output = emit(module, **machine, target.output, arch, errors);
  if (output && target.repair)
    return target.repair(*output);
  return output;
}

Expected<std::string> compileForCpu(Module &module) {
  const ErrorTrap errors(module.getContext());
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(module, "", "");
  if (!machine)
    return machine.takeError();
  module.setDataLayout((*machine)->createDataLayout());
  return emit(module, **machine, CodeGenFileType::ObjectFile, "the CPU", errors);
}

Error optimiseForCpu(Module &module) {
  Expected<std::unique_ptr<TargetMachine>> machine = createMachine(module, "", "");
  if (!machine)
    return machine.takeError();
  // An entry only unpacks the parameters for a body, whose own say what the optimiser may assume.
  SmallVector<Function *> spared;
  SmallVector<Function *> rare;
  for (Function &function : module)
    if (!function.isDeclaration() && !function.hasLocalLinkage())
      spared.push_back(&function);
    else if (isBody(function) && function.hasOptSize())
      rare.push_back(&function);
  append_range(spared, rare);

  Passes passes(machine->get());
  passes.run(rare, scalarPipeline);
  passes.runWithout(module, "default<O3>", spared);
  inlineBodies(module);
  return Error::success();
}

} // namespace gpuc::codegen
