#include "codegen/analysis/boundary.h"

#include "codegen/analysis/address_numbers.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/requirements.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Area::Kind;

std::string quoted(const Leaf &leaf) {
  return leaf.path.empty() ? "the kernel's lambda" : "'" + leaf.path + "'";
}

bool isArrayOfOne(const abi::Signatures &signatures, const abi::Type &type) {
  if (type.kind == abi::Type::Kind::Array)
    return signatures.types[type.element].bytes == type.bytes;
  return any_of(type.fields, [&](const abi::Field &field) {
    return field.bytes == type.bytes && isArrayOfOne(signatures, signatures.types[field.type]);
  });
}

/// Returns the values from which an address is derived, in a fixed order.
SmallVector<const Value *> originsOf(const Value *address) {
  if (const auto *number = dyn_cast<PtrToIntOperator>(address))
    address = number->getPointerOperand();
  if (!address->getType()->isPointerTy())
    return {address};
  SmallVector<const Value *> origins;
  getUnderlyingObjects(address, origins, nullptr, 0);
  sort(origins);
  return origins.empty() ? SmallVector{address} : origins;
}

class Checker {
public:
  Checker(KernelIr &checked, PointsTo &analysis) : kernel(checked), pointsTo(analysis) {}

  Boundary run() {
    for (Instruction *instruction : kernel.instructions()) {
      for (const Access &access : accessesOf(*instruction))
        check(access);
      checkValue(*instruction);
      if (isa<PtrToIntInst, LoadInst, CallBase>(instruction) && !isa<IntrinsicInst>(instruction))
        checkNumber(*instruction);
      if (instruction == &instruction->getFunction()->front().front())
        for (const Argument &argument : instruction->getFunction()->args())
          checkNumber(argument);
    }
    boundary.usage.resize(pointsTo.areas.size());
    for (const Instruction *instruction : kernel.instructions())
      if (isa<ICmpInst>(instruction) || instruction->getOpcode() == Instruction::Sub)
        checkPair(*instruction);
    return std::move(boundary);
  }

private:
  Usage &usageOf(AreaId area) {
    boundary.usage.resize(pointsTo.areas.size());
    return boundary.usage[area];
  }

  /// One error for each path is enough.
  void refuse(const Instruction &instruction, const Leaf &leaf, const std::string &message) {
    if (!refused.insert(leaf.path).second)
      return;
    std::vector<abi::Note> notes;
    if (leaf.declaration.line != 0 && leaf.declaration.line != kernel.locate(instruction).line &&
        !kernel.signatures.systemFiles.contains(leaf.declaration.file))
      notes.push_back({leaf.declaration, "declared or captured here"});
    kernel.refuse(instruction, message, std::move(notes));
  }

  void refuseUse(const Instruction &instruction, const Leaf &leaf) {
    refuse(instruction, leaf,
           "a kernel cannot use " + quoted(leaf) + ", which " + leaf.type->reason + "; " +
               leaf.type->fix);
  }

  void refuseVirtualBase(const Instruction &instruction, const Leaf &object) {
    refuse(instruction, object,
           "the kernel uses a virtual base of " + quoted(object) +
               "; bind a reference to the base before the launch, and capture that");
  }

  void refuseWrite(const Instruction &instruction, const Leaf &leaf, const std::string &why) {
    refuse(instruction, leaf, "the kernel writes " + quoted(leaf) + ", which " + why);
  }

  void refuseOverrun(const Instruction &instruction, const Pointee &pointee) {
    const std::int64_t first = pointee.reach.empty() ? pointee.offset : pointee.reach.begin;
    Leaf array = pointsTo.areas[pointee.area].pointer;
    pointsTo.forEachLeaf(pointee.area, {first, first + 1}, [&](const Leaf &leaf) { array = leaf; });
    if (pointee.isPastEnd)
      array.path.resize(std::min(array.path.size(), array.path.rfind("[0]")));
    refuse(instruction, array,
           "a constant index is out of bounds of " + quoted(array) +
               "; check the index, and the ends of the loops around it");
  }

