// Pointers. The points-to analysis says which areas one may point to, and this says where in
// each.
#include "codegen/analysis/walker/walker.h"

#include "codegen/ir/markers.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Returns the least and the greatest number in a constant, if all have the given type.
std::optional<std::pair<std::int64_t, std::int64_t>> rangeOf(const Constant &constant, Type *type) {
  if (constant.isNullValue())
    return {{0, 0}};
  if (const auto *number = dyn_cast<ConstantInt>(&constant); number && number->getType() == type)
    return {{number->getSExtValue(), number->getSExtValue()}};
  std::optional<std::pair<std::int64_t, std::int64_t>> range;
  for (unsigned k = 0; constant.getType()->isAggregateType() && constant.getAggregateElement(k);
       ++k) {
    const auto part = rangeOf(*constant.getAggregateElement(k), type);
    if (!part)
      return std::nullopt;
    range = {std::min(part->first, range.value_or(*part).first),
             std::max(part->second, range.value_or(*part).second)};
  }
  return range;
}

} // namespace

bool Walker::mayPointTo(const Value *pointer, AreaId area) const {
  return is_contained(map_range(pointsTo.of(pointer), std::mem_fn(&Pointee::area)), area);
}

bool Walker::mayBeNull(const Value *pointer) const {
  const auto isResult = [&](const Value *value) {
    return kernel.isRoot(&function) && isa<Argument>(value) && value != function.getArg(0);
  };
  SmallSetVector<const Value *, 8> sources;
  sources.insert(pointer);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    const auto *source = dyn_cast<Instruction>(sources[k]);
    if (!isa_and_nonnull<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(source)) {
      if (!scalars.contains(source) && markerOf(*sources[k]) != Marker::Scratch &&
          !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(sources[k])) &&
          !isResult(sources[k]))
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
std::optional<AreaId> Walker::commonArea(const Value *a, const Value *b) const {
  Pointees pointees = pointsTo.of(a);
  const Pointees others = pointsTo.of(b);
  if (pointees.empty() || others.empty() || pointsTo.areas[pointees.front().area].isRow ||
      mayBeNull(a) || mayBeNull(b))
    return std::nullopt;
  append_range(pointees, others);
  const AreaId area = pointees.front().area;
  const bool agree = all_of(pointees, [&](const Pointee &each) { return each.area == area; });
  if (!agree || pointsTo.areas[area].isChecked())
    return agree ? std::optional(area) : std::nullopt;
  // All tables are one area, and so are both values of an operator. Each has its own offsets.
  SmallVector<const Value *> tables;
  getUnderlyingObjects(a, tables, nullptr, 0);
  getUnderlyingObjects(b, tables, nullptr, 0);
  return all_equal(tables) ? std::optional(area) : std::nullopt;
}

Walker::Address Walker::address(const Use &pointer, AreaId area) {
  const Address own = addressOf(pointer, area);
  const TermId offset = seenFrom(own.offset, pointer);
  return {offset, seenFrom(own.condition, pointer)};
}

Walker::Address Walker::addressOf(const Value *pointer, AreaId area) {
  if (!mayPointTo(pointer, area))
    return {Terms::zero, Terms::zero};
  if ((isa<Argument>(pointer) && kernel.isRoot(&function)) || isa<AllocaInst>(pointer))
    return {};
  if (std::int64_t offset = 0;
      isa<Constant>(pointer) && isa<GlobalVariable>(GetPointerBaseWithConstantOffset(
                                    pointer, offset, function.getDataLayout())))
    return {terms.constant(offset)};
  if (const auto known = addresses.find({pointer, area}); known != addresses.end())
    return known->second;
  const auto unknown = [&]() -> Address {
    const TermId offset = terms.unknown(64, depthOf(pointer));
    return {offset, terms.unknownCondition(depthOf(pointer))};
  };
  if (loopHeadedBy(pointer))
    addresses[{pointer, area}] = unknown();
  const auto *instruction = dyn_cast<Instruction>(pointer);
  const SaveAndRestore deeper(recursion, recursion + 1);
  const std::optional<Address> derived = instruction && recursion < deepestRecursion
                                             ? deriveAddress(*instruction, area)
                                             : std::nullopt;
  const Address result =
      derived && !terms.isTooDeep(derived->offset) && !terms.isTooDeep(derived->condition)
          ? *derived
          : unknown();
  return addresses[{pointer, area}] = result;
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
                                       AreaId area) {
  std::optional<TermId> offset;
  TermId condition = Terms::zero;
  bool isAlways = true;
  for (const auto &[taken, pointer] : choices) {
    const Address choice = address(*pointer, area);
    isAlways &= choice.condition == Terms::one;
    condition = terms.either(condition, terms.both(taken, choice.condition));
    if (choice.condition != Terms::zero)
      offset = offset ? terms.select(taken, choice.offset, *offset) : choice.offset;
  }
  return {offset.value_or(Terms::zero), isAlways ? Terms::one : condition};
}

std::optional<Walker::Address> Walker::deriveAddress(const Instruction &instruction, AreaId area) {
  if (!instruction.getType()->isPointerTy())
    return std::nullopt;
  if (markerOf(instruction) == Marker::Scratch)
    return Address{};
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return loadedAddress(*load, area);
  if (const auto *gep = dyn_cast<GetElementPtrInst>(&instruction)) {
    const Address base = address(gep->getOperandUse(0), area);
    return Address{terms.add(base.offset, distanceOf(*gep)), base.condition};
  }
  if (isa<AddrSpaceCastInst>(instruction))
    return address(instruction.getOperandUse(0), area);
  if (isa<SelectInst>(instruction)) {
    const TermId test = condition(instruction.getOperandUse(0));
    return mergeAddresses({{terms.invert(test), &instruction.getOperandUse(2)},
                           {test, &instruction.getOperandUse(1)}},
                          area);
  }
  const auto *phi = dyn_cast<PHINode>(&instruction);
  if (!phi || isIrreducible)
    return std::nullopt;
  const Address first = mergeAddresses(choicesOf(*phi), area);
  if (!loopHeadedBy(phi))
    return first;
  if (const std::optional<TermId> offset = inductionValue(*phi, area))
    return Address{*offset, first.condition};
  return exchangedAddress(*phi, area);
}

/// The pointers that an object holds are to the start of an area, or to its end.
std::optional<Walker::Address> Walker::loadedAddress(const LoadInst &load, AreaId area) {
  const Area &pointee = pointsTo.areas[area];
  const auto sizeOf = [&] { return input(SlotKind::Int64, abi::Slot::Kind::Size, area); };
  if (const Placement::Scalar *scalar = scalars.lookup(&load).second; scalar && scalar->pointer)
    return Address{scalar->pointer->leaf.type->kind == abi::Type::Kind::End ? sizeOf()
                                                                            : Terms::zero};
  if (any_of(pointsTo.of(load.getPointerOperand()), [&](const Pointee &from) {
        return pointsTo.areas[from.area].kind != Area::Kind::Object;
      }))
    return std::nullopt;

  const Address slot = address(load.getOperandUse(0), pointee.parent);
  const auto isAt = [&](std::int64_t offset) {
    return terms.both(slot.condition, terms.equal(slot.offset, terms.constant(offset)));
  };
  const TermId isStart = isAt(pointee.pointer.span.begin);
  const abi::Extent &extent = pointee.pointer.type->extent;
  const std::int64_t end = pointee.pointer.span.begin + extent.offset;
  if (extent.kind != abi::Extent::Kind::EndPointer ||
      none_of(pointsTo.of(load.getPointerOperand()), [&](const Pointee &from) {
        return from.area == pointee.parent && from.offset == end;
      }))
    return Address{Terms::zero, isStart};
  const TermId isEnd = isAt(end);
  return Address{terms.select(isEnd, sizeOf(), Terms::zero), terms.either(isStart, isEnd)};
}

/// An element of a constant table of integers lies between the least and the greatest of them.
std::optional<TermId> Walker::entryOfTable(const LoadInst &load) {
  const auto *table = dyn_cast<GlobalVariable>(getUnderlyingObject(load.getPointerOperand(), 0));
  if (!table || !table->hasInitializer() || !table->isConstant() ||
      load.getAlign() < load.getType()->getIntegerBitWidth() / 8)
    return std::nullopt;
  const auto [known, isNew] = tableRanges.try_emplace({table, load.getType()});
  if (isNew)
    known->second = rangeOf(*table->getInitializer(), load.getType());
  if (!known->second || known->second->first < INT32_MIN || known->second->second > INT32_MAX)
    return std::nullopt;
  const auto [least, greatest] = *known->second;
  const TermId entry =
      terms.unknown(load.getType()->getIntegerBitWidth(), depthOf(&load), isFixed(&load, nullptr));
  return terms.greatest(terms.constant(least), terms.least(entry, terms.constant(greatest)));
}

/// An element of a short array that crosses by value, at an index without data. Its bounds are
/// checked like any others.
std::optional<TermId> Walker::lookUp(const LoadInst &load) {
  constexpr std::int64_t mostEntries = 32;
  const Pointees pointees = pointsTo.of(load.getPointerOperand());
  if (const std::optional<TermId> entry = entryOfTable(load))
    return entry;
  const std::optional<SlotKind> kind = slotKindFor(*load.getType());
  if (pointees.size() != 1 || !kind || !kernel.isRoot(&function))
    return std::nullopt;
  const AreaId area = pointees.front().area;
  const std::int64_t start = pointees.front().offset;
  const std::int64_t step = pointees.front().stride;
  const Span reach = pointees.front().reach;
  const std::int64_t bytes = abiRow(*kind).bytes;
  if (pointsTo.areas[area].kind != Area::Kind::Object ||
      slots.placements[area].kind != Placement::Kind::Block || step < bytes ||
      reach.size() > mostEntries * step)
    return std::nullopt;
  const TermId offset = address(load.getOperandUse(0), area).offset;
  if (terms.traitsOf(offset).hasData)
    return std::nullopt;

  const std::uint32_t cell =
      slots.require(SlotKind::Block, {.kind = abi::Slot::Kind::Address, .source = area});
  std::optional<TermId> value;
  for (std::int64_t at = start + divideCeilSigned(reach.begin - start, step) * step;
       at + bytes <= reach.end; at += step) {
    const TermId entry = terms.input({cell, at - slots.placements[area].window().begin, bytes});
    value = value ? terms.select(terms.less(offset, terms.constant(at)), *value, entry) : entry;
  }
  return value;
}

/// Pointers that a loop only swaps keep their offsets.
std::optional<Walker::Address> Walker::exchangedAddress(const PHINode &phi, AreaId area) {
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
                            area);
    }
  }

  std::optional<TermId> offset;
  SmallSetVector<const Instruction *, 8> choices;
  choices.insert(&phi);
  for (std::size_t k = 0; k < choices.size(); ++k) {
    for (const Use &source : choices[k]->operands()) {
      if (!mayPointTo(source, area))
        continue;
      if (!isFixed(source, loop)) {
        if (!isa<PHINode, SelectInst>(source))
          return std::nullopt;
        choices.insert(cast<Instruction>(source));
      } else if (const TermId own = address(source, area).offset; offset.value_or(own) == own) {
        offset = own;
      } else {
        return std::nullopt;
      }
    }
  }
  return Address{offset.value_or(Terms::zero), terms.unknownCondition(depthOf(&phi))};
}

} // namespace gpuc::codegen
