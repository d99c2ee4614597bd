#include "codegen/host/host_passes.h"

#include "codegen/host/allocations.h"
#include "codegen/host/deferral/deferral.h"
#include "codegen/host/rounds.h"

#include <llvm/Passes/PassBuilder.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Step : PassInfoMixin<Step> {
  explicit Step(HostPass action) : change(std::move(action)) {}
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    change(module);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  HostPass change;
};

} // namespace

void runFirst(PassBuilder &builder, HostPass pass) {
  builder.registerPipelineStartEPCallback(
      [step = Step(std::move(pass))](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(Step(step));
      });
}

void runLast(PassBuilder &builder, HostPass pass) {
  builder.registerOptimizerLastEPCallback(
      [step = Step(std::move(pass))](ModulePassManager &passes, OptimizationLevel,
                                     ThinOrFullLTOPhase) { passes.addPass(Step(step)); });
}

void registerMovement(PassBuilder &builder, boundary::Options options, bool isOptimised) {
  runFirst(builder, boundary::keepReleasesApart);
  runLast(builder, [=](Module &module) {
    nameConstants(module);
    if (!boundary::needsBoundaries(module))
      return;
    if (options.letsDataStay && isOptimised)
      deferral::deferCopies(module);
    boundary::addBoundaries(module, options);
    announceLocals(module);
    announceRounds(module);
  });
}

} // namespace gpuc::codegen
