#include "codegen/analysis/slots.h"

#include <llvm/IR/IRBuilder.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

Slot slotFor(Slot::Kind kind, AreaId area) {
  Slot slot;
  slot.kind = kind;
  slot.source = area;
  return slot;
}

} // namespace

std::uint32_t Slots::findOrAdd(SlotKind kind, Slot slot) {
  const auto [entry, isNew] =
      numbers.try_emplace({kind, slot.kind, slot.source, slot.offset}, cells.size());
  if (isNew) {
    const Placement *placement =
        slot.kind == Slot::Kind::Address ? &placements[slot.source] : nullptr;
    slot.bytes = kind == SlotKind::Block ? placement->window().size() : abiRow(kind).bytes;
    cells.push_back({kind, slot, placement, false});
  }
  return entry->second;
}

std::uint32_t Slots::require(SlotKind kind, Slot slot) {
  const std::uint32_t cell = findOrAdd(kind, slot);
  cells[cell].isUsed = true;
  cells[cell].isFallback = false;
  return cell;
}

Value *Slots::load(Function &root, SlotKind kind, Slot slot, Need need) {
  const std::uint32_t cell = findOrAdd(kind, slot);
  cells[cell].isFallback &= need == Need::Fallback;
  IRBuilder<> builder(&root.getEntryBlock(), root.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation({});
  return builder.CreateLoad(
      abiRow(kind).valueType(root.getContext()),
      builder.CreateConstInBoundsGEP1_32(builder.getInt64Ty(), root.getArg(0), cell));
}

void Slots::keep(std::uint32_t cell) { cells[cell].isUsed = true; }

Value *Slots::loadScratchBytes(Function &root, std::uint32_t number) {
  Value *end = load(root, SlotKind::Int64, slotFor(Slot::Kind::ScratchEnd, number));
  Value *start = load(root, SlotKind::Int64, slotFor(Slot::Kind::ScratchStart, number));
  return IRBuilder<>(cast<Instruction>(end)->getNextNode()).CreateNUWSub(end, start);
}

std::optional<std::uint32_t> Slots::cellOf(const Value *value) const {
  const auto *loaded = dyn_cast<LoadInst>(value);
  if (!loaded || !kernel.isRoot(loaded->getFunction()))
    return std::nullopt;
  APInt offset(64, 0);
  if (loaded->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(
          loaded->getDataLayout(), offset) != loaded->getFunction()->getArg(0))
    return std::nullopt;
  return offset.getZExtValue() / 8;
}

Value *Slots::loadPointer(Function &root, const Placement::Pointer &pointer) {
  const bool isBlock = placements[pointer.area].kind == Placement::Kind::Block;
  if (pointer.leaf.type->kind != abi::Type::Kind::End)
    return load(root, isBlock ? SlotKind::Block : SlotKind::Address,
                slotFor(Slot::Kind::Address, pointer.area));
  // The end is derived from the beginning, so that both are known to point into one buffer.
  Value *begin = load(root, SlotKind::Address, slotFor(Slot::Kind::Address, pointer.area));
  Value *size = load(root, SlotKind::Int64, slotFor(Slot::Kind::Size, pointer.area));
  IRBuilder<> builder(cast<Instruction>(begin)->getNextNode());
  return builder.CreateInBoundsPtrAdd(begin, size);
}

void Slots::replaceLoads() {
  for (const auto &[area, placement] : enumerate(placements)) {
    for (const Placement::Scalar &scalar : placement.scalars) {
      Function &root = *scalar.load->getFunction();
      Slot slot = slotFor(Slot::Kind::Value, area);
      slot.offset = scalar.offset;
      Value *value = scalar.pointer ? loadPointer(root, *scalar.pointer)
                                    : load(root, *slotKindFor(*scalar.load->getType()), slot);
      IRBuilder<> builder(scalar.load);
      // On AMD, the pointer to a virtual table has an address space of its own.
      Type *type = scalar.load->getType();
      scalar.load->replaceAllUsesWith(type->isPointerTy() && scalar.pointer
                                          ? builder.CreateAddrSpaceCast(value, type)
                                          : builder.CreateBitOrPointerCast(value, type));
      scalar.load->eraseFromParent();
    }
  }
  for (Function *root : {kernel.item, kernel.combine, kernel.initial})
    if (root)
      root->setAttributes(root->getAttributes().removeParamAttributes(root->getContext(), 0));
}

std::uint32_t Slots::addObject(abi::Descriptor &descriptor, AreaId area) {
  if (const auto known = objects.find(area); known != objects.end())
    return known->second;
  const Area &source = pointsTo.areas[area];
  const abi::Type &type = kernel.signatures.types[source.type];
  const Placement &placement = placements[area];
  abi::Object object;
  object.name = source.pointer.path.empty() ? "the captures" : source.pointer.path;
  object.alignment = std::max<std::uint32_t>(type.alignment, placement.testedAlignment);
  object.extent.unit = type.bytes;
  if (area != 0) {
    object.parent = addObject(descriptor, source.parent);
    object.pointerOffset = source.pointer.span.begin;
    object.extent = source.pointer.type->extent;
    if (!object.extent.hasFixedSize())
      object.extent.offset += source.pointer.span.begin;
    if (source.isAllocation())
      object.extent = {placement.isSingle ? abi::Extent::Kind::Pointee
                                          : abi::Extent::Kind::Allocation,
                       type.bytes};
    object.isCopy = source.pointer.type->isOwned && !source.pointer.copiedCapture.empty();
  }
  object.elementBytes = source.isTable ? type.bytes : 0;
  object.isRow = source.isRow;
  object.isCompared = placement.isCompared;
  object.isAddressObserved = placement.isRelated;
  object.isValue = source.kind == Area::Kind::Object && !placement.isWritten();
  if (placement.kind == Placement::Kind::Buffer)
    object.pieces = placement.pieces;
  descriptor.objects.push_back(std::move(object));
  return objects[area] = descriptor.objects.size() - 1;
}

void Slots::addPatches(abi::Descriptor &descriptor, const Placement &placement,
                       std::uint32_t destination, std::int64_t shift) {
  for (const Placement::Pointer &patch : placement.patches) {
    const bool isEnd = patch.leaf.type->kind == abi::Type::Kind::End;
    Slot slot =
        slotFor(isEnd ? Slot::Kind::End : Slot::Kind::Address, addObject(descriptor, patch.area));
    slot.destination = destination;
    slot.position = patch.leaf.span.begin + shift;
    descriptor.slots.push_back(slot);
  }
}

void Slots::describe(abi::Descriptor &descriptor) {
  for (const Instruction *instruction : kernel.instructions())
    if (const std::optional<std::uint32_t> cell = cellOf(instruction))
      cells[*cell].isUsed = true;
  for (const auto &[number, cell] : enumerate(cells))
    if (cell.isUsed)
      parameters.push_back(number);
  sort(parameters, [&](std::uint32_t a, std::uint32_t b) {
    return std::tuple(cells[a].isFallback, abiRow(cells[b].kind).alignment, a) <
           std::tuple(cells[b].isFallback, abiRow(cells[a].kind).alignment, b);
  });
  descriptor.fastParameters =
      count_if(parameters, [&](std::uint32_t cell) { return !cells[cell].isFallback; });

  addObject(descriptor, 0);
  for (const auto &[area, placement] : enumerate(placements))
    if (placement.kind == Placement::Kind::Buffer)
      addPatches(descriptor, placement, addObject(descriptor, area), 0);

  for (const std::uint32_t number : parameters) {
    Cell &cell = cells[number];
    cell.slot.position = alignTo(descriptor.parameterBytes, abiRow(cell.kind).alignment);
    descriptor.parameters.push_back(cell.slot.position);
    descriptor.parameterBytes = cell.slot.position + cell.slot.bytes;
    Slot slot = cell.slot;
    if (slot.isAboutObject())
      slot.source = addObject(descriptor, slot.source);
    if (cell.kind != SlotKind::Block) {
      descriptor.slots.push_back(slot);
      continue;
    }
    const std::int64_t shift = slot.position - cell.placement->window().begin;
    for (const abi::Piece &piece : cell.placement->pieces)
      descriptor.slots.push_back({Slot::Kind::Value, slot.source, piece.offset, piece.bytes,
                                  Slot::parameters, piece.offset + shift});
    addPatches(descriptor, *cell.placement, Slot::parameters, shift);
  }
}

} // namespace gpuc::codegen
