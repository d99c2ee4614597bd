// Pointers. The points-to analysis says which regions one may point to, and this says where in
// each.
#include "codegen/walker.h"

#include "codegen/markers.h"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::codegen {

using namespace llvm;

bool Walker::mayPointTo(const Value *pointer, RegionId region) const {
  return is_contained(map_range(pointsTo.of(pointer), std::mem_fn(&Target::region)), region);
}

bool Walker::mayBeNull(const Value *pointer) const {
  SmallSetVector<const Value *, 8> sources;
  sources.insert(pointer);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    const auto *source = dyn_cast<Instruction>(sources[k]);
    if (!isa_and_nonnull<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(source)) {
      if (!scalars.contains(source) && markerOf(*sources[k]) != Marker::Scratch)
        return true;
      continue;
    }
    for (const Value *operand : source->operand_values())
      if (operand->getType()->isPointerTy())
        sources.insert(operand);
  }
  return false;
}

/// A pointer that may be null has no offset to compare.
std::optional<RegionId> Walker::commonRegion(const Value *a, const Value *b) const {
  Targets targets = pointsTo.of(a);
  const Targets others = pointsTo.of(b);
  if (targets.empty() || others.empty() || mayBeNull(a) || mayBeNull(b))
    return std::nullopt;
  append_range(targets, others);
  const RegionId region = targets.front().region;
  const bool agree = all_of(targets, [&](const Target &each) { return each.region == region; });
  return agree && pointsTo.regions[region].isChecked() ? std::optional(region) : std::nullopt;
}

Walker::Address Walker::address(const Use &pointer, RegionId region) {
  const Address own = addressOf(pointer, region);
  const TermId offset = seenFrom(own.offset, pointer);
  return {offset, seenFrom(own.condition, pointer)};
}

Walker::Address Walker::addressOf(const Value *pointer, RegionId region) {
  if (!mayPointTo(pointer, region))
    return {Terms::zero, Terms::zero};
  if (isa<Argument>(pointer) && kernel.isRoot(&function))
    return {};
  if (const auto known = addresses.find({pointer, region}); known != addresses.end())
    return known->second;
  const auto unknown = [&]() -> Address {
    const TermId offset = terms.unknown(64, depthOf(pointer));
    return {offset, terms.unknownCondition(depthOf(pointer))};
  };
  if (loopHeadedBy(pointer))
    addresses[{pointer, region}] = unknown();
  const auto *instruction = dyn_cast<Instruction>(pointer);
  const SaveAndRestore deeper(recursion, recursion + 1);
  const std::optional<Address> derived = instruction && recursion < deepestRecursion
                                             ? deriveAddress(*instruction, region)
                                             : std::nullopt;
  const Address result =
      derived && !terms.isTooDeep(derived->offset) && !terms.isTooDeep(derived->condition)
          ? *derived
          : unknown();
  return addresses[{pointer, region}] = result;
}

TermId Walker::distanceOf(const GetElementPtrInst &gep) {
  const DataLayout &layout = gep.getDataLayout();
  TermId distance = Terms::zero;
  const Use *index = gep.idx_begin();
  for (auto level = gep_type_begin(gep); level != gep_type_end(gep); ++level, ++index) {
    StructType *record = level.getStructTypeOrNull();
    const TermId count = record ? Terms::one : reduced(*index, true);
    const std::uint64_t bytes = record ? layout.getStructLayout(record)->getElementOffset(
                                             cast<ConstantInt>(index->get())->getZExtValue())
                                       : level.getSequentialElementStride(layout);
    distance = terms.add(distance,
                         terms.multiply(count, terms.constant(static_cast<std::int64_t>(bytes))));
  }
  return distance;
}

Walker::Address Walker::mergeAddresses(ArrayRef<std::pair<TermId, const Use *>> choices,
                                       RegionId region) {
  std::optional<TermId> offset;
  TermId condition = Terms::zero;
  bool isAlways = true;
  for (const auto &[taken, pointer] : choices) {
    const Address choice = address(*pointer, region);
    isAlways &= choice.condition == Terms::one;
    condition = terms.either(condition, terms.both(taken, choice.condition));
    if (choice.condition != Terms::zero)
      offset = offset ? terms.select(taken, choice.offset, *offset) : choice.offset;
  }
  return {offset.value_or(Terms::zero), isAlways ? Terms::one : condition};
}

std::optional<Walker::Address> Walker::deriveAddress(const Instruction &instruction,
                                                     RegionId region) {
  if (!instruction.getType()->isPointerTy())
    return std::nullopt;
  if (markerOf(instruction) == Marker::Scratch)
    return Address{};
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return loadedAddress(*load, region);
  if (const auto *gep = dyn_cast<GetElementPtrInst>(&instruction)) {
    const Address base = address(gep->getOperandUse(0), region);
    return Address{terms.add(base.offset, distanceOf(*gep)), base.condition};
  }
  if (isa<AddrSpaceCastInst>(instruction))
    return address(instruction.getOperandUse(0), region);
  if (isa<SelectInst>(instruction)) {
    const TermId test = condition(instruction.getOperandUse(0));
    return mergeAddresses({{terms.invert(test), &instruction.getOperandUse(2)},
                           {test, &instruction.getOperandUse(1)}},
                          region);
  }
  const auto *phi = dyn_cast<PHINode>(&instruction);
  if (!phi || isIrreducible)
    return std::nullopt;
  const Address first = mergeAddresses(choicesOf(*phi), region);
  if (!loopHeadedBy(phi))
    return first;
  if (const std::optional<TermId> offset = inductionValue(*phi, region))
    return Address{*offset, first.condition};
  return exchangedAddress(*phi, region);
}

