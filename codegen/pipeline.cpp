#include "codegen/pipeline.h"

#include "codegen/checks.h"
#include "codegen/contention/binned_entry.h"
#include "codegen/contention/warps.h"
#include "codegen/entry.h"
#include "codegen/faults.h"
#include "codegen/legality.h"
#include "codegen/markers.h"
#include "codegen/math.h"
#include "codegen/normalise.h"
#include "codegen/passes.h"
#include "codegen/runtime_calls.h"
#include "codegen/teams/covers.h"
#include "codegen/teams/locals.h"
#include "codegen/teams/lowering.h"
#include "codegen/teams/team.h"
#include "codegen/tuning/variants.h"
#include "codegen/verdict.h"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

SmallVector<Function *, 3> rootsOf(Module &module, const abi::Kernel &kernel) {
  SmallVector<Function *, 3> roots{module.getFunction(kernel.item)};
  if (kernel.value)
    roots.append({module.getFunction(kernel.combine), module.getFunction(kernel.initial)});
  return roots;
}

abi::Descriptor blankDescriptor(const KernelIr &kernel, SafetyOptions safety) {
  abi::Descriptor descriptor;
  descriptor.checksBounds = safety.checksBounds;
  descriptor.isForGpu = kernel.target != TargetKind::Cpu;
  descriptor.rank = kernel.kernel.rank;
  if (const std::optional<abi::TypeId> value = kernel.kernel.value) {
    descriptor.valueBytes = kernel.signatures.types[*value].bytes;
    descriptor.valueAlignment = kernel.signatures.types[*value].alignment;
  }
  return descriptor;
}

/// Only what has no effect, so that the accesses stay as the analysis has seen them.
void dropDeadCode(Function &function) {
  SmallVector<WeakTrackingVH> all;
  for (Instruction &instruction : instructions(function))
    all.emplace_back(&instruction);
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(all);
}

/// Such a kernel is bound by its arithmetic, and a second variant would only double a long compile.
bool isHuge(const KernelIr &kernel, const DeviceLibrary &library) {
  constexpr std::size_t mathCall = 100;
  std::size_t size = 0;
  for (const Instruction *instruction : kernel.instructions()) {
    const auto *call = dyn_cast<CallBase>(instruction);
    const bool isMath = call && (isMathIntrinsic(call->getIntrinsicID()) ||
                                 library.hasMathFunction(calleeName(*call)));
    size += isMath ? mathCall : 1;
  }
  return size > 4000;
}

