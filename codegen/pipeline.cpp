#include "codegen/pipeline.h"

#include "codegen/analysis/counters.h"
#include "codegen/analysis/legality.h"
#include "codegen/analysis/local_bounds.h"
#include "codegen/analysis/offers.h"
#include "codegen/analysis/requirements.h"
#include "codegen/analysis/verdict.h"
#include "codegen/analysis/zeroing.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/recursion.h"
#include "codegen/lowering/checks.h"
#include "codegen/lowering/entry.h"
#include "codegen/lowering/frames.h"
#include "codegen/lowering/inspector.h"
#include "codegen/lowering/runtime_calls.h"
#include "codegen/normalise/array_bounds.h"
#include "codegen/normalise/array_marks.h"
#include "codegen/normalise/faults.h"
#include "codegen/normalise/float_modes.h"
#include "codegen/normalise/inlining.h"
#include "codegen/normalise/large_results.h"
#include "codegen/normalise/long_doubles.h"
#include "codegen/normalise/nested_reductions.h"
#include "codegen/normalise/normalise.h"
#include "codegen/normalise/operator_laws.h"
#include "codegen/normalise/unrolling.h"
#include "codegen/normalise/unset_values.h"
#include "codegen/targets/backend.h"
#include "codegen/targets/cpu/cpu.h"
#include "codegen/targets/subnormals.h"
#include "codegen/targets/targets.h"
#include "codegen/teams/find_team.h"
#include "codegen/teams/locals.h"
#include "codegen/teams/neighbours.h"
#include "codegen/teams/phases.h"
#include "codegen/teams/scratch.h"
#include "codegen/teams/threads.h"
#include "codegen/tuning/contention/binned_entry.h"
#include "codegen/tuning/contention/warps.h"
#include "codegen/tuning/flat/cpu_rows.h"
#include "codegen/tuning/flat/spread.h"
#include "codegen/tuning/steps.h"
#include "codegen/tuning/variants.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TimeProfiler.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

bool onGpu(const Values &values) { return values.get<Target>().isGpu; }
bool onCpu(const Values &values) { return !onGpu(values); }
bool teams(const Values &values) { return values.get<KernelIr>().team.items != 0; }
bool loops(const Values &values) { return !teams(values); }
bool gpuTeams(const Values &values) { return onGpu(values) && teams(values); }
bool gpuLoops(const Values &values) { return onGpu(values) && loops(values); }
bool offered(const Values &values) { return values.get<KernelIr>().isOffered; }
bool cpuLoops(const Values &values) { return onCpu(values) && loops(values); }

void replaceLoads(Slots &slots, Rows &rows) {
  rows.replaceLoads();
  slots.replaceLoads();
}

void dropUnused(Module &module, const LoweringOptions &options, Optimiser &optimiser) {
  optimiser.run(module, "globaldce");
  if (!options.keepsLines || module.getModuleFlag(abi::replayedFlag))
    StripDebugInfo(module);
}

/// Even a build without assertions checks the IR once, before LLVM's optimiser relies on it.
Error verify(const Module &module) {
  std::string damage;
  raw_string_ostream out(damage);
  return verifyModule(module, &out)
             ? createStringError("internal error: the kernels' IR is invalid: " + damage)
             : Error::success();
}

// NOLINTBEGIN(bugprone-throwing-static-initialization): the lists only allocate a few bytes.
// clang-format off
// These two run on the module, and then on each function that is left of the kernels.
const Stage flatten{"flatten", {
    {"refuse-weak-in-offers",  refuseWeakInOffers},
    {"nest-reductions",        nestReductions},
    {"fail-missing-returns",   failMissingReturns},
    {"cut-failures",           cutFailures},
    {"relax-float-modes",      relaxFloatModes},
    {"keep-markers",           keepMarkers},
    {"use-float-atomics",      useNativeFloatAtomics},
    {"recognise-memory-calls", recogniseMemoryCalls},
    {"refuse-early-reads",     refuseEarlyReads},
    {"zero-locals",            zeroLocals},
    {"mark-divisions",         markDivisions},
    {"align-atomics",          alignAtomics},
    {"mark-arrays",            markArrays},
    {"link-strings",           linkStrings},
    {"isolate",                isolate},
    {"return-through-memory",  returnThroughMemory},
    {"test-operators",         testOperators},
    {"inline-everything",      inlineEverything}}};
const Stage normalise{"normalise", {
    {"expose-accesses",        exposeAccesses},
    {"read-printed-strings",   readPrintedStrings},
    {"settle-marks",           settleAllMarks},
    {"check-null-pointers",    checkNullPointers},
    {"narrow-wide-sums",       narrowWideSums},
    {"simplify",               simplify},
    {"fold-long-doubles",      foldLongDoubles},
    {"unroll-table-loops",     unrollTableLoops},
    {"forward-stores",         forwardStores},
    {"fail-endless-loops",     failEndlessLoops}}};

