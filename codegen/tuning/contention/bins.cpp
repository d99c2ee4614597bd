#include "codegen/tuning/contention/bins.h"

#include "abi/kernel_abi.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;
constexpr std::int64_t endOfObject = abi::Access::endOfObject;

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
  const abi::Access &formula = reach.formula;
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
         reach->formula.role != abi::Access::Role::Owned;
}

std::uint32_t roomFor(const AtomicRMWInst &update, const Target &target) {
  // Sixteen copies of 256 words, with their padding.
  constexpr std::uint32_t usual = 17 << 10;
  return target.isGpu ? usual * (target.binRoomFactor ? target.binRoomFactor(update) : 1) : 0;
}

} // namespace

Bins planBins(const KernelIr &kernel, const PointsTo &pointsTo, const Boundary &boundary,
              const Footprint &footprint, const KernelCost &cost, Slots &slots) {
  Bins bins;
  if (kernel.combine || cost.isHuge || ordersAccesses(kernel))
    return bins;
  std::map<AreaId, SmallVector<const Reach *>> byArea;
  for (const Reach &reach : footprint.reaches)
    byArea[reach.formula.object].push_back(&reach);

  // Such a buffer grows with the space, and would keep the launch from using the others' bins.
  const auto isSpread = [&](const Reach *reach) {
    return all_of(seq(kernel.kernel.rank), [&](std::uint32_t dimension) {
      return movementOf(footprint.terms, reach->formula.offset, {dimension}).spreads;
    });
  };
  for (const auto &[area, reaches] : byArea) {
    const Area &source = pointsTo.areas[area];
    const Usage &usage = boundary.usage[area];
    if (usage.isRelated || usage.areBitsUsed || !all_of(reaches, isBlindUpdate) ||
        any_of(reaches, isSpread) || slots.placements[area].isPatchedIn || source.isRow ||
        kernel.signatures.types[source.type].bytes > abi::mostScratchBytes)
      continue;
    std::vector<Column> columns = columnsOf(reaches, footprint.terms);
    if (columns.empty())
      continue;
    bins.buffers[area] = std::move(columns);
    slots.require(SlotKind::Address, {.kind = Slot::Kind::Address, .source = area});
    slots.require(SlotKind::Int64, {.kind = Slot::Kind::Size, .source = area});
    // Bins start at the pointer, so the launch uses them only if nothing lies before that.
    if (source.isAllocation())
      slots.require(SlotKind::Int64, {.kind = Slot::Kind::Before, .source = area});
    for (const Reach *reach : reaches) {
      auto &update = cast<AtomicRMWInst>(*reach->access.instruction);
      bins.room = std::max(bins.room, roomFor(update, kernel.target));
      update.setMetadata(binnedMark, MDNode::get(update.getContext(), {}));
    }
  }
  for (const Reach &reach : footprint.reaches)
    if (reach.access.instruction->isAtomic() && !bins.buffers.contains(reach.formula.object))
      reach.access.instruction->setMetadata(binnedMark, nullptr);
  return bins;
}

} // namespace gpuc::codegen
