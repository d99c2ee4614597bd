#include "codegen/targets/cpu/cpu.h"

#include "abi/descriptor.h"
#include "abi/kernel_abi.h"
#include "codegen/ir/large_functions.h"
#include "codegen/targets/cpu/unchecked_loops.h"
#include "codegen/targets/targets.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using namespace PatternMatch;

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

/// The low and the high half, if `word` is made of them.
std::optional<std::array<Value *, 2>> halvesOf(Value *word) {
  Value *low = nullptr;
  Value *high = nullptr;
  if (match(word, m_c_Or(m_ZExt(m_Value(low)), m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)))) &&
      low->getType()->isIntegerTy(32) && high->getType()->isIntegerTy(32))
    return {{low, high}};
  return std::nullopt;
}

bool carriesHalves(const PHINode &phi) {
  return phi.getType()->isIntegerTy(64) &&
         any_of(phi.incoming_values(), [](Value *value) { return halvesOf(value).has_value(); }) &&
         none_of(phi.incoming_values(), IsaPred<InvokeInst, CallBrInst>);
}

void split(PHINode &phi) {
  IRBuilder<> builder(&phi);
  Type *half = builder.getInt32Ty();
  PHINode *low = builder.CreatePHI(half, phi.getNumIncomingValues());
  PHINode *high = builder.CreatePHI(half, phi.getNumIncomingValues());
  // A block that comes in by several edges must bring the same values on each.
  SmallDenseMap<BasicBlock *, std::array<Value *, 2>> brought;
  for (const auto &[word, from] : zip(phi.incoming_values(), phi.blocks())) {
    const auto [halves, isNew] = brought.try_emplace(from);
    builder.SetInsertPoint(from->getTerminator());
    if (const auto known = halvesOf(word))
      halves->second = *known;
    else if (isNew)
      halves->second = {builder.CreateTrunc(word, half),
                        builder.CreateTrunc(builder.CreateLShr(word, 32), half)};
    low->addIncoming(halves->second[0], from);
    high->addIncoming(halves->second[1], from);
  }
  builder.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  Value *lower = builder.CreateZExt(low, phi.getType());
  Value *upper = builder.CreateShl(builder.CreateZExt(high, phi.getType()), 32);
  phi.replaceAllUsesWith(builder.CreateOr(lower, upper));
  phi.eraseFromParent();
}

/// x86-64 passes a small struct in 64-bit words. Once such calls are inlined, a loop still carries
/// two 32-bit members in one word, packs and unpacks it at each step, and cannot be vectorised.
/// This pass carries the halves apart, and LLVM's own clean-up then removes the packing.
struct SplitWords : PassInfoMixin<SplitWords> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    bool hasChanged = false;
    // A word that has been split may come into another.
    for (bool goesOn = true; std::exchange(goesOn, false);) {
      for (BasicBlock &block : function) {
        for (PHINode &phi : make_early_inc_range(block.phis())) {
          if (carriesHalves(phi)) {
            split(phi);
            hasChanged = goesOn = true;
          }
        }
      }
    }
    return hasChanged ? PreservedAnalyses::allInSet<CFGAnalyses>() : PreservedAnalyses::all();
  }
};

} // namespace

const Target cpuTarget{.name = "CPU",
                       .title = "the CPU",
                       .mostFrameBytes = abi::mostCpuFrameBytes,
                       .librarySuffix = "cpu",
                       .disputedTypes = {"x87, 80 bits", "in software"}};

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
  optimiser.extensionPoints().registerVectorizerStartEPCallback(
      [](FunctionPassManager &passes, OptimizationLevel) { passes.addPass(AddUncheckedLoops()); });
  optimiser.run(rare, scalarPipeline);
  optimiser.runWithout(module, "default<O3>", spared);
  inlineBodies(module);
  cutLongBlocks(module);
}

} // namespace gpuc::codegen
