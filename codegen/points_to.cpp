// How addresses flow through a kernel. points_to_offsets.cpp has the arithmetic on them.
#include "codegen/points_to.h"

#include "codegen/teams/team.h"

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

bool mayOverlap(const Target &a, std::int64_t aBytes, const Target &b, std::int64_t bBytes) {
  if (!a.touched(aBytes).overlaps(b.touched(bBytes)))
    return false;
  const std::int64_t period = std::gcd(a.stride, b.stride);
  if (period == 0 || aBytes == 0 || bBytes == 0)
    return true;
  const std::int64_t distance = ((b.offset - a.offset) % period + period) % period;
  return distance < aBytes || period - distance < bBytes;
}

std::string whyReadOnly(const Leaf &pointer, const Region &parent) {
  const abi::Type &type = *pointer.type;
  if (type.isTemporary)
    return "belongs to a temporary function object, so the write would be lost; keep the object in "
           "a variable, or let it refer to the data";
  if (type.kind == TypeKind::Begin && type.isReadOnly)
    return "has const elements; make a view of elements that are not const";
  if (type.isOwned && !pointer.copiedCapture.empty())
    return "is captured by copy, so the write would be lost; capture it by reference";
  return type.isOwned ? parent.whyReadOnly : "";
}

} // namespace

