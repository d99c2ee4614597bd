#include "codegen/targets/cpu/cpu.h"

#include "abi/descriptor.h"
#include "codegen/targets/cpu/split_words.h"
#include "codegen/targets/targets.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// This is what -O3 has to offer for loops that can be neither vectorised nor unrolled.
constexpr StringLiteral scalarPipeline =
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm,loop-rotate,licm),loop(indvars),instcombine<no-verify-fixpoint>,simplifycfg";

bool isBody(const Function &function) {
  return function.hasLocalLinkage() && function.getName().starts_with(abi::entryPrefix);
}

/// Inlining the bodies leaves the back end half as many functions.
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

} // namespace

const Target cpuTarget{
    .name = "CPU", .librarySuffix = "cpu", .disputedTypes = {"x87, 80 bits", "in software"}};

void optimiseForCpu(Module &module, Optimiser &optimiser) {
  // An entry only unpacks the parameters for a body, whose own say what the optimiser may assume.
  SmallVector<Function *> spared;
  SmallVector<Function *> rare;
  for (Function &function : module)
    if (!function.isDeclaration() && !function.hasLocalLinkage())
      spared.push_back(&function);
    else if (isBody(function) && function.hasOptSize())
      rare.push_back(&function);
  append_range(spared, rare);

  optimiser.extensionPoints().registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager &passes, OptimizationLevel) { passes.addPass(SplitWords()); });
  optimiser.run(rare, scalarPipeline);
  optimiser.runWithout(module, "default<O3>", spared);
  inlineBodies(module);
}

} // namespace gpuc::codegen
