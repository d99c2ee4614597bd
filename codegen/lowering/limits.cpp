#include "codegen/lowering/limits.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/recursion.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

constexpr std::array fields{&Limits::start, &Limits::bytes, &Limits::pitch, &Limits::width};

Value *entryOf(IRBuilderBase &builder, Value *table, AreaId area, std::size_t field) {
  return builder.CreateConstGEP1_64(builder.getInt64Ty(), table, area * fields.size() + field);
}

void store(IRBuilderBase &builder, Value *table, AreaId area, Limits limits) {
  if (limits.before) {
    limits.start = builder.CreateSub(limits.start, limits.before);
    limits.bytes = builder.CreateAdd(limits.bytes, limits.before);
  }
  for (const auto &[k, field] : enumerate(fields))
    builder.CreateStore(limits.*field ? limits.*field : builder.getInt64(INT64_MAX),
                        entryOf(builder, table, area, k));
}

bool hasOneRow(const CallBase *part) {
  const auto *rows = dyn_cast<ConstantInt>(argumentOf(*part, PartArgument::Rows));
  return rows && rows->isOne();
}

} // namespace

LimitsBuilder::LimitsBuilder(const KernelIr &checked, const PointsTo &analysis, Slots &parameters,
                             Rows &looked)
    : kernel(checked), pointsTo(analysis), slots(parameters), rows(looked) {
  for (Instruction *instruction : kernel.instructions())
    if (markerOf(*instruction) == Marker::Part)
      parts[pointsTo.of(instruction->getOperand(0)).front().area].push_back(
          cast<CallBase>(instruction));
  for (const Placement &placement : slots.placements)
    for (const Placement::Scalar &scalar : placement.scalars)
      if (scalar.pointer && scalar.pointer->leaf.type->kind != abi::Type::Kind::End &&
          !parts.contains(scalar.pointer->area))
        starts.insert(scalar.load);
  for (const Team::Scratch &scratch : kernel.team.scratch)
    starts.insert(scratch.start);
}

Limits LimitsBuilder::fromCells(IRBuilderBase &builder, AreaId area, Slots::Need need) {
  Function &root = *builder.GetInsertBlock()->getParent();
  if (pointsTo.areas[area].kind == Area::Kind::Scratch) {
    const std::uint32_t number = pointsTo.areas[area].scratch;
    const Team::Scratch &scratch = kernel.team.scratch[number];
    return {builder.CreatePtrToInt(scratch.start, builder.getInt64Ty()),
            scratch.bytes ? nullptr : slots.loadScratchBytes(root, number)};
  }
  const bool isBlock = slots.placements[area].kind == Placement::Kind::Block;
  Value *start = slots.load(root, isBlock ? SlotKind::Block : SlotKind::Address,
                            {.kind = Slot::Kind::Address, .source = area}, need);
  Limits limits{builder.CreatePtrToInt(start, builder.getInt64Ty())};
  if (pointsTo.areas[area].kind == Area::Kind::Buffer)
    limits.bytes =
        slots.load(root, SlotKind::Int64, {.kind = Slot::Kind::Size, .source = area}, need);
  if (pointsTo.areas[area].isAllocation())
    limits.before =
        slots.load(root, SlotKind::Int64, {.kind = Slot::Kind::Before, .source = area}, need);
  return limits;
}

Limits LimitsBuilder::limitsOfRow(IRBuilderBase &builder, Value *pointer, AreaId row) {
  Limits limits;
  limits.start = rows.load(builder, pointer, row, offsetof(abi::Row, address));
  limits.bytes = rows.load(builder, pointer, row, offsetof(abi::Row, bytes));
  if (pointsTo.areas[row].isAllocation())
    limits.before = rows.load(builder, pointer, row, offsetof(abi::Row, before));
  return limits;
}

const CallBase *LimitsBuilder::partAt(const Value *pointer) const {
  const auto *start = dyn_cast<GetElementPtrInst>(pointer);
  if (!start)
    return nullptr;
  // A part's start is computed right before its marker, but equal starts are computed only once.
  const CallBase *found = nullptr;
  for (const User *user : start->users()) {
    if (markerOf(*user) != Marker::Part)
      continue;
    const auto *part = cast<CallBase>(user);
    if (part->getParent() == start->getParent() && (!found || part->comesBefore(found)))
      found = part;
  }
  return found;
}

Limits LimitsBuilder::limitsOf(IRBuilderBase &builder, const CallBase &part) {
  Value *start =
      builder.CreatePtrToInt(argumentOf(part, PartArgument::First), builder.getInt64Ty());
  Value *width = argumentOf(part, PartArgument::Width);
  if (hasOneRow(&part))
    return {start, width};
  Value *pitch = argumentOf(part, PartArgument::Pitch);
  Value *gaps = builder.CreateSub(argumentOf(part, PartArgument::Rows), builder.getInt64(1));
  return {start, builder.CreateAdd(builder.CreateMul(gaps, pitch), width), pitch, width};
}

