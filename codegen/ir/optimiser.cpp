#include "codegen/ir/optimiser.h"

#include "codegen/ir/large_functions.h"

#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

PipelineTuningOptions tuning(const TargetMachine *machine) {
  PipelineTuningOptions options;
  const bool isCpu = machine && !machine->getTargetTriple().isGPU();
  options.LoopVectorization = options.LoopInterleaving = options.SLPVectorization = isCpu;
  return options;
}

} // namespace

Optimiser::Optimiser(TargetMachine *machine)
    : builder(machine, tuning(machine), std::nullopt, &callbacks) {
  timing.registerCallbacks(callbacks);
  callbacks.registerShouldRunOptionalPassCallback([this](StringRef pass, Any unit) {
    if (isTooLargeFor(pass, unit))
      return false;
    if (skipped.empty())
      return true;
    if (const auto *const *loop = any_cast<const Loop *>(&unit))
      return !skipped.contains((*loop)->getHeader()->getParent()->getName());
    const auto *const *function = any_cast<const Function *>(&unit);
    return !function || !skipped.contains((*function)->getName());
  });
  TargetLibraryInfoImpl library(machine ? machine->getTargetTriple() : Triple());
  if (!machine || machine->getTargetTriple().isGPU())
    library.disableAllFunctions();
  functions.registerPass([&] { return TargetLibraryAnalysis(library); });
  if (!machine)
    functions.registerPass([] {
      AAManager byAddress;
      byAddress.registerFunctionAnalysis<BasicAA>();
      return byAddress;
    });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  cantFail(builder.parsePassPipeline(
      cleanUp, "lower-expect,sroa<modify-cfg>,early-cse,sccp,simplifycfg,instsimplify,adce"));
}

void Optimiser::run(Module &module, StringRef pipeline) {
  ModulePassManager manager;
  cantFail(builder.parsePassPipeline(manager, pipeline));
  manager.run(module, modules);
  modules.clear();
}

void Optimiser::run(ArrayRef<Function *> some, StringRef pipeline) {
  FunctionPassManager manager;
  cantFail(builder.parsePassPipeline(manager, pipeline));
  for (Function *function : some) {
    manager.run(*function, functions);
    functions.clear();
  }
}

void Optimiser::runWithout(Module &module, StringRef pipeline, ArrayRef<Function *> spared) {
  for (const Function *function : spared)
    skipped.insert(function->getName());
  run(module, pipeline);
  skipped.clear();
}

void Optimiser::forwardStores(Function &function) {
  FunctionPassManager manager;
  manager.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  manager.run(function, functions);
  functions.clear();
  simplify(function);
}

void Optimiser::simplify(Function &function) {
  cleanUp.run(function, functions);
  functions.clear();
}

} // namespace gpuc::codegen
