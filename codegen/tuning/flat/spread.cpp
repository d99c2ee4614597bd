#include "codegen/tuning/flat/spread.h"

#include "codegen/devicelib/kernel.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/batches.h"
#include "codegen/tuning/flat/divisions.h"
#include "codegen/tuning/lockstep.h"
#include "codegen/tuning/tile_thread.h"
#include "codegen/tuning/variants.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Longer items are bound by their arithmetic, and larger values by their exchange.
constexpr std::size_t mostWork = 400;
constexpr std::uint64_t largestValue = 32;
constexpr std::uint64_t largestFrame = 256;

/// The cache serves a few loads with gaps faster than the lanes exchange their values.
bool outweighsExchange(ArrayRef<Traffic> traffic) {
  constexpr std::int64_t sectorBytes = 32;
  constexpr std::int64_t leastBytes = 24;
  std::int64_t bytes = 0;
  for (const Traffic &access : traffic) {
    if (!access.dependsOn(0))
      continue;
    if (access.writes)
      return true;
    bytes += std::max(access.bytes,
                      std::abs(std::clamp(access.strides[0].bytes, -sectorBytes, sectorBytes)));
  }
  return bytes >= leastBytes;
}

/// The result takes the number of the item among the thread's, after the bare item's parameters.
Function &makeStepped(Function &item, std::uint64_t valueBytes) {
  IRBuilder<> builder(item.getContext());
  ValueToValueMapTy copies;
  Function &stepped = *copyWithParameters(item, builder.getInt32Ty(), copies);
  Argument *values = stepped.getArg(item.arg_size() - 2);
  Argument *first = stepped.getArg(item.arg_size() - 1);
  Argument *number = stepped.getArg(item.arg_size());
  builder.SetInsertPointPastAllocas(&stepped);
  const auto times = [&](std::uint64_t factor) {
    return builder.CreateNSWMul(number, builder.getInt32(factor));
  };
  const auto replace = [](Argument *old, Value *moved) {
    old->replaceUsesWithIf(moved, [&](const Use &use) { return use.getUser() != moved; });
  };
  replace(values, builder.CreateInBoundsPtrAdd(values, times(abi::valueStride(valueBytes))));
  replace(first, builder.CreateNSWAdd(first, times(spreadLanes)));
  for (BasicBlock &block : stepped)
    hoistLoads(block, nullptr);
  return stepped;
}

} // namespace

void spreadReduction(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                     const KernelCost &cost, const abi::Descriptor &descriptor, Groups &groups,
                     EntryPlan &plan) {
  if (!kernel.combine || kernel.kernel.rank != 1 || cost.isHuge ||
      descriptor.valueBytes > largestValue || !isSelfContained(kernel))
    return;
  if (descriptor.hasLoops && kernel.target.sharesLoops && !groups.plain.function) {
    plan.flat = {.loop = "__gpuc_reduce_rounds"};
    return;
  }
  // A thread that has failed would hand the others a value that no item has made.
  if (descriptor.canFail || descriptor.frameBytes > largestFrame || !fitsBadly(groups.plain, *kernel.item, footprint) ||
      !outweighsExchange(measureTraffic(kernel, footprint)))
    return;
  Optimiser optimiser;
  Function &item = *makeBareItem(kernel, slots, optimiser);
  if (hasLoops(item) || costOf(&item).work() > mostWork)
    return;
  Function *whole = runInLockstep(makeStepped(item, descriptor.valueBytes), abi::reductionGroup,
                                  false, optimiser);
  if (!whole)
    return;

  IRBuilder<> builder(item.getContext());
  SmallVector<Value *> arguments;
  Function *thread = startCaller(kernel, slots, builder, arguments);
  arguments.push_back(builder.CreateTrunc(thread->getArg(2), builder.getInt32Ty()));
  for (std::uint32_t k = 0; k < abi::reductionGroup; ++k)
    arguments.push_back(builder.getInt32(k));
  inlineTile(*builder.CreateCall(whole, arguments));
  // To save registers, the assembler would move the loads back to their uses.
  allowManyRegisters(kernel, *thread);
  groups.plain = {};
  plan.group = {};
  plan.flat = {.loop = "__gpuc_reduce_spread", .spreadItems = thread};
}

} // namespace gpuc::codegen