  void check(const Access &access) {
    const Instruction &instruction = *access.instruction;
    const Pointees pointees = pointsTo.of(*access.pointer);
    const auto isOutside = [&](const Pointee &pointee) {
      return pointee.isPastEnd || (pointee.isOverrun && access.bytes != 0);
    };
    if (!pointees.empty() && all_of(pointees, isOutside))
      return refuseOverrun(instruction, pointees.front());
    for (const Pointee &pointee : pointees) {
      const Area &area = pointsTo.areas[pointee.area];
      // The bounds check keeps it to the other pointees.
      if (isOutside(pointee))
        continue;
      if (area.kind == Kind::Unknown)
        boundary.unknownAccesses.push_back(&instruction);
      else if (area.kind == Kind::Forbidden)
        refuseUse(instruction, area.pointer);
      else if (area.kind == Kind::Constant && access.writes && pointees.size() == 1)
        boundary.constantWrites.push_back(&instruction);
      else if (area.kind == Kind::Object)
        checkObject(access, pointee,
                    pointees.size() == 1 && pointee.stride == 0 && access.bytes != 0);
      else if (area.kind == Kind::Buffer || area.kind == Kind::Scratch)
        usageOf(pointee.area).touches.push_back({access, {}, false});
      if (area.isTable)
        checkElement(access, pointee, pointees.size() == 1);

      if (access.writes && area.kind == Kind::Buffer && !area.whyReadOnly.empty())
        refuseWrite(instruction, area.pointer, area.whyReadOnly);
      // The front end has refused a result that is meant to hold pointers.
      const bool isResult =
          area.kind == Kind::Result && kernel.signatures.types[*kernel.kernel.value].isFlat;
      if (access.writes && (area.isHost() || isResult) && storesAddress(access))
        refuse(instruction, area.pointer,
               "the kernel stores a device address in " +
                   (area.isHost() ? quoted(area.pointer) : "its result") +
                   ", where the host would read it; store an index");
      if (access.writes && area.kind == Kind::Scratch && storesAddress(access))
        refuse(instruction, area.pointer,
               "the kernel stores an address in the scratch " + quoted(area.pointer) +
                   ", which takes only flat data; store an index");
    }
  }

  void checkObject(const Access &access, const Pointee &pointee, bool isCertain) {
    const Instruction &instruction = *access.instruction;
    const Area &area = pointsTo.areas[pointee.area];
    const abi::Type &type = kernel.signatures.types[area.type];
    const auto size = static_cast<std::int64_t>(type.bytes);
    const Span span = pointee.touched(access.bytes);
    // An empty class has a byte, which some pointees copy, but nothing in it.
    if (type.isFlat && type.kind == abi::Type::Kind::Record && type.fields.empty())
      return;
    if (span.empty() && access.bytes == 0)
      return boundary.unknownAccesses.push_back(&instruction);
    // A reference to the first of many elements brings only that one.
    const bool indexesOneValue =
        (pointee.stride >= size && !isArrayOfOne(kernel.signatures, type)) ||
        (access.bytes == 0 && isa<MemIntrinsic>(instruction) &&
         type.kind == abi::Type::Kind::Scalar);
    // The distances of virtual bases lie before the table of virtual functions.
    if (span.begin < 0 && area.pointer.type->extent.kind == abi::Extent::Kind::Dispatch)
      return refuseVirtualBase(instruction, area.pointer);
    if (span.begin < 0 || span.end > size || indexesOneValue)
      return refuse(instruction, area.pointer,
                    "the kernel reaches outside " + quoted(area.pointer) + ", which is one '" +
                        type.name +
                        "'; capture the whole container, or a reference of the object's own type");

    bool isInMember = type.isFlat;
    pointsTo.forEachLeaf(pointee.area, span, [&](const Leaf &leaf) {
      isInMember = true;
      // Placement replaces every pointer among the bytes that cross, whatever type they are read
      // as.
      if (leaf.isPointer())
        pointsTo.follow(pointee.area, leaf);
      boundary.usedFields.insert(leaf.fields.begin(), leaf.fields.end());
      if (access.writes)
        checkWrite(instruction, area, leaf);
      // A copy may take a forbidden member along, as long as nothing uses it.
      else if (leaf.type->kind == abi::Type::Kind::Forbidden && !isa<MemIntrinsic>(instruction))
        refuseUse(instruction, leaf);
    });
    if (!isInMember && span.size() > 1)
      refuseVirtualBase(instruction, area.pointer);
    usageOf(pointee.area).touches.push_back({access, span, isCertain});
  }

