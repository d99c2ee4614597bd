#include "codegen/contention/bins.h"

#include "bundler/kernel_abi.h"
#include "codegen/contention/warps.h"
#include "codegen/entry.h"
#include "codegen/teams/lowering.h"

#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using bundler::Slot;
constexpr std::int64_t endOfObject = bundler::Access::endOfObject;

constexpr std::size_t mostColumns = 16;

bool mayOverlap(const Column &a, const Column &b) {
  if (a.end != endOfObject)
    return Span{a.begin, a.end}.overlaps({b.begin, b.end});
  return Span{a.begin, a.begin + a.operation.bytes()}.overlaps(
      {b.begin, b.begin + b.operation.bytes()});
}

/// A stretch of an object, or a field of each of a buffer's elements.
std::optional<Column> columnOf(const Reach &reach, const Terms &terms) {
  const Operation operation = *Operation::of(*reach.access.instruction);
  const bundler::Access &formula = reach.formula;
  const std::int64_t bytes = operation.bytes();
  if (formula.end != endOfObject)
    return Column{operation, divideCeilSigned(formula.begin, bytes) * bytes, formula.end, bytes};
  const Terms::Sum offset = terms.unwrapped(formula.offset);
  const std::int64_t element = formula.unit;
  // The sum ignores wrapping, which only moves an index by whole elements.
  if (element % bytes != 0 ||
      any_of(offset.parts, [&](const auto &part) { return part.second % element != 0; }))
    return std::nullopt;
  return Column{operation, mod(offset.constant, element), endOfObject, element};
}

/// Empty if some place may be updated by two operations, which do not commute.
std::vector<Column> columnsOf(ArrayRef<const Reach *> reaches, const Terms &terms) {
  const auto operationOf = [](const Reach *reach) {
    return *Operation::of(*reach->access.instruction);
  };
  if (all_equal(map_range(reaches, operationOf))) {
    const Operation only = operationOf(reaches.front());
    std::int64_t end = endOfObject;
    for (const Reach *reach : reaches)
      end = std::max(end, reach->formula.end);
    return {{only, 0, end, only.bytes()}};
  }

  std::vector<Column> columns;
  for (const Reach *reach : reaches) {
    const std::optional<Column> column = columnOf(*reach, terms);
    if (column && is_contained(columns, *column))
      continue;
    if (!column || columns.size() == mostColumns ||
        any_of(columns, [&](const Column &other) { return mayOverlap(*column, other); }))
      return {};
    columns.push_back(*column);
  }
  return columns;
}

bool isBlindUpdate(const Reach *reach) {
  return Operation::of(*reach->access.instruction) && reach->access.instruction->use_empty() &&
         reach->formula.role != bundler::Access::Role::Owned;
}

std::uint32_t roomFor(const AtomicRMWInst &update, TargetKind target) {
  // Sixteen copies of 256 words, with their padding.
  constexpr std::uint32_t usual = 17 << 10;
  if (target != TargetKind::Nvptx)
    return usual;
  // In NVIDIA's scratch, all but 32-bit integers take a loop that lanes repeat when they meet.
  if (!update.getType()->isIntegerTy(32))
    return 2 * usual;
  // Lanes that add 1 at one address are counted, which is quicker than keeping them apart.
  const auto *operand = dyn_cast<ConstantInt>(update.getValOperand());
  return update.getOperation() == AtomicRMWInst::Add && operand && operand->isOne() ? 0 : usual;
}

/// Turns an entry of the fast variant into the binned one.
class BinnedEntry {
public:
  BinnedEntry(const Bins &planned, const Slots &cells, Function &changed)
      : bins(planned), slots(cells), entry(changed), module(*changed.getParent()),
        loop(cast<CallInst>(changed.front().getTerminator()->getPrevNode())),
        builder(&*changed.front().getFirstNonPHIOrDbgOrAlloca()) {
    builder.SetCurrentDebugLocation(loop->getDebugLoc());
  }

  void build(const bundler::Descriptor &descriptor) {
    layOut(descriptor.leastBinBytes);
    forEachColumn("__gpuc_clear_bins_",
                  [](const Place &, const Column &) { return SmallVector<Value *>{}; });
    callConvergent(builder, "__gpuc_bins_barrier", builder.getVoidTy(), {});
    redirect();

    const std::string form = bins.group.function ? "groups" : std::to_string(descriptor.rank);
    loop->setCalledFunction(
        module.getOrInsertFunction("__gpuc_stride_" + form, loop->getFunctionType()));
    builder.SetInsertPoint(loop->getNextNode());
    builder.SetCurrentDebugLocation(loop->getDebugLoc());
    callConvergent(builder, "__gpuc_bins_barrier", builder.getVoidTy(), {});
    forEachColumn("__gpuc_flush_bins_", [&](const Place &place, const Column &column) {
      Value *home = builder.CreateAddrSpaceCast(place.buffer, builder.getPtrTy());
      return SmallVector<Value *>{builder.CreatePtrAdd(home, builder.getInt64(column.begin)),
                                  column.operation.apply(module), column.operation.update(module)};
    });
  }

private:
  struct Place {
    Argument *buffer;
    Value *bytes;
    /// Of the first copy.
    Value *address;
    ArrayRef<Column> columns;
  };

