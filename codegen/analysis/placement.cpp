#include "codegen/analysis/placement.h"

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Direction;

Direction directionOf(bool reads, bool writes) {
  if (writes)
    return reads ? Direction::InOut : Direction::Out;
  return reads ? Direction::In : Direction::Unused;
}

bool anyContains(const std::vector<Span> &sorted, std::int64_t offset) {
  const auto after =
      upper_bound(sorted, offset, [](std::int64_t at, Span span) { return at < span.begin; });
  return after != sorted.begin() && after[-1].contains(offset);
}

/// Cuts `all` wherever the direction changes.
std::vector<abi::Piece> cutIntoPieces(std::vector<Span> all, std::vector<Span> reads,
                                      std::vector<Span> writes) {
  std::vector<std::int64_t> cuts;
  for (std::vector<Span> *spans : {&all, &reads, &writes}) {
    coalesce(*spans);
    for (const Span span : *spans)
      cuts.insert(cuts.end(), {span.begin, span.end});
  }
  sort(cuts);
  std::vector<abi::Piece> pieces;
  for (std::size_t k = 1; k < cuts.size(); ++k)
    if (const std::int64_t begin = cuts[k - 1]; begin < cuts[k] && anyContains(all, begin))
      pieces.push_back({static_cast<std::uint64_t>(begin),
                        static_cast<std::uint64_t>(cuts[k] - begin),
                        directionOf(anyContains(reads, begin), anyContains(writes, begin))});
  return pieces;
}

class Placer {
public:
  Placer(const KernelIr &placed, PointsTo &analysis, const Boundary &checked)
      : kernel(placed), pointsTo(analysis), boundary(checked) {}

  std::vector<Placement> run() {
    std::vector<bool> isDemoted(boundary.usage.size());
    for (;;) {
      placements.assign(boundary.usage.size(), {});
      for (auto [placement, usage] : zip(placements, boundary.usage)) {
        placement.isRelated = usage.isRelated;
        placement.testedAlignment = usage.testedAlignment;
        placement.isCompared = usage.isCompared;
      }
      for (AreaId area = 0; area < boundary.usage.size(); ++area)
        if (pointsTo.areas[area].kind == Area::Kind::Buffer)
          placeBuffer(area);
        else if (pointsTo.areas[area].kind == Area::Kind::Object)
          placeObject(area, isDemoted[area]);

      std::vector<std::pair<std::uint64_t, AreaId>> costs;
      std::uint64_t total = 0;
      for (const auto &[area, placement] : enumerate(placements))
        total += costs.emplace_back(parameterBytes(placement), area).first;
      if (total <= parameterBudget)
        return std::move(placements);
      sort(costs, std::greater());
      for (const auto &[cost, area] : costs) {
        if (area != 0 && total > parameterBudget) {
          isDemoted[area] = true;
          total -= cost;
        }
      }
    }
  }

private:
  void placeBuffer(AreaId area) {
    const std::vector<Touch> &touches = boundary.usage[area].touches;
    if (touches.empty())
      return;
    const Area &source = pointsTo.areas[area];
    placements[area].kind = Placement::Kind::Buffer;
    placements[area].isSingle =
        source.isRow && source.isTable && source.isAllocation() &&
        !boundary.usage[area].isAddressObserved && all_of(touches, [&](const Touch &touch) {
          return staysInFirst(*touch.access.pointer, pointsTo.bytesOf(area));
        });
    placements[area].pieces.push_back(
        {0, abi::Piece::all,
         directionOf(any_of(touches, [](const Touch &touch) { return touch.access.reads; }),
                     any_of(touches, [](const Touch &touch) { return touch.access.writes; }))});
  }