// These three run on each kernel. What cannot cross usually brings calls that cannot run, and those
// bring pointers that cannot be followed, so the best explanation is looked for first.
const Stage analyse{"analyse", {
    {"copy-recursion",         copyRecursiveFunctions},
    {"find-team",              findTeam, {"copy-recursion"}},
    {"points-to",              construct<PointsTo, KernelIr>, {"find-team"}},
    {"check-boundary",         checkBoundary},
    {"check-legality",         checkLegality},
    {"check-offer",            checkOffer, {"check-legality", offered}},
    {"refuse-stray-accesses",  refuseStrayAccesses, {"check-legality"}},
    {"check-team-locals",      checkTeamLocals, {.onlyIf = teams}},
    {"require-objects",        requireObjects, {"refuse-stray-accesses"}},
    {"bound-locals",           boundLocals, {"refuse-stray-accesses"}},
    {"place-objects",          construct<Slots, KernelIr, PointsTo, Boundary>, {"refuse-stray-accesses"}},
    {"take-footprint",         construct<Footprint, KernelIr, PointsTo, Slots, Boundary>},
    {"describe-phases",        describePhases, {.onlyIf = teams}},
    {"find-counted-slots",     findCountedSlots},
    {"refuse-races",           refuseRaces, {"describe-phases"}},
    {"find-requirements",      findRequirements},
    {"drop-zeroing",           dropNeedlessZeroing},
    {"find-own-reads",         findOwnReads},
    {"find-runs",              findRuns, {"find-own-reads"}},
    {"estimate-cost",          estimateCost},
    {"describe-work",          describeWork, {.onlyIf = offered}},
    {"choose-checks",          chooseChecks, {"describe-phases"}},
    {"cover-phases",           addCoversOfPhases, {.onlyIf = teams}},
    {"plan-barriers",          planBarriers, {"describe-phases", gpuTeams}}}};
// Tuning makes three plans here, because they need the accesses as the analysis has seen them.
const Stage lower{"lower", {
    {"measure-frame",          measureFrame},
    {"note-rounding",          noteRounding},
    {"lay-out-scratch",        layOutScratch, {"find-team", teams}},
    {"look-up-rows",           construct<Rows, KernelIr, PointsTo, Slots, Boundary>},
    {"prepare-probes",         prepareProbes},
    {"prepare-checks",         prepareChecks, {"choose-checks"}},
    {"mark-contention",        markContendedUpdates, {"describe-phases", onGpu}},
    {"plan-bins",              planBins, {.onlyIf = loops}},
    {"drop-markers",           dropMarkers},
    {"replace-loads",          replaceLoads, {"drop-markers"}},
    {"build-inspector",        buildInspector, {"replace-loads"}},
    {"plan-groups",            planGroups, {"replace-loads", gpuLoops}},
    {"spread-team",            spreadOverThreads, {"replace-loads", gpuTeams}},
    {"insert-checks",          insertChecks, {"replace-loads"}},
    {"lower-runtime-calls",    lowerRuntimeCalls, {"replace-loads"}},
    {"unroll-tile-loops",      unrollTileLoops, {"spread-team", teams}},
    {"place-scratch",          placeScratch, {"replace-loads", teams}},
    {"end-team-together",      endTogether, {"lower-runtime-calls", gpuTeams}},
    {"admit-neighbours",       admitNeighbours, {"end-team-together", gpuTeams}},
    {"drop-dead-code",         dropDeadCode},
    {"lay-out-parameters",     layOutParameters, {"lower-runtime-calls"}}}};
const Stage tune{"tune", {
    {"tune-item",              tuneItem, {"lay-out-parameters", gpuLoops}},
    {"build-groups",           buildGroups, {"lay-out-parameters"}},
    {"spread-reduction",       spreadReduction, {"build-groups", gpuLoops}},
    {"split-into-rows",        splitIntoRows, {"build-groups", cpuLoops}},
    {"describe-launch",        describeLaunch, {"build-groups"}},
    {"enter-by-blocks",        enterByBlocks, {.onlyIf = gpuTeams}},
    {"generate-entries",       generateEntries},
    {"enter-inspector",        enterInspector, {"describe-launch"}},
    {"generate-binned-entry",  generateBinnedEntry, {"generate-entries"}},
    {"generate-tuned-entries", generateTunedEntries},
    {"plan-step",              planStep, {"describe-launch"}},
    {"build-step",             buildStep, {"plan-step", onGpu}}}};

// These two run on the module again, and the last runs once for each processor.
const Stage finish{"finish", {
    {"join-steps",             joinSteps, {.onlyIf = onGpu}},
    {"drop-unused",            dropUnused},
    {"cut-large-items",        cutLargeItems},
    {"link-loops",             linkLoops},
    {"verify",                 verify},
    {"inline-loops",           inlineLoops},
    {"update-own-bins",        updateOwnBinsPlainly, {.onlyIf = onCpu}},
    {"combine-in-warps",       combineInWarps, {.onlyIf = onGpu}}}};