/// Recursive functions have no cells, and a part may be used far from where it was taken. For
/// these, each item keeps all limits on its stack.
Value *LimitsBuilder::tableIn(Function &function) {
  if (!kernel.isRoot(&function)) {
    for (Function *each : kernel.functions)
      if (kernel.isRoot(each))
        tableIn(*each);
    return contextOf(function, Context::Limits);
  }
  if (Value *known = tables.lookup(&function))
    return known;

  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *table = tables[&function] =
      createLocal(function, 8 * fields.size() * slots.placements.size(), 8);
  for (const auto &[area, placement] : enumerate(slots.placements))
    if (parts.contains(area))
      store(builder, table, area, {builder.getInt64(0), builder.getInt64(0)});
    else if (placement.kind != Placement::Kind::Nowhere && !pointsTo.areas[area].isRow)
      store(builder, table, area, fromCells(builder, area, Slots::Need::Always));
  for (const auto &[area, markers] : parts) {
    for (CallBase *marker : markers) {
      builder.SetInsertPoint(marker);
      if (marker->getFunction() == &function)
        store(builder, table, area, limitsOf(builder, *marker));
    }
  }
  for (Instruction *instruction : kernel.instructions()) {
    auto *call = dyn_cast<CallBase>(instruction);
    if (!call || !kernel.functions.contains(call->getCalledFunction()))
      continue;
    if (Function &caller = *call->getFunction(); &caller == &function || !kernel.isRoot(&caller))
      passContext(*call, Context::Limits,
                  &caller == &function ? table : contextOf(caller, Context::Limits));
  }
  return table;
}

Limits LimitsBuilder::limitsOf(IRBuilderBase &builder, AreaId area, Slots::Need need) {
  Function &function = *builder.GetInsertBlock()->getParent();
  const auto markers = parts.find(area);
  if (kernel.isRoot(&function) && markers == parts.end())
    return fromCells(builder, area, need);
  Value *table = tableIn(function);
  const bool isTile = markers != parts.end() && !all_of(markers->second, hasOneRow);
  Limits limits;
  for (std::size_t k = 0; k < (isTile ? 4 : 2); ++k)
    limits.*fields[k] = builder.CreateLoad(builder.getInt64Ty(), entryOf(builder, table, area, k));
  return limits;
}

/// Where an object's pointer was loaded from tells which area it leads to.
Value *LimitsBuilder::loadedOrigin(LoadInst &load, Slots::Need need) {
  IRBuilder<> builder(&load);
  Value *origin = builder.getInt32(anyArea);
  if (any_of(pointsTo.of(load.getPointerOperand()), [&](const Pointee &from) {
        return pointsTo.areas[from.area].kind != Area::Kind::Object;
      }))
    return origin;
  Value *place = builder.CreatePtrToInt(load.getPointerOperand(), builder.getInt64Ty());
  for (const Pointee &pointee : pointsTo.of(&load)) {
    const Area &area = pointsTo.areas[pointee.area];
    Value *offset = builder.CreateSub(place, limitsOf(builder, area.parent, need).start);
    Value *isHere = builder.CreateICmpEQ(offset, builder.getInt64(area.pointer.span.begin));
    if (const abi::Extent &extent = area.pointer.type->extent;
        extent.kind == abi::Extent::Kind::EndPointer)
      isHere = builder.CreateOr(
          isHere,
          builder.CreateICmpEQ(offset, builder.getInt64(area.pointer.span.begin + extent.offset)));
    Value *number = builder.getInt32(pointee.area);
    origin =
        origin == builder.getInt32(anyArea) ? number : builder.CreateSelect(isHere, number, origin);
  }
  return origin;
}

Value *LimitsBuilder::originOf(Value *pointer, Slots::Need need) {
  IRBuilder<> builder(pointer->getContext());
  const Pointees pointees = pointsTo.of(pointer);
  if (pointees.empty() || all_equal(map_range(pointees, std::mem_fn(&Pointee::area))))
    return builder.getInt32(pointees.empty() ? 0 : pointees.front().area);
  if (Value *known = origins.lookup({pointer, need}))
    return known;

  Value *origin = builder.getInt32(anyArea);
  if (isa<GetElementPtrInst, AddrSpaceCastInst>(pointer)) {
    origin = originOf(cast<Instruction>(pointer)->getOperand(0), need);
  } else if (auto *load = dyn_cast<LoadInst>(pointer)) {
    origin = loadedOrigin(*load, need);
  } else if (auto *choice = dyn_cast<SelectInst>(pointer)) {
    Value *first = originOf(choice->getTrueValue(), need);
    Value *second = originOf(choice->getFalseValue(), need);
    builder.SetInsertPoint(choice);
    origin = builder.CreateSelect(choice->getCondition(), first, second);
  } else if (auto *phi = dyn_cast<PHINode>(pointer)) {
    builder.SetInsertPoint(phi);
    PHINode *merged = builder.CreatePHI(builder.getInt32Ty(), phi->getNumIncomingValues());
    origins[{pointer, need}] = origin = merged;
    for (const auto &[value, block] : zip(phi->incoming_values(), phi->blocks()))
      merged->addIncoming(originOf(value, need), block);
  }
  return origins[{pointer, need}] = origin;
}

bool LimitsBuilder::mayBeAny(const Value *origin) {
  SmallSetVector<const Value *, 8> sources;
  sources.insert(origin);
  for (std::size_t k = 0; k < sources.size(); ++k) {
    if (const auto *number = dyn_cast<ConstantInt>(sources[k]); number && number->isMinusOne())
      return true;
    if (const auto *choice = dyn_cast<Instruction>(sources[k]))
      sources.insert_range(drop_begin(choice->operand_values(), isa<SelectInst>(choice) ? 1 : 0));
  }
  return false;
}

} // namespace gpuc::codegen