PointsTo::PointsTo(const KernelIr &analysed) : kernel(analysed) {
  addRegion({.kind = Region::Kind::Object, .type = kernel.kernel.closure});
  constants = addRegion({.kind = Region::Kind::Constant});
  unknown = addRegion({.kind = Region::Kind::Unknown});
  const RegionId result = addRegion({.kind = Region::Kind::Result});
  for (const Function *root : {kernel.item, kernel.combine, kernel.initial})
    for (unsigned k = 0; root && k < root->arg_size(); ++k)
      if (root->getArg(k)->getType()->isPointerTy())
        flow(root->getArg(k), {startOf(k == 0 ? 0 : result)});

  const std::vector<Instruction *> all = kernel.instructions();
  for (const Instruction *instruction : all)
    if (isa<AllocaInst>(instruction))
      flow(instruction, {startOf(addRegion({.kind = Region::Kind::Local}))});
  if (kernel.team) {
    for (Team::Scratch &scratch : kernel.team->scratch) {
      scratch.region = addRegion({.kind = Region::Kind::Scratch});
      regions.back().pointer.path = scratch.name;
      flow(scratch.start, {startOf(scratch.region)});
    }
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
}

RegionId PointsTo::addRegion(Region region) {
  regions.push_back(std::move(region));
  return regions.size() - 1;
}

Targets PointsTo::of(const Value *value) const {
  const auto *constant = dyn_cast<Constant>(value);
  if (!constant)
    return values.lookup(value);
  if (refersToGlobal(constant))
    return {startOf(constants)};
  if (isa<ConstantExpr>(constant) && constant->getType()->isPointerTy())
    return {startOf(unknown)};
  return {};
}

void PointsTo::forEachLeaf(RegionId object, Span span,
                           function_ref<void(const Leaf &)> visit) const {
  layoutOf(object).forEachLeaf(span, regions[object].pointer, visit);
}

RegionId PointsTo::follow(RegionId object, const Leaf &pointer) {
  const abi::Type &type = *pointer.type;
  if (type.kind == TypeKind::End) {
    RegionId buffer = unknown;
    const std::int64_t begin = pointer.span.begin + type.extent.offset;
    forEachLeaf(object, {begin, begin + 1},
                [&](const Leaf &first) { buffer = follow(object, first); });
    return buffer;
  }
  const auto [child, isNew] = children.try_emplace({object, pointer.span.begin}, regions.size());
  if (isNew)
    addRegion({type.kind == TypeKind::Reference ? Region::Kind::Object
               : type.kind == TypeKind::Begin   ? Region::Kind::Buffer
                                                : Region::Kind::Forbidden,
               pointer, object, type.element, whyReadOnly(pointer, regions[object])});
  return child->second;
}

void PointsTo::add(Targets &set, Target target) {
  const auto isAlike = [&](const Target &other) {
    return other.region == target.region && other.reach == target.reach && !other.isPastEnd;
  };
  if (binary_search(set, target))
    return;
  if (!target.reach.empty() && !target.isPastEnd) {
    const Targets alike(make_filter_range(set, isAlike));
    if (target.stride != 0 || alike.size() >= mostExactOffsets ||
        (!alike.empty() && alike.front().stride != 0)) {
      for (const Target &other : alike)
        target.stride =
            std::gcd(std::gcd(target.stride, other.stride), other.offset - target.offset);
      if (alike.size() == 1 && alike.front().stride == target.stride)
        return;
      target = blurred(target, target.stride);
      erase_if(set, isAlike);
    }
  }
  set.insert(lower_bound(set, target), target);
  changed = true;
}

void PointsTo::flow(const Value *value, const Targets &targets) {
  for (const Target &target : targets)
    add(values[value], target);
}

std::vector<std::pair<std::optional<std::int64_t>, Target>> PointsTo::contents(const Target &from,
                                                                               std::int64_t bytes) {
  std::vector<std::pair<std::optional<std::int64_t>, Target>> found;
  const Region::Kind kind = regions[from.region].kind;
  if (kind == Region::Kind::Object && !from.isPastEnd) {
    forEachLeaf(from.region, from.touched(bytes), [&](const Leaf &leaf) {
      if (!leaf.type->isFlat)
        found.emplace_back(leaf.isPointer() ? std::optional(leaf.span.begin - from.offset)
                                            : std::nullopt,
                           startOf(follow(from.region, leaf)));
    });
  } else if (kind == Region::Kind::Local) {
    for (const Stored &stored : locals[from.region]) {
      if (!mayOverlap(from, bytes, stored.place, stored.bytes))
        continue;
      const bool isExact = from.stride == 0 && stored.place.stride == 0 && stored.bytes == 8;
      for (const Target &target : stored.targets)
        found.emplace_back(
            isExact ? std::optional(stored.place.offset - from.offset) : std::nullopt, target);
    }
  } else if (kind == Region::Kind::Constant) {
    found.emplace_back(std::nullopt, from);
  }
  return found;
}

void PointsTo::store(const Target &place, std::int64_t bytes, const Targets &targets) {
  if (regions[place.region].kind != Region::Kind::Local || targets.empty())
    return;
  std::vector<Stored> &all = locals[place.region];
  auto stored =
      find_if(all, [&](const Stored &each) { return each.place == place && each.bytes == bytes; });
  if (stored == all.end())
    stored = all.insert(stored, {place, bytes, {}});
  for (const Target &target : targets)
    add(stored->targets, target);
}

void PointsTo::visitLoad(const Instruction &load) {
  const bool isPointer = holdsPointer(load.getType());
  for (const Target &from : of(load.getOperand(0))) {
    const auto found = contents(from, storeSize(load, load.getType()));
    for (const auto &[distance, target] : found)
      if (isPointer || target.region != constants)
        flow(&load, {target});
    // A number from the host is no address on the device.
    if (isPointer && found.empty() && regions[from.region].isChecked() && !from.isPastEnd)
      flow(&load, {startOf(unknown)});
  }
}

void PointsTo::visitCall(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (const auto *copy = dyn_cast<MemTransferInst>(&call)) {
    const auto *length = dyn_cast<ConstantInt>(copy->getLength());
    const std::int64_t bytes = length ? length->getSExtValue() : 0;
    for (const Target &from : of(copy->getRawSource())) {
      for (const auto &[distance, target] : contents(from, bytes)) {
        for (Target place : of(copy->getRawDest())) {
          // A loop may shift the elements of an array, one place at a time, without end.
          if (distance && bytes != 0 && *distance >= 0 && place.region != from.region) {
            place.offset += *distance;
            store(blurred(place, place.stride), 8, {target});
          } else {
            store(place, bytes, {target});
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
      for (const Target &target : of(argument))
        flow(&call, {blurred(target, 1)});
  }
}

void PointsTo::visitArithmetic(const Instruction &instruction) {
  const Targets left = of(instruction.getOperand(0));
  const Targets right = of(instruction.getOperand(1));
  const auto *mask = dyn_cast<ConstantInt>(instruction.getOperand(1));
  const unsigned opcode = instruction.getOpcode();
  // A distance is no address, and neither is a remainder.
  if ((opcode == Instruction::Sub && !right.empty()) || opcode == Instruction::URem ||
      opcode == Instruction::SRem ||
      (opcode == Instruction::And && mask && mask->getValue().ult(1 << 16)))
    return;
  for (const Target &target : concat<const Target>(left, right))
    flow(&instruction, {blurred(target, 1)});
}

void PointsTo::visit(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return visitCall(*call);
  if (const auto *exit = dyn_cast<ReturnInst>(&instruction); exit && exit->getReturnValue())
    return flow(exit->getFunction(), of(exit->getReturnValue()));
  if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    const bool isStore = isa<StoreInst>(instruction);
    const Value *value = instruction.getOperand(isStore ? 0 : instruction.getNumOperands() - 1);
    for (const Target &place : of(instruction.getOperand(isStore ? 1 : 0)))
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