const Stage compile{"compile", {
    {"optimise-for-cpu",       optimiseForCpu, {.onlyIf = onCpu}},
    {"set-processor",          setProcessor, {.onlyIf = onGpu}},
    {"lower-atomics",          lowerGpuAtomics, {.onlyIf = onGpu}},
    {"optimise-for-gpu",       optimiseForGpu, {"set-processor", onGpu}},
    {"link-math",              linkGpuMath, {"set-processor", onGpu}},
    {"inline-steps",           inlineSteps, {.onlyIf = onGpu}},
    {"keep-subnormals",        keepSubnormals, {.onlyIf = onGpu}},
    {"finish-for-vendor",      finishForVendor, {"set-processor", onGpu}},
    {"infer-alignments",       inferAlignments, {"set-processor", onGpu}}}};
// clang-format on
// NOLINTEND(bugprone-throwing-static-initialization)

constexpr std::array stages{&flatten, &normalise, &analyse, &lower, &tune, &finish, &compile};

Error lowerKernel(KernelIr &kernel, Values values, const PassHook &hook, LoweredKernels &lowered) {
  const TimeTraceScope timed("Check kernel", kernel.kernel.location.fileAndLine());
  abi::Descriptor &descriptor = lowered.descriptors.emplace_back();
  descriptor.checksBounds = kernel.safety.checksBounds;
  descriptor.isForGpu = kernel.target.isGpu;
  descriptor.rank = kernel.kernel.rank;
  descriptor.qualifier = kernel.qualifier;
  descriptor.isWrapped = kernel.item->hasFnAttribute(abi::wrappedAttribute);
  if (const std::optional<abi::TypeId> value = kernel.kernel.value) {
    descriptor.valueBytes = kernel.signatures.types[*value].bytes;
    descriptor.valueAlignment = kernel.signatures.types[*value].alignment;
  }
  values.lend(kernel, descriptor);
  for (const Stage *stage : {&analyse, &lower, &tune})
    if (Error error = hook.run(*stage, values))
      return error;
  const auto *boundary = kernel.errors.empty() ? values.find<Boundary>() : nullptr;
  lowered.usedFields.push_back(boundary ? boundary->usedFields : abi::UsedFields());
  if (kernel.isOffered && !kernel.errors.empty())
    lowered.refusals.emplace(kernel.number, kernel.errors.front());
  else
    append_range(lowered.errors, kernel.errors);
  return Error::success();
}

} // namespace

ArrayRef<const Stage *> allStages() { return stages; }

Expected<LoweredKernels> lowerKernels(Module &module, const abi::Signatures &signatures,
                                      const Target &target, const DeviceLibrary &library,
                                      const LoweringOptions &options, const PassHook &hook) {
  const TimeTraceScope timed("Lower kernels");
  Optimiser optimiser;
  Values values;
  values.lend(module, signatures, target, library, options, optimiser);
  if (Error error = hook.run(flatten, values))
    return error;
  for (Function *function : reachableFunctions(rootsOf(module, signatures.kernels)))
    if (Error error = hook.run(normalise, Values(values).lend(*function)))
      return error;

  LoweredKernels lowered;
  for (const auto &[number, signature] : enumerate(signatures.kernels)) {
    SmallVector<Function *> roots = rootsOf(module, signature);
    const SetVector<Function *> functions = reachableFunctions(roots);
    roots.resize(3);
    KernelIr kernel{signatures, signature, number,   target,   options.safety,
                    roots[0],   roots[1],  roots[2], functions};
    if (Error error = lowerKernel(kernel, values, hook, lowered))
      return error;
  }
  if (lowered.errors.empty())
    if (Error error = hook.run(finish, values))
      return error;
  return lowered;
}

Expected<std::string> compileKernels(Module &module, const Target &target,
                                     const Processor &processor, const DeviceLibrary &library,
                                     const PassHook &hook) {
  const ErrorTrap errors(module.getContext());
  std::unique_ptr<TargetMachine> machine;
  if (Error error = createMachine(module, target, processor.arch).moveInto(machine))
    return error;
  Optimiser optimiser(machine.get());
  if (Error error =
          hook.run(compile, Values().lend(module, target, processor, library, *machine, optimiser)))
    return error;
  if (!target.isGpu && !errors.text.empty())
    return createStringError("LLVM cannot optimise the kernels:" + errors.text);
  // A module that only some passes have seen may not be fit for the back end.
  return target.isGpu && !hook.selects ? emit(module, target, *machine, errors) : "";
}

Expected<std::string> emitForCpu(Module &module) {
  const ErrorTrap errors(module.getContext());
  std::unique_ptr<TargetMachine> machine;
  if (Error error = createMachine(module, cpuTarget, "").moveInto(machine))
    return error;
  module.setDataLayout(machine->createDataLayout());
  return emit(module, cpuTarget, *machine, errors);
}

} // namespace gpuc::codegen