  /// Returns true if only members and their own indices lie between a row's load and the pointer.
  [[nodiscard]] bool staysInFirst(const Value *pointer, std::int64_t elementBytes) const {
    const DataLayout &layout = kernel.module().getDataLayout();
    APInt offset(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
    for (;;) {
      pointer = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
      const auto *step = dyn_cast<GEPOperator>(pointer);
      if (!step)
        return offset.ult(elementBytes) &&
               any_of(boundary.rowLoads, [&](const RowLoad &each) { return each.load == pointer; });
      if (!PatternMatch::match(step->getOperand(1), PatternMatch::m_Zero()))
        return false;
      pointer = step->getPointerOperand();
    }
  }

  std::vector<Placement::Pointer> pointersIn(AreaId area, Span span) {
    std::vector<Placement::Pointer> pointers;
    pointsTo.forEachLeaf(area, span, [&](const Leaf &leaf) {
      if (leaf.isPointer())
        pointers.push_back({leaf, pointsTo.follow(area, leaf)});
    });
    return pointers;
  }

  std::optional<Placement::Scalar> asScalar(AreaId area, const Touch &touch) {
    auto *load = dyn_cast<LoadInst>(touch.access.instruction);
    if (!load || !touch.isCertain || !touch.access.isPlain || !kernel.isRoot(load->getFunction()))
      return std::nullopt;
    const std::vector<Placement::Pointer> pointers = pointersIn(area, touch.span);
    if (pointers.empty() && slotKindFor(*load->getType()))
      return Placement::Scalar{load, touch.span.begin, std::nullopt};
    if (pointers.size() == 1 && pointers.front().leaf.span == touch.span &&
        load->getType()->isIntOrPtrTy())
      return Placement::Scalar{load, touch.span.begin, pointers.front()};
    return std::nullopt;
  }

  void placeObject(AreaId area, bool isDemoted) {
    const Usage &usage = boundary.usage[area];
    const abi::Type &type = kernel.signatures.types[pointsTo.areas[area].type];
    Placement &placement = placements[area];

    std::vector<Span> writes;
    for (const Touch &touch : usage.touches)
      if (touch.access.writes)
        writes.push_back(touch.span);
    coalesce(writes);

    std::vector<Span> reads;
    // A block's address would never be null.
    bool needsMemory = isDemoted || pointsTo.areas[area].mayBeNull() || placement.isPatchedIn ||
                       !writes.empty() || type.alignment > abiRow(SlotKind::Block).alignment;
    for (const Touch &touch : usage.touches) {
      const bool isConstant =
          none_of(writes, [&](Span write) { return write.overlaps(touch.span); });
      if (const auto scalar = isConstant && !isDemoted ? asScalar(area, touch) : std::nullopt)
        placement.scalars.push_back(*scalar);
      else if (touch.access.reads)
        reads.push_back(touch.span);
      needsMemory |= touch.access.instruction->isAtomic() || touch.access.instruction->isVolatile();
    }
    if (reads.empty() && writes.empty())
      return;

    coalesce(reads);
    std::vector<Span> all = reads;
    append_range(all, writes);
    // Two paths to one object must give one address, so their buffers must overlap.
    if (usage.isAddressObserved)
      all.push_back({0, static_cast<std::int64_t>(type.bytes)});
    placement.kind =
        needsMemory || usage.isAddressObserved ? Placement::Kind::Buffer : Placement::Kind::Block;
    placement.pieces = cutIntoPieces(all, reads, writes);
    for (const Span span : reads)
      append_range(placement.patches, pointersIn(area, span));
    for (const Placement::Pointer &patch : placement.patches)
      placements[patch.area].isPatchedIn = true;
  }

  static std::uint64_t parameterBytes(const Placement &placement) {
    std::set<std::pair<std::int64_t, Type *>> seen;
    std::uint64_t bytes =
        placement.kind == Placement::Kind::Block ? alignTo(placement.window().size(), 16) : 0;
    for (const Placement::Scalar &scalar : placement.scalars)
      if (seen.emplace(scalar.offset, scalar.load->getType()).second)
        bytes += scalar.pointer ? 16 : scalar.load->getType()->getScalarSizeInBits() / 8;
    return bytes;
  }

  const KernelIr &kernel;
  PointsTo &pointsTo;
  const Boundary &boundary;
  std::vector<Placement> placements;
};

} // namespace

Span Placement::window() const {
  return {static_cast<std::int64_t>(
              alignDown(pieces.front().offset, abiRow(SlotKind::Block).alignment)),
          static_cast<std::int64_t>(pieces.back().offset + pieces.back().bytes)};
}

bool Placement::isWritten() const {
  return any_of(pieces, [](const abi::Piece &piece) { return abi::isWritten(piece.direction); });
}

std::vector<Placement> placeObjects(const KernelIr &kernel, PointsTo &pointsTo,
                                    const Boundary &boundary) {
  return Placer(kernel, pointsTo, boundary).run();
}

} // namespace gpuc::codegen
