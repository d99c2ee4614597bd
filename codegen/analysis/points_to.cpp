// How addresses flow through a kernel. points_to_offsets.cpp has the arithmetic on them.
#include "codegen/analysis/points_to.h"

#include "codegen/ir/accesses.h"

#include <llvm/IR/DataLayout.h>
#include <llvm/IR/IntrinsicInst.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using TypeKind = abi::Type::Kind;

/// More exact offsets than this in one piece of flat data become a stride, so that loops converge.
constexpr std::size_t mostExactOffsets = 4;

bool holdsPointer(const Type *type) {
  return type->isPointerTy() || any_of(type->subtypes(), holdsPointer);
}

bool mayHoldAddress(const Type *type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() >= 64) ||
         any_of(type->subtypes(), mayHoldAddress);
}

bool refersToGlobal(const Constant *constant) {
  return isa<GlobalVariable>(constant) ||
         (!isa<GlobalValue>(constant) && any_of(constant->operands(), [](const Use &operand) {
           return isa<Constant>(operand) && refersToGlobal(cast<Constant>(operand));
         }));
}

std::int64_t storeSize(const Instruction &instruction, Type *type) {
  return static_cast<std::int64_t>(instruction.getDataLayout().getTypeStoreSize(type));
}

bool mayOverlap(const Pointee &a, std::int64_t aBytes, const Pointee &b, std::int64_t bBytes) {
  if (!a.touched(aBytes).overlaps(b.touched(bBytes)))
    return false;
  const std::int64_t period = std::gcd(a.stride, b.stride);
  if (period == 0 || aBytes == 0 || bBytes == 0)
    return true;
  const std::int64_t distance = ((b.offset - a.offset) % period + period) % period;
  return distance < aBytes || period - distance < bBytes;
}

std::string whyReadOnly(const Leaf &pointer, const Area &parent) {
  const abi::Type &type = *pointer.type;
  if (type.isTemporary)
    return "belongs to a temporary function object, so the write would be lost; keep the object in "
           "a variable, or let it refer to the data";
  if (type.isReadOnly)
    return type.extent.isOfPointer()
               ? "is reached through a pointer to const; capture one that is not"
               : "has const elements; make a view of elements that are not const";
  if (type.isOwned && !pointer.copiedCapture.empty())
    return "is captured by copy, so the write would be lost; capture it by reference";
  return type.isOwned ? parent.whyReadOnly : "";
}

} // namespace

PointsTo::PointsTo(const KernelIr &analysed) : kernel(analysed) {
  for (std::size_t known = SIZE_MAX; std::exchange(known, indexed.size()) != indexed.size();) {
    areas.clear();
    values.clear();
    children.clear();
    locals.clear();
    analyse();
  }
}

void PointsTo::analyse() {
  addArea({.kind = Area::Kind::Object, .type = kernel.kernel.closure});
  constants = addArea({.kind = Area::Kind::Constant});
  unknown = addArea({.kind = Area::Kind::Unknown});
  const AreaId result = addArea({.kind = Area::Kind::Result});
  for (const Function *root : {kernel.item, kernel.combine, kernel.initial})
    for (unsigned k = 0; root && k < root->arg_size(); ++k)
      if (root->getArg(k)->getType()->isPointerTy())
        flow(root->getArg(k), {startOf(k == 0 ? 0 : result)});

  const std::vector<Instruction *> all = kernel.instructions();
  for (const Instruction *instruction : all)
    if (isa<AllocaInst>(instruction))
      flow(instruction, {startOf(addArea({.kind = Area::Kind::Local}))});
  for (const auto &[number, scratch] : enumerate(kernel.team.scratch)) {
    const AreaId area = addArea({.kind = Area::Kind::Scratch, .scratch = number});
    areas[area].pointer.path = scratch.name;
    flow(scratch.start, {startOf(area)});
  }
  const auto converge = [&] {
    do {
      changed = false;
      for (const Instruction *instruction : all)
        visit(*instruction);
    } while (changed);
  };
  converge();
  // Only now is it known which pointers come from plain numbers.
  for (const Instruction *instruction : all)
    if (isa<IntToPtrInst, LoadInst>(instruction) && instruction->getType()->isPointerTy() &&
        of(instruction).empty() &&
        !(isa<LoadInst>(instruction) && of(instruction->getOperand(0)).empty()))
      flow(instruction, {startOf(unknown)});
  if (changed)
    converge();
  for (const Instruction *instruction : all)
    noteWiderUse(*instruction);
}

