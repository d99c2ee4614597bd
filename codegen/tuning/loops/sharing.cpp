#include "codegen/tuning/loops/sharing.h"

#include "codegen/devicelib/kernel.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/loops/lanes.h"
#include "codegen/tuning/loops/matrix.h"
#include "codegen/tuning/loops/prefix.h"
#include "codegen/tuning/loops/staging.h"
#include "codegen/tuning/loops/streams.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Returns true if a loop goes through many addresses, and each other item goes elsewhere.
bool liesApart(const Traffic &access, unsigned rank) {
  return access.repeats > 1 &&
         all_of(ArrayRef(access.strides).take_front(rank), [](Movement stride) {
           return stride.kind >= Movement::Kind::Wide || std::abs(stride.bytes) > longestRowStep;
         });
}

class Planner {
public:
  Planner(const KernelIr &planned, const Slots &parameters) : kernel(planned), slots(parameters) {}

  EntryPlan matrix(const Contraction &parts) {
    EntryPlan plan = start("matrix", abi::matrixWarps * abi::matrixSide,
                           offsetof(KernelCall, finish), *parts.finish);
    add(plan, offsetof(KernelCall, rounds), *parts.rounds);
    add(plan, offsetof(KernelCall, start), *parts.start);
    add(plan, offsetof(KernelCall, left), *parts.left);
    add(plan, offsetof(KernelCall, right), *parts.right);
    Type *word = Type::getInt64Ty(kernel.item->getContext());
    plan.members.emplace_back(offsetof(KernelCall, rows), ConstantInt::get(word, parts.rows));
    plan.members.emplace_back(offsetof(KernelCall, columns), ConstantInt::get(word, parts.columns));
    allowManyRegisters(kernel, *plan.item, 2);
    return plan;
  }

  EntryPlan lanes(Function &item, Function &rounds) {
    EntryPlan plan = start("lanes", abi::lanesThreads, offsetof(KernelCall, sharedItem), item);
    forgetAliasing(rounds);
    add(plan, offsetof(KernelCall, rounds), rounds);
    allowManyRegisters(kernel, *plan.item, 8);
    return plan;
  }

  EntryPlan staged(Function &item) {
    EntryPlan plan = start("staged", abi::stagedThreads, offsetof(KernelCall, sharedItem), item);
    allowManyRegisters(kernel, *plan.item, 16);
    return plan;
  }

private:
  Function *add(EntryPlan &plan, std::size_t member, Function &bare) {
    Function *caller = makeCaller(kernel, slots, bare);
    plan.members.emplace_back(member, caller);
    return caller;
  }

  EntryPlan start(const std::string &loop, unsigned threads, std::size_t member, Function &bare) {
    EntryPlan plan{.loop = "__gpuc_loop_" + loop, .blockThreads = threads};
    plan.item = add(plan, member, bare);
    return plan;
  }

  const KernelIr &kernel;
  const Slots &slots;
};

} // namespace

TunedItems shareLoops(const KernelIr &kernel, const Slots &slots, Function &item,
                      ArrayRef<Traffic> traffic, Optimiser &optimiser,
                      abi::Descriptor &descriptor) {
  const unsigned rank = kernel.kernel.rank;
  const bool mayWalkRows =
      any_of(traffic, [&](const Traffic &access) { return liesApart(access, rank); });
  // Neighbouring items read the same window, which a tile shares best.
  if (rank == 1 && !mayWalkRows && any_of(traffic, std::mem_fn(&Traffic::slides)))
    return {};
  Function &counted = copyForCounting(item, optimiser);
  const SmallVector<BasicBlock *> headers = innermostHeaders(counted);
  Planner planner(kernel, slots);
  if (const std::optional<Contraction> parts = findContraction(counted, rank, optimiser)) {
    descriptor.matrixRows = parts->rows;
    descriptor.matrixColumns = parts->columns;
    return {{abi::Variant::Matrix, planner.matrix(*parts)}};
  }
  descriptor.walksRows =
      mayWalkRows && any_of(headers, [&](BasicBlock *each) { return walksOwnRow(*each, rank); });
  // In several dimensions, items that have no rows of their own share loads through a tile.
  if (headers.empty() || (rank > 1 && !descriptor.walksRows))
    return {};

  TunedItems items;
  if (Function *spread = spreadOverLanes(counted, optimiser)) {
    if (Function *rounds = sliceRounds(*headers.front(), optimiser)) {
      items[abi::Variant::Lanes] = planner.lanes(*spread, *rounds);
      descriptor.hasLanesVariant = true;
    }
  }
  // Without rows, the lanes variant is only for very few items.
  if (descriptor.hasLanesVariant && descriptor.walksRows)
    return items;
  const StagedItem staged = stageLoads(
      counted, rank, [&](unsigned number) { return isBufferParameter(slots, number); }, optimiser);
  if (staged.function) {
    items[abi::Variant::Staged] = planner.staged(*staged.function);
    descriptor.stageBytes = staged.stageBytes;
  }
  return items;
}

} // namespace gpuc::codegen
