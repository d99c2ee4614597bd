#include "codegen/lowering/probes.h"

#include "abi/kernel_abi.h"
#include "codegen/lowering/limits.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

std::uint64_t granuleOf(const Access &access) {
  Align alignment;
  if (const auto *copy = dyn_cast<MemTransferInst>(access.instruction); copy && !access.writes)
    alignment = copy->getSourceAlign().valueOrOne();
  else if (const auto *fill = dyn_cast<MemIntrinsic>(access.instruction))
    alignment = fill->getDestAlign().valueOrOne();
  else if (isa<LoadInst, StoreInst>(access.instruction))
    alignment = getLoadStoreAlignment(access.instruction);
  else if (access.instruction->isAtomic())
    alignment = Align(access.bytes);
  return access.bytes == 0 ? 1 : commonAlignment(alignment, access.bytes).value();
}

abi::Inspection::Deed deedOf(const abi::Access &formula, std::uint32_t constant) {
  using enum abi::Inspection::Deed;
  if (formula.isAtomic)
    return formula.writes ? AtomicWrite : AtomicRead;
  return !formula.writes                                         ? Read
         : formula.constant != 0 && formula.constant == constant ? ConstantWrite
                                                                 : Write;
}

class ProbeFinder {
public:
  ProbeFinder(const KernelIr &inspected, const PointsTo &analysis, Slots &parameters, Rows &looked)
      : kernel(inspected), pointsTo(analysis), slots(parameters), rows(looked),
        limits(inspected, analysis, parameters, looked), dominators(*inspected.item) {}

  Probes run(const Footprint &footprint, const Doubts &doubts) {
    probes.areas = doubts.areas;
    probes.areas.insert(doubts.ifShared.begin(), doubts.ifShared.end());
    probes.granuleBytes = abi::wideAccess;
    for (Instruction &instruction : instructions(*kernel.item))
      for (const Access &access : accessesOf(instruction))
        for (const Pointee &pointee : pointsTo.of(*access.pointer))
          probes.uses[&instruction].push_back({pointee.area, access.reads, access.writes});
    std::map<std::uint32_t, unsigned> stores;
    for (const Reach &reach : footprint.reaches)
      if (reach.formula.constant != 0 && doubts.areas.contains(reach.formula.object))
        ++stores[reach.formula.constant];
    const std::uint32_t commonest = stores.empty() ? 0 : max_element(stores, less_second())->first;
    for (const auto &[number, reach] : enumerate(footprint.reaches))
      if (probes.areas.contains(reach.formula.object))
        add({reach.access, static_cast<std::uint32_t>(number), reach.formula.object,
             deedOf(reach.formula, commonest)});
    return std::move(probes);
  }

private:
  /// Returns true if the two are sure to have one value. Loads from what nothing writes count too,
  /// since the clean-up has not merged those across a store.
  bool areEqual(const Value *a, const Value *b, unsigned depth) const {
    const auto *first = dyn_cast<Instruction>(a);
    const auto *second = dyn_cast<Instruction>(b);
    if (a == b || !first || !second || depth == 0 || !first->isSameOperationAs(second))
      return a == b;
    const auto isUnwritten = [&](const Pointee &each) {
      return pointsTo.areas[each.area].isHost() && !slots.placements[each.area].isWritten();
    };
    return (isa<GetElementPtrInst, CastInst, BinaryOperator>(first) ||
            (isa<LoadInst>(first) && all_of(pointsTo.of(first->getOperand(0)), isUnwritten))) &&
           all_of(zip(first->operand_values(), second->operand_values()), [&](const auto &pair) {
             return areEqual(std::get<0>(pair), std::get<1>(pair), depth - 1);
           });
  }

  /// An access adds nothing to the item's own plain write of the same bytes.
  [[nodiscard]] bool isCovered(const Access &access, AreaId area) const {
    constexpr unsigned deepest = 12;
    return access.bytes != 0 &&
           any_of(ArrayRef(probes.list).take_back(32), [&](const Probe &earlier) {
             return earlier.area == area && earlier.deed == abi::Inspection::Write &&
                    earlier.access.bytes >= access.bytes &&
                    dominators.dominates(earlier.access.instruction, access.instruction) &&
                    areEqual(*earlier.access.pointer, *access.pointer, deepest);
           });
  }

  void giveUp(AreaId area, const char *why) { probes.obstacles.try_emplace(area, why); }

  Value *shadowOf(IRBuilderBase &builder, Value *pointer, AreaId area) {
    return pointsTo.areas[area].isRow
               ? rows.load(builder, pointer, area, offsetof(abi::Row, shadow))
               : slots.load(*kernel.item, SlotKind::Int64,
                            {.kind = abi::Slot::Kind::Shadow, .source = area},
                            Slots::Need::Fallback);
  }

  void add(Probe probe) {
    const Access &access = probe.access;
    const AreaId area = probe.area;
    if (access.instruction->getFunction() != kernel.item)
      return giveUp(area, "the reduction's operator uses it");
    if (isCovered(access, area))
      return;
    IRBuilder<> builder(access.instruction);
    Value *origin = limits.originOf(*access.pointer, Slots::Need::Fallback);
    if (LimitsBuilder::mayBeAny(origin))
      return giveUp(area, "a pointer to it is kept in memory");
    Value *shadow = shadowOf(builder, *access.pointer, area);
    if (!isa<Constant>(origin))
      shadow = builder.CreateSelect(builder.CreateICmpEQ(origin, builder.getInt32(area)), shadow,
                                    builder.getInt64(0));
    probe.shadow = shadow;
    probes.list.push_back(probe);
    probes.granuleBytes = std::min<std::uint64_t>(probes.granuleBytes, granuleOf(access));
  }

  const KernelIr &kernel;
  const PointsTo &pointsTo;
  Slots &slots;
  Rows &rows;
  LimitsBuilder limits;
  DominatorTree dominators;
  Probes probes;
};

} // namespace

Probes prepareProbes(const KernelIr &kernel, const PointsTo &pointsTo, Slots &slots, Rows &rows,
                     const Footprint &footprint, const Doubts &doubts) {
  const char *obstacle =
      kernel.team.items != 0 ? "the kernel is one of teams"
      : all_of(kernel.functions, [&](const Function *each) { return kernel.isRoot(each); })
          ? nullptr
          : "the kernel is recursive";
  if (!obstacle && !(doubts.areas.empty() && doubts.ifShared.empty() && doubts.gathers.empty()))
    return ProbeFinder(kernel, pointsTo, slots, rows).run(footprint, doubts);
  Probes none;
  for (const AreaId area : doubts.areas)
    none.obstacles[area] = obstacle;
  return none;
}

} // namespace gpuc::codegen