  [[nodiscard]] Argument *parameter(Slot::Kind kind, RegionId region) const {
    const auto cell = find_if(slots.parameters, [&](std::uint32_t number) {
      return slots.cells[number].slot.kind == kind && slots.cells[number].slot.source == region;
    });
    return entry.getArg(cell - slots.parameters.begin());
  }

  /// A copy has all the buffers, one after another.
  void layOut(std::uint32_t room) {
    Value *scratch = blockScratch(builder, builder.getInt64(0));
    Value *total = builder.getInt32(0);
    unsigned widest = 0;
    for (const auto &[region, columns] : bins.buffers) {
      Value *bytes = builder.CreateTrunc(parameter(Slot::Kind::Size, region), builder.getInt32Ty());
      places.push_back({parameter(Slot::Kind::Address, region), bytes,
                        builder.CreatePtrAdd(scratch, total), columns});
      Value *rounded = builder.CreateAdd(bytes, builder.getInt32(bundler::wideAccess - 1));
      total =
          builder.CreateAdd(total, builder.CreateAnd(rounded, ~0U << Log2_64(bundler::wideAccess)));
      for (const Column &column : columns)
        widest = std::max(widest, column.operation.bytes());
    }
    // With an odd number of words between them, the copies of one bin lie in different banks.
    pitch = builder.CreateAdd(total, builder.getInt32(widest));
    copies = callConvergent(builder, "__gpuc_bin_copies", builder.getInt32Ty(),
                            {pitch, builder.getInt32(room)});
  }

  void forEachColumn(StringRef function,
                     function_ref<SmallVector<Value *>(const Place &, const Column &)> more) {
    for (const Place &place : places) {
      for (const Column &column : place.columns) {
        Value *end = column.end == endOfObject ? place.bytes : builder.getInt32(column.end);
        const unsigned bytes = column.operation.bytes();
        Value *count = builder.CreateUDiv(
            builder.CreateAdd(end, ConstantInt::getSigned(builder.getInt32Ty(),
                                                          column.stride - column.begin - bytes)),
            builder.getInt32(column.stride));
        SmallVector<Value *> arguments{
            builder.CreatePtrAdd(place.address, builder.getInt32(column.begin)),
            count,
            builder.getInt32(column.stride),
            copies,
            pitch,
            column.operation.identity()};
        append_range(arguments, more(place, column));
        callConvergent(builder, function + Twine(8 * bytes), builder.getVoidTy(), arguments);
      }
    }
  }

  /// So far, the entry only puts each parameter into its cell.
  void redirect() {
    Value *shift = builder.CreateMul(
        callConvergent(builder, "__gpuc_own_bin_copy", builder.getInt32Ty(), {copies}), pitch);
    for (const Place &place : places) {
      Value *given = place.buffer;
      if (given->getType() != builder.getPtrTy())
        given = given->user_back();
      given->replaceAllUsesWith(builder.CreatePtrAdd(place.address, shift));
    }
  }

  const Bins &bins;
  const Slots &slots;
  Function &entry;
  Module &module;
  CallInst *loop;
  IRBuilder<> builder;
  SmallVector<Place> places;
  Value *pitch = nullptr;
  Value *copies = nullptr;
};

} // namespace

Bins planBins(const KernelIr &kernel, const PointsTo &pointsTo, const Footprint &footprint,
              Slots &slots) {
  Bins bins;
  if (kernel.target == TargetKind::Cpu || kernel.combine || kernel.team || ordersAccesses(kernel))
    return bins;
  std::map<RegionId, SmallVector<const Reach *>> byRegion;
  for (const Reach &reach : footprint.reaches)
    byRegion[reach.formula.object].push_back(&reach);

  // Such a buffer grows with the space, and would keep the launch from using the others' bins.
  const auto isSpread = [&](const Reach *reach) {
    return all_of(seq(kernel.kernel.rank), [&](std::uint32_t dimension) {
      return movesWithIndex(footprint.terms, reach->formula.offset, dimension);
    });
  };
  for (const auto &[region, reaches] : byRegion) {
    const Region &source = pointsTo.regions[region];
    if (!all_of(reaches, isBlindUpdate) || any_of(reaches, isSpread) ||
        slots.placements[region].isPatchedIn ||
        kernel.signatures.types[source.type].bytes > bundler::mostScratchBytes)
      continue;
    std::vector<Column> columns = columnsOf(reaches, footprint.terms);
    if (columns.empty())
      continue;
    bins.buffers[region] = std::move(columns);
    slots.require(SlotKind::Address, {.kind = Slot::Kind::Address, .source = region});
    slots.require(SlotKind::Int64, {.kind = Slot::Kind::Size, .source = region});
    for (const Reach *reach : reaches) {
      auto &update = cast<AtomicRMWInst>(*reach->access.instruction);
      bins.room = std::max(bins.room, roomFor(update, kernel.target));
      markBinned(update);
    }
  }
  return bins;
}

void generateBinnedEntry(const KernelIr &kernel, const Slots &slots, const Bins &bins,
                         bundler::Descriptor &descriptor, const std::string &name) {
  if (bins.buffers.empty())
    return;
  for (const RegionId region : make_first_range(bins.buffers))
    descriptor.binned.push_back(slots.objectOf(region));
  descriptor.binnedItems = bins.group.items;
  descriptor.leastBinBytes = bins.room;
  Function *entry =
      generateEntry(kernel, slots, bins.group, descriptor, bundler::Variant::Fast, name);
  BinnedEntry(bins, slots, *entry).build(descriptor);
}

} // namespace gpuc::codegen
