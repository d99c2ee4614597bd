#include "codegen/tuning/variants.h"

#include "codegen/tuning/addresses.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/batches.h"
#include "codegen/tuning/flat/row_tiles.h"
#include "codegen/tuning/lockstep.h"
#include "codegen/tuning/tile_thread.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::uint64_t largestTunedFrame = 4096;

enum class Fit : std::uint8_t {
  Well,     ///< The group leaves nothing to gain.
  Partly,   ///< It is better than single items.
  Badly,    ///< Single items are better.
  Needless, ///< They are better than a tile too.
};

/// Judges the group of a 1-D kernel without loops. In a group, an access that lies neither in nor
/// beside a dense run touches twice the lines or more, since a warp's addresses have gaps.
Fit fitOf(const Group &group, Function &item, const Footprint &footprint) {
  const Terms &terms = footprint.terms;
  std::set<std::pair<AreaId, std::map<TermId, std::int64_t>>> families;
  for (const DenseRun &dense : group.denseRuns)
    families.emplace(dense.run.object, terms.unwrapped(dense.run.starts.front()).parts);
  std::size_t strays = 0;
  std::int64_t bytes = 0;
  std::set<std::pair<AreaId, TermId>> seen;
  for (const Reach &reach : footprint.reaches) {
    const abi::Access &formula = reach.formula;
    const Terms::Traits &traits = terms.traitsOf(formula.offset);
    if ((!traits.hasItem && !traits.hasData) || formula.end != abi::Access::endOfObject ||
        !seen.emplace(formula.object, formula.offset).second)
      continue;
    bytes += reach.access.bytes;
    strays += families.contains({formula.object, terms.unwrapped(formula.offset).parts}) ? 0 : 1;
  }
  if (strays != 0)
    return 2 * strays > group.denseRuns.size() ? Fit::Badly : Fit::Partly;
  // A pair of such items takes so many registers that the threads that are lost outweigh it.
  const bool isHeavy = 2 * bytes > usualBytes || costOf(&item).longCalls != 0;
  return group.items == 2 && isHeavy ? Fit::Needless : Fit::Well;
}

class Tuner {
public:
  Tuner(const KernelIr &tuned, const Slots &parameters)
      : kernel(tuned), slots(parameters),
        item(*makeBareItem(tuned, parameters, optimiser, ValueIn::Array)), loops(hasLoops(item)) {}

  [[nodiscard]] bool itemHasLoops() const { return loops; }

  TunedItems share(ArrayRef<Traffic> traffic, abi::Descriptor &descriptor) {
    return loops && kernel.target.sharesLoops
               ? shareLoops(kernel, slots, item, traffic, optimiser, descriptor)
               : TunedItems();
  }

  Function *makeTiled(ArrayRef<Traffic> traffic, bool hasGroup, Tile &tile) {
    if (kernel.kernel.rank == 1 && !hasGroup)
      if (Function *thread = makeRowTileThread(kernel, slots, item, traffic, optimiser, tile))
        return thread;
    tile = chooseTile(traffic, kernel.kernel.rank, costOf(&item).work(), loops);
    ValueToValueMapTy map;
    Function &eager = *CloneFunction(&item, map);
    Separations separations(item.arg_size() - tile.size());
    if (!loops)
      for (BasicBlock &block : eager)
        hoistLoads(block, &separations);

    SmallVector<unsigned, 4> extents(tile.size());
    for (const abi::TileAxis &axis : tile)
      extents[axis.dimension] = axis.items;
    const bool repeats = loops && tile.size() > 1;
    Function *whole =
        itemsOf(tile) > 1 ? runInLockstep(eager, extents, repeats, optimiser) : nullptr;
    if (!whole) {
      for (abi::TileAxis &axis : tile)
        axis = {axis.dimension};
      if (tile.front().dimension + 1 == tile.size() && !separations.hasConditions()) {
        tile.clear();
        return nullptr;
      }
      whole = &eager;
    }

    Function *thread =
        makeTileThread(kernel, slots, tile, *whole, repeats ? nullptr : &item, separations);
    if (loops && itemsOf(tile) > 1)
      batchLoads(*whole, {.rounds = tile.size() > 1 ? 16U : 8U});
    if (itemsOf(tile) > 1 &&
        (loops || (tile.size() > 1 && itemsOf(tile) * bytesOf(traffic) > usualBytes)))
      allowManyRegisters(kernel, *thread, tile.size() > 1 ? 1 : 4);
    inlineTile(*cast<CallBase>(whole->user_back()));
    if (tile.front().spacing == 1 && tile.front().items > 1)
      optimiser.run(thread, "instcombine<no-verify-fixpoint>,infer-alignment");
    return thread;
  }