/// The pointers that an object holds are to the start of a region, or to its end.
std::optional<Walker::Address> Walker::loadedAddress(const LoadInst &load, RegionId region) {
  const Region &target = pointsTo.regions[region];
  const auto sizeOf = [&] { return input(SlotKind::Int64, abi::Slot::Kind::Size, region); };
  if (const Placement::Scalar *scalar = scalars.lookup(&load).second; scalar && scalar->pointer)
    return Address{scalar->pointer->leaf.type->kind == abi::Type::Kind::End ? sizeOf()
                                                                            : Terms::zero};
  if (any_of(pointsTo.of(load.getPointerOperand()), [&](const Target &from) {
        return pointsTo.regions[from.region].kind != Region::Kind::Object;
      }))
    return std::nullopt;

  const Address slot = address(load.getOperandUse(0), target.parent);
  const auto isAt = [&](std::int64_t offset) {
    return terms.both(slot.condition, terms.equal(slot.offset, terms.constant(offset)));
  };
  const TermId isStart = isAt(target.pointer.span.begin);
  const abi::Extent &extent = target.pointer.type->extent;
  const std::int64_t end = target.pointer.span.begin + extent.offset;
  if (extent.kind != abi::Extent::Kind::EndPointer ||
      none_of(pointsTo.of(load.getPointerOperand()), [&](const Target &from) {
        return from.region == target.parent && from.offset == end;
      }))
    return Address{Terms::zero, isStart};
  const TermId isEnd = isAt(end);
  return Address{terms.select(isEnd, sizeOf(), Terms::zero), terms.either(isStart, isEnd)};
}

/// An element of a short array that crosses by value, at an index without data. Its bounds are
/// checked like any others.
std::optional<TermId> Walker::lookUp(const LoadInst &load) {
  constexpr std::int64_t mostEntries = 32;
  const Targets targets = pointsTo.of(load.getPointerOperand());
  const std::optional<SlotKind> kind = slotKindFor(*load.getType());
  if (targets.size() != 1 || !kind || !kernel.isRoot(&function))
    return std::nullopt;
  const RegionId region = targets.front().region;
  const std::int64_t start = targets.front().offset;
  const std::int64_t step = targets.front().stride;
  const Span reach = targets.front().reach;
  const std::int64_t bytes = abiRow(*kind).bytes;
  if (pointsTo.regions[region].kind != Region::Kind::Object ||
      slots.placements[region].kind != Placement::Kind::Block || step < bytes ||
      reach.size() > mostEntries * step)
    return std::nullopt;
  const TermId offset = address(load.getOperandUse(0), region).offset;
  if (terms.traitsOf(offset).hasData)
    return std::nullopt;

  const std::uint32_t cell =
      slots.require(SlotKind::Block, {.kind = abi::Slot::Kind::Address, .source = region});
  std::optional<TermId> value;
  for (std::int64_t at = start + divideCeilSigned(reach.begin - start, step) * step;
       at + bytes <= reach.end; at += step) {
    const TermId entry = terms.input({cell, at - slots.placements[region].window().begin, bytes});
    value = value ? terms.select(terms.less(offset, terms.constant(at)), *value, entry) : entry;
  }
  return value;
}

/// Pointers that a loop only swaps keep their offsets.
std::optional<Walker::Address> Walker::exchangedAddress(const PHINode &phi, RegionId region) {
  const Loop *loop = loopHeadedBy(&phi);
  const auto nextOf = [&](const PHINode &each) {
    const auto *next = each.getNumIncomingValues() == 2 && loop->getLoopLatch()
                           ? dyn_cast<PHINode>(each.getIncomingValueForBlock(loop->getLoopLatch()))
                           : nullptr;
    return next && next->getParent() == loop->getHeader() ? next : nullptr;
  };
  // Two that change places in every iteration are never in the same place.
  if (const PHINode *other = nextOf(phi); other && nextOf(*other) == &phi) {
    if (const std::optional<Count> count = countOf(*loop)) {
      const TermId isEven =
          terms.equal(terms.make(Kind::Remainder, count->counter, terms.constant(2)), Terms::zero);
      return mergeAddresses({{terms.invert(isEven), choicesOf(*other).front().second},
                             {isEven, choicesOf(phi).front().second}},
                            region);
    }
  }

  std::optional<TermId> offset;
  SmallSetVector<const Instruction *, 8> choices;
  choices.insert(&phi);
  for (std::size_t k = 0; k < choices.size(); ++k) {
    for (const Use &source : choices[k]->operands()) {
      if (!mayPointTo(source, region))
        continue;
      if (!isFixed(source, loop)) {
        if (!isa<PHINode, SelectInst>(source))
          return std::nullopt;
        choices.insert(cast<Instruction>(source));
      } else if (const TermId own = address(source, region).offset; offset.value_or(own) == own) {
        offset = own;
      } else {
        return std::nullopt;
      }
    }
  }
  return Address{offset.value_or(Terms::zero), terms.unknownCondition(depthOf(&phi))};
}

} // namespace gpuc::codegen