void lower(KernelIr &kernel, std::size_t number, const DeviceLibrary &library,
           const LoweringOptions &options, LoweredKernels &lowered) {
  const TimeTraceScope timed("Check kernel", kernel.kernel.location.fileAndLine());
  copyRecursiveFunctions(kernel);
  std::optional<Team> team = findTeam(kernel);
  if (!kernel.errors.empty())
    return;
  kernel.team = team ? &*team : nullptr;
  PointsTo pointsTo(kernel);
  const Boundary boundary = checkBoundary(kernel, pointsTo);
  // What cannot cross usually brings calls that cannot run, and those bring pointers that cannot be
  // followed. The first of the three is the best explanation.
  if (kernel.errors.empty())
    checkLegality(kernel, library);
  if (kernel.errors.empty())
    refuseStrayAccesses(kernel, boundary);
  if (kernel.errors.empty() && team)
    checkTeamLocals(kernel, pointsTo);
  if (!kernel.errors.empty())
    return;

  const std::vector<Placement> placements = placeObjects(kernel, pointsTo, boundary);
  Slots slots(kernel, pointsTo, placements);
  Footprint footprint(kernel, pointsTo, slots, boundary);
  if (kernel.errors.empty())
    refuseRaces(kernel, footprint);
  if (!kernel.errors.empty())
    return;
  Runs runs = findRuns(kernel, pointsTo, slots, footprint);
  const std::size_t size = kernel.item->getInstructionCount();
  const bool isTooLarge = isHuge(kernel, library);
  chooseChecks(kernel, footprint);
  std::optional<TeamLowering> threads;
  if (team) {
    append_range(runs.covers, findCoversOfPhases(kernel, slots, footprint));
    threads.emplace(kernel, slots, footprint);
  }
  const std::vector<Check> checks =
      prepareChecks(kernel, pointsTo, slots, footprint, options.safety);
  if (!kernel.errors.empty())
    return;
  // The verdict is final.

  abi::Descriptor descriptor = blankDescriptor(kernel, options.safety);
  markContendedUpdates(kernel, footprint);
  Bins bins = isTooLarge ? Bins() : planBins(kernel, pointsTo, footprint, slots);
  dropMarkers(kernel);
  slots.replaceLoads();
  if (!bins.buffers.empty())
    bins.group = planGroup(kernel, slots, runs.streams, size, /*allowsUpdates=*/true);
  Group group = team ? Group() : planGroup(kernel, slots, std::move(runs.streams), size);
  if (threads)
    threads->spreadOverThreads();
  insertChecks(kernel, slots, checks);
  if (kernel.target == TargetKind::Cpu)
    checkDivisions(kernel);
  lowerRuntimeCalls(kernel, slots, descriptor);
  if (threads)
    threads->finish(descriptor, options.safety);
  for (Function *function : kernel.functions) {
    dropDeadCode(*function);
    if (kernel.isRoot(function))
      function->addFnAttr(Attribute::AlwaysInline);
  }
  requireEntryCells(kernel, slots);
  slots.describe(descriptor);
  if (descriptor.parameterBytes > parameterLimit)
    return kernel.errors.push_back(
        {kernel.kernel.location,
         "the kernel uses too many separate buffers to check their bounds; keep the "
         "data in fewer vectors, or compile with -fno-gpuc-bounds",
         {}});
  // The parameters are final.

  const TunedItems tuned =
      isTooLarge ? TunedItems() : tuneItem(kernel, slots, footprint, group, descriptor);
  buildGroup(kernel, descriptor, group);
  buildGroup(kernel, descriptor, bins.group);
  const auto streams =
      map_range((bins.group.function ? bins.group : group).streams, std::mem_fn(&Stream::run));
  descriptor.footprint =
      footprint.describe(std::move(runs.covers), {streams.begin(), streams.end()});
  descriptor.itemsPerThread = group.items;
  descriptor.hasFastVariant = group.function || !isTooLarge;
  for (const abi::Variant variant : {abi::Variant::Fast, abi::Variant::General})
    if (descriptor.hasFastVariant || variant == abi::Variant::General)
      generateEntry(kernel, slots, group, descriptor, variant, entryName(number, variant));
  generateBinnedEntry(kernel, slots, bins, descriptor, number);
  for (const auto &[variant, item] : tuned) {
    kernel.item = item;
    generateEntry(kernel, slots, {}, descriptor, variant, entryName(number, variant));
  }
  lowered.descriptors.push_back(std::move(descriptor));
  lowered.usedFields.push_back(boundary.usedFields);
}

} // namespace

Expected<LoweredKernels> lowerKernels(Module &module, const abi::Signatures &signatures,
                                      TargetKind target, const DeviceLibrary &library,
                                      const LoweringOptions &options) {
  const TimeTraceScope timed("Lower kernels");
  SmallVector<Function *> allRoots;
  for (const abi::Kernel &kernel : signatures.kernels)
    append_range(allRoots, rootsOf(module, kernel));
  if (Error error = normalise(module, allRoots, library, target))
    return error;

  LoweredKernels lowered;
  for (const auto &[number, signature] : enumerate(signatures.kernels)) {
    SmallVector<Function *, 3> roots = rootsOf(module, signature);
    const SetVector<Function *> functions = reachableFunctions(roots);
    roots.resize(3);
    KernelIr kernel{signatures, signature, target, roots[0], roots[1], roots[2], functions};
    lower(kernel, number, library, options, lowered);
    append_range(lowered.errors, kernel.errors);
  }
  if (!lowered.errors.empty())
    return lowered;

  Passes passes;
  passes.run(module, "globaldce");
  if (!options.keepsLines)
    StripDebugInfo(module);
  if (Error error = library.link(module, DeviceLibrary::Part::Loops, target))
    return error;
  keepOnlyEntries(module);
  std::string damage;
  raw_string_ostream out(damage);
  if (verifyModule(module, &out))
    return createStringError("internal error: the kernels' IR is invalid: " + damage);
  // Each round makes the calls that the library has through pointers direct, for the next.
  for (int round = 0; round < 2; ++round)
    passes.run(module,
               "always-inline,function(sroa,early-cse,simplifycfg,instsimplify,sroa),globaldce");
  if (target == TargetKind::Cpu) {
    updateOwnBinsPlainly(module);
  } else if (combineInWarps(module)) {
    if (Error error = library.link(module, DeviceLibrary::Part::Loops, target))
      return error;
    keepOnlyEntries(module);
  }
  return lowered;
}

} // namespace gpuc::codegen