  void checkElement(const Access &access, const Pointee &pointee, bool isOnlyPointee) {
    const Instruction &instruction = *access.instruction;
    const Area &area = pointsTo.areas[pointee.area];
    const Span span = pointee.touched(access.bytes);
    if (span.empty() ||
        span.end > static_cast<std::int64_t>(kernel.signatures.types[area.type].bytes))
      return refuse(instruction, area.pointer,
                    "the kernel copies several elements of " + quoted(area.pointer) +
                        ", which hold pointers; use them one by one");
    pointsTo.forEachLeaf(pointee.area, span, [&](const Leaf &leaf) {
      boundary.usedFields.insert(leaf.fields.begin(), leaf.fields.end());
      if (access.writes)
        return checkWrite(instruction, area, leaf);
      if (leaf.type->isFlat)
        return;
      auto *load = dyn_cast<LoadInst>(access.instruction);
      const AreaId row = pointsTo.follow(pointee.area, leaf);
      if (pointsTo.areas[row].kind == Kind::Forbidden)
        refuseUse(instruction, pointsTo.areas[row].pointer);
      else if (load && isOnlyPointee && leaf.span == span && load->getType()->isIntOrPtrTy() &&
               kernel.isRoot(load->getFunction()))
        boundary.rowLoads.push_back(
            {load, pointee.area, row, span.begin, leaf.type->kind == abi::Type::Kind::End});
      else
        refuse(instruction, leaf,
               "cannot follow " + quoted(leaf) +
                   " here, since the kernel walks along links, copies an element as a whole, "
                   "chooses among several tables, or is in a recursive function; link by indices, "
                   "refer to the element, and choose the table before the launch");
    });
  }

  void checkWrite(const Instruction &instruction, const Area &area, const Leaf &leaf) {
    if (!leaf.copiedCapture.empty())
      refuseWrite(instruction, leaf,
                  "is captured by copy, so the write would be lost; capture it by reference, or "
                  "copy it to a local");
    else if (leaf.isInContainer)
      refuse(instruction, leaf,
             "the kernel changes the size of " + quoted(leaf) +
                 ", or what it points to; resize or swap it before the launch, and assign to its "
                 "elements");
    else if (leaf.type->kind == abi::Type::Kind::Forbidden)
      refuseUse(instruction, leaf);
    else if (!leaf.type->isFlat)
      refuseWrite(instruction, leaf,
                  leaf.type->extent.mayBeNull()
                      ? "is a pointer of the host's; change a local copy of it"
                      : "is a reference; assign to what it refers to");
    else if (!area.whyReadOnly.empty())
      refuseWrite(instruction, leaf, area.whyReadOnly);
  }

  bool storesAddress(const Access &access) {
    const auto isAddress = [&](const Pointee &pointee) {
      return pointsTo.areas[pointee.area].kind != Kind::Unknown;
    };
    const Instruction &instruction = *access.instruction;
    if (const auto *copy = dyn_cast<MemTransferInst>(&instruction)) {
      for (const Pointee &from : pointsTo.of(copy->getRawSource()))
        for (const auto &[distance, pointee] : pointsTo.contents(from, access.bytes))
          if (isAddress(pointee) && pointsTo.areas[pointee.area].kind != Kind::Constant)
            return true;
      return false;
    }
    return !isa<CallBase>(instruction) &&
           any_of(pointsTo.of(instruction.getOperand(
                      isa<StoreInst>(instruction) ? 0 : instruction.getNumOperands() - 1)),
                  isAddress);
  }

  void checkValue(const Instruction &instruction) {
    if (isa<LoadInst>(instruction) && !instruction.use_empty())
      for (const Pointee &pointee : pointsTo.of(&instruction))
        if (pointsTo.areas[pointee.area].kind == Kind::Forbidden)
          refuseUse(instruction, pointsTo.areas[pointee.area].pointer);
    if (!isa<ICmpInst, PtrToIntInst>(instruction))
      return;
    const bool testsForNull =
        isa<ConstantPointerNull>(instruction.getOperand(instruction.getNumOperands() - 1));
    SmallSetVector<AreaId, 4> areas;
    for (const Value *operand : instruction.operands())
      for (const Pointee &pointee : pointsTo.of(operand))
        areas.insert(pointee.area);
    for (const AreaId area : areas)
      if (const Leaf &pointer = pointsTo.areas[area].pointer;
          !testsForNull && pointer.type && pointer.type->extent.kind == abi::Extent::Kind::Dispatch)
        refuse(
            instruction, pointer,
            "a kernel cannot use " + quoted(pointer) +
                ", a function pointer of the host's, other than to call a function that this file "
                "defines and takes the address of; capture a lambda that calls the function by its "
                "name");
    if (comparesWithNumber(instruction, pointsTo))
      for (const AreaId area : areas)
        refuseNumber(instruction, area);
    for (const AreaId area : areas)
      usageOf(area).isCompared = true;
    if (areas.size() > 1 || isa<PtrToIntInst>(instruction))
      for (const AreaId area : areas)
        usageOf(area).isAddressObserved = true;
  }