  Function *makeDeep() {
    if (!loops)
      return nullptr;
    ValueToValueMapTy map;
    Function *deep = CloneFunction(&item, map);
    if (!batchLoads(*deep))
      return nullptr;
    forgetAliasing(*deep);
    Function *thread = makeCaller(kernel, slots, *deep);
    allowManyRegisters(kernel, *thread);
    return thread;
  }

  void finish(abi::Descriptor &descriptor) {
    descriptor.hasLoops = loops;
    forgetAliasing(item);
  }

private:
  const KernelIr &kernel;
  const Slots &slots;
  Optimiser optimiser;
  Function &item;
  bool loops;
};

} // namespace

bool fitsBadly(const Group &group, Function &item, const Footprint &footprint) {
  return fitOf(group, item, footprint) == Fit::Badly;
}

TunedItems tuneItem(const KernelIr &kernel, const Slots &slots, const Footprint &footprint,
                    const KernelCost &cost, Groups &groups, abi::Descriptor &descriptor) {
  // Each item of a tile has its own copy of the locals.
  if (cost.isHuge || descriptor.frameBytes > largestTunedFrame)
    return {};
  Group &group = groups.plain;
  descriptor.hasLoops = hasLoops(*kernel.item);
  // Only beside a loop is it cheap to store a reduction's values.
  if (kernel.combine && !descriptor.hasLoops)
    return {};
  if (kernel.kernel.rank == 1 && !descriptor.hasLoops) {
    const Fit fit = fitOf(group, *kernel.item, footprint);
    if (fit == Fit::Badly || fit == Fit::Needless)
      group = {};
    if (fit == Fit::Well || fit == Fit::Needless)
      return {};
  }
  if (!isSelfContained(kernel))
    return {};

  Tuner tuner(kernel, slots);
  if (kernel.combine && !tuner.itemHasLoops())
    return {};
  const std::vector<Traffic> traffic = measureTraffic(kernel, footprint);
  TunedItems items = tuner.share(traffic, descriptor);
  if (Function *tiled = tuner.makeTiled(traffic, !group.denseRuns.empty(), descriptor.tile)) {
    items[abi::Variant::Tiled] = {.item = tiled, .loop = "__gpuc_loop_tiles"};
    group = {};
  }
  // The variants that share rows serve few items too.
  const bool isShared =
      descriptor.walksRows && (descriptor.stageBytes != 0 || descriptor.hasLanesVariant);
  if (Function *deep = isShared ? nullptr : tuner.makeDeep()) {
    items[abi::Variant::Deep] = {.item = deep,
                                 .loop = "__gpuc_loop_" + std::to_string(kernel.kernel.rank)};
    descriptor.hasDeepVariant = true;
  }
  if (kernel.combine && !items.empty())
    items[abi::Variant::Combining] = {.item = kernel.item, .loop = "__gpuc_reduce_stored"};
  tuner.finish(descriptor);
  return items;
}

void describeLaunch(const Footprint &footprint, const Runs &runs, const Groups &groups,
                    const KernelCost &cost, abi::Descriptor &descriptor) {
  const auto dense = map_range((groups.binned.function ? groups.binned : groups.plain).denseRuns,
                               std::mem_fn(&DenseRun::run));
  descriptor.footprint = footprint.describe(runs.covers, {dense.begin(), dense.end()});
  descriptor.itemsPerThread = groups.plain.items;
  descriptor.hasFastVariant = groups.plain.function || !cost.isHuge;
}

void generateTunedEntries(const KernelIr &kernel, const Slots &slots,
                          const abi::Descriptor &descriptor, const TunedItems &items) {
  for (const auto &[variant, plan] : items)
    generateEntry(kernel, slots, descriptor, plan, variant);
}

} // namespace gpuc::codegen
