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

class ProbeFinder {
public:
  ProbeFinder(const KernelIr &inspected, const PointsTo &analysis, Slots &parameters, Rows &looked)
      : kernel(inspected), pointsTo(analysis), slots(parameters), rows(looked),
        limits(inspected, analysis, parameters, looked), dominators(*inspected.item) {}

  Probes run(const Footprint &footprint, const Doubts &doubts) {
    probes.areas = doubts.areas;
    // Rows that are only read may lie among the written ones, and no footprint says where.
    for (const Reach &reach : footprint.reaches)
      if (reach.formula.isToRow && !slots.placements[reach.formula.object].isWritten())
        probes.areas.insert(reach.formula.object);
    probes.granuleBytes = abi::wideAccess;
    for (Instruction &instruction : instructions(*kernel.item))
      for (const Access &access : accessesOf(instruction))
        for (const Pointee &pointee : pointsTo.of(*access.pointer))
          probes.uses[&instruction].push_back({pointee.area, access.reads, access.writes});
    const Use *last = nullptr;
    for (const auto &[number, reach] : enumerate(footprint.reaches))
      if (probes.areas.contains(reach.formula.object) &&
          std::exchange(last, reach.access.pointer) != reach.access.pointer)
        add(reach.access, number);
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
  [[nodiscard]] bool isCovered(const Access &access) const {
    constexpr unsigned deepest = 12;
    return access.bytes != 0 &&
           any_of(ArrayRef(probes.list).take_back(32), [&](const Probe &earlier) {
             return earlier.access.writes && earlier.access.isPlain &&
                    earlier.access.bytes >= access.bytes &&
                    dominators.dominates(earlier.access.instruction, access.instruction) &&
                    areEqual(*earlier.access.pointer, *access.pointer, deepest);
           });
  }

  Value *shadowOf(IRBuilderBase &builder, Value *pointer, AreaId area) {
    return pointsTo.areas[area].isRow
               ? rows.load(builder, pointer, area, offsetof(abi::Row, shadow))
               : slots.load(*kernel.item, SlotKind::Int64,
                            {.kind = abi::Slot::Kind::Shadow, .source = area},
                            Slots::Need::Fallback);
  }

  void add(const Access &access, std::uint32_t number) {
    if (access.instruction->getFunction() != kernel.item) {
      probes.obstacle = "the reduction's operator uses it";
      return;
    }
    if (isCovered(access))
      return;
    IRBuilder<> builder(access.instruction);
    Value *origin = limits.originOf(*access.pointer, Slots::Need::Fallback);
    if (LimitsBuilder::mayBeAny(origin))
      probes.obstacle = "a pointer to it is kept in memory";
    Value *shadow = builder.getInt64(0);
    for (const Pointee &pointee : pointsTo.of(*access.pointer)) {
      if (!probes.areas.contains(pointee.area))
        continue;
      Value *own = shadowOf(builder, *access.pointer, pointee.area);
      shadow = isa<Constant>(origin)
                   ? own
                   : builder.CreateSelect(
                         builder.CreateICmpEQ(origin, builder.getInt32(pointee.area)), own, shadow);
    }
    probes.list.push_back({access, number, shadow});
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
  Probes none;
  if (doubts.areas.empty())
    return none;
  if (kernel.team.items != 0)
    none.obstacle = "the kernel is one of teams";
  else if (!all_of(kernel.functions, [&](const Function *each) { return kernel.isRoot(each); }))
    none.obstacle = "the kernel is recursive";
  return none.obstacle.empty() ? ProbeFinder(kernel, pointsTo, slots, rows).run(footprint, doubts)
                               : none;
}

} // namespace gpuc::codegen
