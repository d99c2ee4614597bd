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

/// The result takes two more parameters after the bare item's: how far apart the thread's items lie
/// in row-major order, and the number of one among them. Its last index becomes the position of the
/// first of those items, or in one dimension its index.
Function &makeStepped(Function &item, const Slots &slots, const abi::Descriptor &descriptor) {
  IRBuilder<> builder(item.getContext());
  Type *narrow = builder.getInt32Ty();
  ValueToValueMapTy copies;
  Function &stepped = *copyWithParameters(item, {narrow, narrow}, copies);
  const unsigned firstIndex = item.arg_size() - descriptor.rank;
  Argument *values = stepped.getArg(firstIndex - 1);
  Argument *number = stepped.getArg(item.arg_size() + 1);
  SmallVector<SmallVector<Use *>> uses;
  for (unsigned k = firstIndex - 1; k < item.arg_size(); ++k)
    uses.push_back(to_vector(make_pointer_range(stepped.getArg(k)->uses())));
  const auto replace = [&](std::size_t k, Value *moved) {
    for (Use *use : uses[k])
      use->set(moved);
  };

  builder.SetInsertPointPastAllocas(&stepped);
  replace(0, builder.CreateInBoundsPtrAdd(
                 values, builder.CreateNSWMul(
                             number, builder.getInt32(abi::valueStride(descriptor.valueBytes)))));
  Value *position =
      builder.CreateNSWAdd(stepped.getArg(item.arg_size() - 1),
                           builder.CreateNSWMul(number, stepped.getArg(item.arg_size())));
  for (std::uint32_t d = descriptor.rank; d-- > 0;) {
    const auto bound = [&](abi::Slot::Kind kind) {
      return builder.CreateTrunc(boundIn(stepped, slots, kind, d), narrow);
    };
    Value *index = position;
    if (d != 0) {
      index = builder.CreateURem(position, bound(abi::Slot::Kind::Count));
      position = builder.CreateUDiv(position, bound(abi::Slot::Kind::Count));
    }
    replace(1 + d, descriptor.rank == 1
                       ? index
                       : builder.CreateNSWAdd(index, bound(abi::Slot::Kind::Lower)));
  }
  for (BasicBlock &block : stepped)
    hoistLoads(block, nullptr);
  return stepped;
}

} // namespace

void spreadReduction(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                     const KernelCost &cost, const abi::Descriptor &descriptor, Groups &groups,
                     EntryPlan &plan) {
  if (!kernel.combine || cost.isHuge || descriptor.valueBytes > largestValue ||
      !isSelfContained(kernel))
    return;
  const bool isFlat = kernel.kernel.rank == 1;
  if (isFlat && descriptor.hasLoops && kernel.target.sharesLoops && !groups.plain.function) {
    plan.flat = {.loop = "__gpuc_reduce_rounds"};
    return;
  }
  const std::vector<Traffic> traffic = measureTraffic(kernel, footprint);
  // A thread that has failed would hand the others a value that no item has made.
  if (descriptor.frameBytes > largestFrame || bytesOf(traffic) == 0 ||
      (isFlat ? descriptor.canFail || !fitsBadly(groups.plain, *kernel.item, footprint) ||
                    !outweighsExchange(traffic)
              : bytesOf(traffic) * abi::reductionGroup > usualBytes))
    return;
  Optimiser optimiser;
  Function &item = *makeBareItem(kernel, slots, optimiser);
  if (hasLoops(item) || costOf(&item).work() > mostWork)
    return;
  Function *whole =
      runInLockstep(makeStepped(item, slots, descriptor), abi::reductionGroup, false, optimiser);
  if (!whole)
    return;

  IRBuilder<> builder(item.getContext());
  SmallVector<Value *> arguments;
  Function *thread = startCaller(kernel, slots, builder, arguments);
  arguments.append(kernel.kernel.rank,
                   builder.CreateTrunc(thread->getArg(2), builder.getInt32Ty()));
  arguments.push_back(isFlat ? builder.getInt32(spreadLanes)
                             : builder.CreateTrunc(thread->getArg(3), builder.getInt32Ty()));
  for (std::uint32_t k = 0; k < abi::reductionGroup; ++k)
    arguments.push_back(builder.getInt32(k));
  inlineTile(*builder.CreateCall(whole, arguments));
  // To save registers, the assembler would move the loads back to their uses.
  allowManyRegisters(kernel, *thread);
  groups.plain = {};
  plan.group = {};
  plan.flat = {.loop = isFlat ? "__gpuc_reduce_spread" : "__gpuc_reduce_ahead",
               .spreadItems = thread};
}

} // namespace gpuc::codegen