PointsTo::Path PointsTo::pathOf(AreaId area) const {
  Path path;
  for (; area != 0; area = areas[area].parent)
    path.push_back(areas[area].pointer.span.begin);
  return path;
}

void PointsTo::noteIndexed(const Pointee &pointee) {
  if (const Area &area = areas[pointee.area]; area.kind == Area::Kind::Object &&
                                              area.pointer.type &&
                                              area.pointer.type->extent.isOfPointer())
    indexed.insert(pathOf(pointee.area));
}

/// A distance or an order between pointers makes sense only within a buffer. So does an access that
/// reaches beyond flat data.
void PointsTo::noteWiderUse(const Instruction &instruction) {
  const auto *order = dyn_cast<ICmpInst>(&instruction);
  if (isa<PtrToIntInst>(instruction) || (order && order->isRelational()))
    for (const Value *operand : instruction.operands())
      for (const Pointee &pointee : of(operand))
        if (pointee.offset == 0 && pointee.stride == 0)
          noteIndexed(pointee);
  for (const Access &access : accessesOf(const_cast<Instruction &>(instruction))) {
    for (const Pointee &pointee : of(*access.pointer)) {
      const Span span = pointee.touched(access.bytes);
      if (areas[pointee.area].kind == Area::Kind::Object &&
          kernel.signatures.types[areas[pointee.area].type].isFlat &&
          (access.bytes == 0 || span.begin < 0 || span.end > bytesOf(pointee.area)))
        noteIndexed(pointee);
    }
  }
}

AreaId PointsTo::addArea(Area area) {
  areas.push_back(std::move(area));
  return areas.size() - 1;
}

Pointees PointsTo::of(const Value *value) const {
  const auto *constant = dyn_cast<Constant>(value);
  if (!constant)
    return values.lookup(value);
  if (refersToGlobal(constant))
    return {startOf(constants)};
  if (isa<ConstantExpr>(constant) && constant->getType()->isPointerTy())
    return {startOf(unknown)};
  return {};
}

void PointsTo::forEachLeaf(AreaId object, Span span, function_ref<void(const Leaf &)> visit) const {
  Leaf start = areas[object].pointer;
  if (areas[object].isTable)
    start.path += "[]";
  else if (start.type && start.type->extent.isOfPointer())
    start.path += "->";
  layoutOf(object).forEachLeaf(span, start, visit);
}

Area PointsTo::areaBehind(AreaId object, const Leaf &pointer) const {
  // A loop along a list would otherwise lead to ever new areas.
  constexpr unsigned mostLinks = 3;
  static const abi::Type linked = [] {
    abi::Type type;
    type.kind = TypeKind::Forbidden;
    type.reason = "is part of a list or a tree that is linked by pointers";
    type.fix = "keep the nodes in one array, and link them by indices";
    return type;
  }();
  const abi::Type &type = *pointer.type;
  Area area{Area::Kind::Forbidden, pointer, object, type.element,
            whyReadOnly(pointer, areas[object])};
  if (!pointer.isPointer())
    return area;
  unsigned links = 0;
  for (AreaId above = object; above != 0; above = areas[above].parent) {
    if (areas[above].pointer.type != &type || areas[above].pointer.span != pointer.span ||
        type.extent.kind == abi::Extent::Kind::Dispatch)
      continue;
    area.pointer.path = areas[above].pointer.path;
    ++links;
  }
  if (links >= mostLinks) {
    area.pointer.type = &linked;
    return area;
  }
  area.pointer.path = pointer.path;
  area.isRow = areas[object].isTable;
  if (area.isRow && type.extent.kind == abi::Extent::Kind::Dispatch) {
    area.pointer.type =
        &kernel.signatures.types[kernel.signatures.types[type.element].fields.front().type];
    return area;
  }
  Path path = pathOf(object);
  path.insert(path.begin(), pointer.span.begin);
  const bool isBuffer = type.kind == TypeKind::Begin || area.isRow || indexed.contains(path);
  area.kind = isBuffer ? Area::Kind::Buffer : Area::Kind::Object;
  area.isTable = isBuffer && !kernel.signatures.types[area.type].isFlat;
  return area;
}