  void refuseNumber(const Instruction &use, AreaId area) {
    if (const Leaf &pointer = pointsTo.areas[area].pointer; pointsTo.areas[area].isHost())
      refuse(use, pointer,
             "the kernel takes the address of " + quoted(pointer) +
                 " for a number, or compares it with one, but the device's copy has another; "
                 "subtract a pointer into the same array, and test only for null");
  }

  /// A copy on the device lies at the host's distance from the last multiple of its alignment.
  void checkNumber(const Value &value) {
    constexpr unsigned usualBits = 8;
    if (!value.getType()->isIntegerTy(64) || pointsTo.of(&value).empty())
      return;
    const auto [refused, bits] = followNumber(value, pointsTo);
    for (const Pointee &pointee : pointsTo.of(&value)) {
      Usage &usage = usageOf(pointee.area);
      if (refused)
        refuseNumber(*refused, pointee.area);
      if (bits != 0)
        usage.areBitsUsed = usage.isCompared = usage.isAddressObserved = true;
      if (bits > usualBits)
        usage.testedAlignment = std::max(usage.testedAlignment, 1U << bits);
    }
  }

  /// Takes a comparison or a subtraction, whose operands may be addresses.
  void checkPair(const Instruction &pair) {
    const Pointees left = pointsTo.of(pair.getOperand(0)), right = pointsTo.of(pair.getOperand(1));
    if (left.empty() || right.empty())
      return;
    const std::array origins{originsOf(pair.getOperand(0)), originsOf(pair.getOperand(1))};
    for (const Pointee &one : left) {
      for (const Pointee &other : right) {
        if (one.area != other.area || (pointsTo.areas[one.area].isRow && origins[0] != origins[1]))
          usageOf(one.area).isRelated = usageOf(other.area).isRelated = true;
      }
    }
    // A kernel has its own copy of a constant. What it writes cannot be the host's.
    for (const auto &[own, hosts] :
         {std::pair(&origins[0], &right), std::pair(&origins[1], &left)}) {
      const auto *constant = dyn_cast<GlobalVariable>(own->front());
      if (own->size() != 1 || !constant || constant->hasPrivateLinkage() ||
          is_contained(origins[own == &origins[0] ? 1 : 0], constant))
        continue;
      for (const Pointee &pointee : *hosts)
        if (const Area &area = pointsTo.areas[pointee.area];
            area.isHost() && pointee.area != 0 &&
            none_of(usageOf(pointee.area).touches,
                    [](const Touch &touch) { return touch.access.writes; }))
          refuse(pair, area.pointer,
                 "the kernel compares the address of " + quoted(area.pointer) +
                     " with a constant's, but has its own copy of that; capture a pointer to the "
                     "constant, and use that");
    }
  }

  KernelIr &kernel;
  PointsTo &pointsTo;
  Boundary boundary;
  std::set<std::string> refused;
};

} // namespace

Boundary checkBoundary(KernelIr &kernel, PointsTo &pointsTo) {
  return Checker(kernel, pointsTo).run();
}

void requireObjects(const PointsTo &pointsTo, const Boundary &boundary) {
  std::set<std::pair<const BasicBlock *, const Value *>> tested;
  for (const auto &[area, usage] : zip(pointsTo.areas, boundary.usage)) {
    if (area.kind != Kind::Object || !area.pointer.type ||
        area.pointer.type->extent.kind != abi::Extent::Kind::Pointee)
      continue;
    for (const Touch &touch : usage.touches) {
      IRBuilder<> builder(touch.access.instruction);
      Value *object = getUnderlyingObject(*touch.access.pointer, 0);
      if (tested.emplace(builder.GetInsertBlock(), object).second)
        Arithmetic{builder.CreateIsNull(object),
                   {builder.getInt64(0), builder.getInt64(0)},
                   escaped(quoted(area.pointer)) + " is null, or points to no live object"}
            .require(builder);
    }
  }
}

void refuseStrayAccesses(KernelIr &kernel, const Boundary &boundary) {
  for (const Instruction *write : boundary.constantWrites)
    kernel.refuse(*write, "the kernel writes a constant; copy it to a local first");
  for (const Instruction *access : boundary.unknownAccesses)
    kernel.refuse(*access, "cannot tell what this pointer points to, so it may be a host address; "
                           "derive it from a captured container, a reference or a local, and not "
                           "from an integer or a neighbouring member");
}

} // namespace gpuc::codegen
