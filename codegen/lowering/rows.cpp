#include "codegen/lowering/rows.h"

#include "abi/kernel_abi.h"

namespace gpuc::codegen {
namespace {

using namespace llvm;

Value *loadMember(IRBuilderBase &builder, Type *type, Value *record, std::size_t offset) {
  LoadInst *member = builder.CreateLoad(
      type, builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), record, offset));
  member->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return member;
}

} // namespace

Rows::Rows(KernelIr &lowered, const PointsTo &analysis, Slots &parameters, const Boundary &boundary)
    : pointsTo(analysis), slots(parameters) {
  for (const RowLoad &each : boundary.rowLoads)
    loads[each.load] = each;
  for (const auto &[area, usage] : enumerate(boundary.usage)) {
    for (const Touch &touch :
         pointsTo.areas[area].isRow ? ArrayRef(usage.touches) : ArrayRef<Touch>()) {
      if (lowered.isRoot(touch.access.instruction->getFunction()))
        entryOf(*touch.access.pointer, area);
      else
        hasLostTrack = true;
      if (hasLostTrack) {
        lowered.refuse(
            *touch.access.instruction,
            "cannot tell which row of '" + pointsTo.areas[area].pointer.path +
                "' this is, since its pointer has been kept in an array or an integer, or passed "
                "to a recursive function; keep the row's number instead, or the rows in one array "
                "with a gpuc::region");
        return;
      }
    }
  }
  for (const RowLoad &each : boundary.rowLoads)
    entryOf(each.load, each.row);
}

Value *Rows::directoryOf(IRBuilderBase &builder, AreaId row) {
  return slots.load(*builder.GetInsertBlock()->getParent(), SlotKind::Address,
                    {.kind = abi::Slot::Kind::Directory, .source = row});
}

Value *Rows::entryAt(IRBuilderBase &builder, AreaId row, Value *number) {
  Value *directory = directoryOf(builder, row);
  Value *count =
      loadMember(builder, builder.getInt64Ty(), directory, offsetof(abi::Directory, count));
  Value *first =
      builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), directory, sizeof(abi::Directory));
  return builder.CreateInBoundsGEP(
      ArrayType::get(builder.getInt8Ty(), sizeof(abi::Row)), first,
      number ? builder.CreateBinaryIntrinsic(Intrinsic::umin, number, count) : count);
}

Value *Rows::lookUp(const RowLoad &from) {
  IRBuilder<> builder(from.load->getNextNode());
  Type *word = builder.getInt64Ty();
  Value *place = from.load->getPointerOperand();
  const Area &table = pointsTo.areas[from.table];
  Value *start = nullptr;
  Value *first = nullptr;
  if (table.isRow) {
    start = load(builder, place, from.table, offsetof(abi::Row, address));
    first = load(builder, place, from.table, offsetof(abi::Row, firstElement));
  } else {
    start =
        builder.CreatePtrToInt(slots.load(*from.load->getFunction(), SlotKind::Address,
                                          {.kind = abi::Slot::Kind::Address, .source = from.table}),
                               word);
    first = loadMember(builder, word, directoryOf(builder, from.row),
                       offsetof(abi::Directory, firstElement));
  }
  Value *distance = builder.CreateSub(builder.CreatePtrToInt(place, word),
                                      builder.CreateAdd(start, builder.getInt64(from.offset)));
  Value *number = builder.CreateAdd(
      first, builder.CreateExactSDiv(distance, builder.getInt64(pointsTo.bytesOf(from.table))));
  // The check of a wrong index may come only after the loop around it.
  return entryAt(builder, from.row, builder.CreateFreeze(number));
}

Value *Rows::entryOf(Value *pointer, AreaId row) {
  if (Value *known = entries.lookup({pointer, row}))
    return known;
  auto &source = *cast<Instruction>(pointer);
  const auto ofOperand = [&](Value *operand, Instruction *before) {
    if (any_of(pointsTo.of(operand), [&](const Pointee &each) { return each.area == row; }))
      return entryOf(operand, row);
    IRBuilder<> builder(before);
    return entryAt(builder, row, nullptr);
  };
  IRBuilder<> builder(&source);
  Value *entry = PoisonValue::get(builder.getPtrTy());
  if (const auto *from = loads.find(pointer); from != loads.end()) {
    entry = lookUp(from->second);
  } else if (isa<GetElementPtrInst, CastInst, FreezeInst>(source)) {
    entry = ofOperand(source.getOperand(0), &source);
  } else if (auto *choice = dyn_cast<SelectInst>(pointer)) {
    Value *chosen = ofOperand(choice->getTrueValue(), choice);
    entry = builder.CreateSelect(choice->getCondition(), chosen,
                                 ofOperand(choice->getFalseValue(), choice));
  } else if (auto *phi = dyn_cast<PHINode>(pointer)) {
    PHINode *merged = builder.CreatePHI(builder.getPtrTy(), phi->getNumIncomingValues());
    entries[{pointer, row}] = entry = merged;
    for (const auto &[value, block] : zip(phi->incoming_values(), phi->blocks())) {
      const int earlier = merged->getBasicBlockIndex(block);
      merged->addIncoming(earlier >= 0 ? merged->getIncomingValue(earlier)
                                       : ofOperand(value, block->getTerminator()),
                          block);
    }
  } else {
    hasLostTrack = true;
  }
  return entries[{pointer, row}] = entry;
}

Value *Rows::load(IRBuilderBase &builder, Value *pointer, AreaId row, std::size_t offset) {
  return loadMember(builder, builder.getInt64Ty(), entryOf(pointer, row), offset);
}

bool Rows::isStart(const Value *pointer) const {
  const auto *from = loads.find(pointer);
  return from != loads.end() && !from->second.isEnd;
}

void Rows::replaceLoads() {
  for (const RowLoad &from : make_second_range(loads)) {
    auto *entry = cast<Instruction>(entries.lookup({from.load, from.row}));
    IRBuilder<> builder(entry->getNextNode());
    Value *address = loadMember(builder, builder.getPtrTy(), entry, offsetof(abi::Row, address));
    if (from.isEnd)
      address = builder.CreatePtrAdd(
          address, loadMember(builder, builder.getInt64Ty(), entry, offsetof(abi::Row, bytes)));
    from.load->replaceAllUsesWith(builder.CreateBitOrPointerCast(address, from.load->getType()));
  }
}

} // namespace gpuc::codegen