AreaId PointsTo::follow(AreaId object, const Leaf &pointer) {
  const abi::Type &type = *pointer.type;
  if (type.kind == TypeKind::End) {
    AreaId buffer = unknown;
    const std::int64_t begin = pointer.span.begin + type.extent.offset;
    forEachLeaf(object, {begin, begin + 1},
                [&](const Leaf &first) { buffer = follow(object, first); });
    return buffer;
  }
  const auto [child, isNew] = children.try_emplace({object, pointer.span.begin}, areas.size());
  if (isNew)
    addArea(areaBehind(object, pointer));
  return child->second;
}

void PointsTo::add(Pointees &set, Pointee pointee) {
  const auto isAlike = [&](const Pointee &other) {
    return other.area == pointee.area && other.reach == pointee.reach && !other.isPastEnd;
  };
  if (binary_search(set, pointee))
    return;
  if (!pointee.reach.empty() && !pointee.isPastEnd) {
    const Pointees alike(make_filter_range(set, isAlike));
    if (pointee.stride != 0 || alike.size() >= mostExactOffsets ||
        (!alike.empty() && alike.front().stride != 0)) {
      for (const Pointee &other : alike)
        pointee.stride =
            std::gcd(std::gcd(pointee.stride, other.stride), other.offset - pointee.offset);
      if (alike.size() == 1 && alike.front().stride == pointee.stride)
        return;
      pointee = blurred(pointee, pointee.stride);
      erase_if(set, isAlike);
    }
  }
  set.insert(lower_bound(set, pointee), pointee);
  changed = true;
}

void PointsTo::flow(const Value *value, const Pointees &pointees) {
  for (const Pointee &pointee : pointees)
    add(values[value], pointee);
}

std::vector<std::pair<std::optional<std::int64_t>, Pointee>>
PointsTo::contents(const Pointee &from, std::int64_t bytes) {
  std::vector<std::pair<std::optional<std::int64_t>, Pointee>> found;
  const Area::Kind kind = areas[from.area].kind;
  if ((kind == Area::Kind::Object || areas[from.area].isTable) && !from.isPastEnd) {
    forEachLeaf(from.area, from.touched(bytes), [&](const Leaf &leaf) {
      if (!leaf.type->isFlat && (leaf.isPointer() || leaf.type->kind == TypeKind::Forbidden))
        found.emplace_back(leaf.isPointer() ? std::optional(leaf.span.begin - from.offset)
                                            : std::nullopt,
                           startOf(follow(from.area, leaf)));
    });
  } else if (kind == Area::Kind::Local) {
    for (const Stored &stored : locals[from.area]) {
      if (!mayOverlap(from, bytes, stored.place, stored.bytes))
        continue;
      const bool isExact = from.stride == 0 && stored.place.stride == 0 && stored.bytes == 8;
      for (const Pointee &pointee : stored.pointees)
        found.emplace_back(
            isExact ? std::optional(stored.place.offset - from.offset) : std::nullopt, pointee);
    }
  } else if (kind == Area::Kind::Constant) {
    found.emplace_back(std::nullopt, from);
  }
  return found;
}

void PointsTo::store(const Pointee &place, std::int64_t bytes, const Pointees &pointees) {
  if (areas[place.area].kind != Area::Kind::Local || pointees.empty())
    return;
  std::vector<Stored> &all = locals[place.area];
  auto stored =
      find_if(all, [&](const Stored &each) { return each.place == place && each.bytes == bytes; });
  if (stored == all.end())
    stored = all.insert(stored, {place, bytes, {}});
  for (const Pointee &pointee : pointees)
    add(stored->pointees, pointee);
}

void PointsTo::visitLoad(const Instruction &load) {
  const bool isPointer = holdsPointer(load.getType());
  for (const Pointee &from : of(load.getOperand(0))) {
    const auto found = contents(from, storeSize(load, load.getType()));
    for (const auto &[distance, pointee] : found)
      if (isPointer || pointee.area != constants)
        flow(&load, {pointee});
    // A number from the host is no address on the device.
    if (isPointer && found.empty() && areas[from.area].isChecked() && !from.isPastEnd)
      flow(&load, {startOf(unknown)});
  }
}

void PointsTo::visitCall(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (const auto *copy = dyn_cast<MemTransferInst>(&call)) {
    const auto *length = dyn_cast<ConstantInt>(copy->getLength());
    const std::int64_t bytes = length ? length->getSExtValue() : 0;
    for (const Pointee &from : of(copy->getRawSource())) {
      for (const auto &[distance, pointee] : contents(from, bytes)) {
        for (Pointee place : of(copy->getRawDest())) {
          // A loop may shift the elements of an array, one place at a time, without end.
          if (distance && bytes != 0 && *distance >= 0 && place.area != from.area) {
            place.offset += *distance;
            store(blurred(place, place.stride), 8, {pointee});
          } else {
            store(place, bytes, {pointee});
          }
        }
      }
    }
  } else if (callee && !callee->isDeclaration()) {
    for (const Argument &parameter : callee->args())
      flow(&parameter, of(call.getArgOperand(parameter.getArgNo())));
    flow(&call, values.lookup(callee));
  } else if (callee && callee->isIntrinsic() && mayHoldAddress(call.getType())) {
    for (const Value *argument : call.args())
      for (const Pointee &pointee : of(argument))
        flow(&call, {blurred(pointee, 1)});
  }
}

void PointsTo::visitArithmetic(const Instruction &instruction) {
  const Pointees left = of(instruction.getOperand(0));
  const Pointees right = of(instruction.getOperand(1));
  const auto *mask = dyn_cast<ConstantInt>(instruction.getOperand(1));
  const unsigned opcode = instruction.getOpcode();
  // A distance is no address, and neither is a remainder.
  if ((opcode == Instruction::Sub && !right.empty()) || opcode == Instruction::URem ||
      opcode == Instruction::SRem ||
      (opcode == Instruction::And && mask && mask->getValue().ult(1 << 16)))
    return;
  for (const Pointee &pointee : concat<const Pointee>(left, right))
    flow(&instruction, {blurred(pointee, 1)});
}

void PointsTo::visit(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return visitCall(*call);
  if (const auto *exit = dyn_cast<ReturnInst>(&instruction); exit && exit->getReturnValue())
    return flow(exit->getFunction(), of(exit->getReturnValue()));
  if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    const bool isStore = isa<StoreInst>(instruction);
    const Value *value = instruction.getOperand(isStore ? 0 : instruction.getNumOperands() - 1);
    for (const Pointee &place : of(instruction.getOperand(isStore ? 1 : 0)))
      store(place, storeSize(instruction, value->getType()), of(value));
  }
  if (!mayHoldAddress(instruction.getType()))
    return;
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return visitLoad(instruction);
  if (const auto *gep = dyn_cast<GetElementPtrInst>(&instruction))
    return flow(gep, afterIndexing(*gep));
  if (isa<BinaryOperator>(instruction))
    return visitArithmetic(instruction);
  if (isa<ExtractValueInst>(instruction) && !holdsPointer(instruction.getType()) &&
      holdsPointer(instruction.getOperand(0)->getType()))
    return;
  if (!isa<AllocaInst>(instruction))
    for (const Value *operand : instruction.operands())
      flow(&instruction, of(operand));
}

} // namespace gpuc::codegen
