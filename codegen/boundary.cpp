#include "codegen/boundary.h"

#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Region::Kind;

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

class Checker {
public:
  Checker(KernelIr &checked, PointsTo &analysis) : kernel(checked), pointsTo(analysis) {}

  Boundary run() {
    for (Instruction *instruction : kernel.instructions()) {
      for (const Access &access : accessesOf(*instruction))
        check(access);
      checkValue(*instruction);
    }
    boundary.usage.resize(pointsTo.regions.size());
    return std::move(boundary);
  }

private:
  Usage &usageOf(RegionId region) {
    boundary.usage.resize(pointsTo.regions.size());
    return boundary.usage[region];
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

  void refuseWrite(const Instruction &instruction, const Leaf &leaf, const std::string &why) {
    refuse(instruction, leaf, "the kernel writes " + quoted(leaf) + ", which " + why);
  }

  void refuseOverrun(const Instruction &instruction, const Target &target) {
    const std::int64_t first = target.reach.empty() ? target.offset : target.reach.begin;
    Leaf array = pointsTo.regions[target.region].pointer;
    pointsTo.forEachLeaf(target.region, {first, first + 1},
                         [&](const Leaf &leaf) { array = leaf; });
    if (target.isPastEnd)
      array.path.resize(std::min(array.path.size(), array.path.rfind("[0]")));
    refuse(instruction, array,
           "a constant index is out of bounds of " + quoted(array) +
               "; check the index, and the ends of the loops around it");
  }

  void check(const Access &access) {
    const Instruction &instruction = *access.instruction;
    const Targets targets = pointsTo.of(*access.pointer);
    const auto isOutside = [&](const Target &target) {
      return target.isPastEnd || (target.isOverrun && access.bytes != 0);
    };
    if (!targets.empty() && all_of(targets, isOutside))
      return refuseOverrun(instruction, targets.front());
    for (const Target &target : targets) {
      const Region &region = pointsTo.regions[target.region];
      // The bounds check keeps it to the other targets.
      if (isOutside(target))
        continue;
      if (region.kind == Kind::Unknown)
        boundary.unknownAccesses.push_back(&instruction);
      else if (region.kind == Kind::Forbidden)
        refuseUse(instruction, region.pointer);
      else if (region.kind == Kind::Constant && access.writes && targets.size() == 1)
        boundary.constantWrites.push_back(&instruction);
      else if (region.kind == Kind::Object)
        checkObject(access, target, targets.size() == 1 && target.stride == 0 && access.bytes != 0);
      else if (region.kind == Kind::Buffer || region.kind == Kind::Scratch)
        usageOf(target.region).touches.push_back({access, {}, false});

      if (access.writes && region.kind == Kind::Buffer && !region.whyReadOnly.empty())
        refuseWrite(instruction, region.pointer, region.whyReadOnly);
      // The front end has refused a result that is meant to hold pointers.
      const bool isResult =
          region.kind == Kind::Result && kernel.signatures.types[*kernel.kernel.value].isFlat;
      if (access.writes && (region.isHost() || isResult) && storesAddress(access))
        refuse(instruction, region.pointer,
               "the kernel stores a device address in " +
                   (region.isHost() ? quoted(region.pointer) : "its result") +
                   ", where the host would read it; store an index");
      if (access.writes && region.kind == Kind::Scratch && storesAddress(access))
        refuse(instruction, region.pointer,
               "the kernel stores an address in the scratch " + quoted(region.pointer) +
                   ", which takes only flat data; store an index");
    }
  }

  void checkObject(const Access &access, const Target &target, bool isCertain) {
    const Instruction &instruction = *access.instruction;
    const Region &region = pointsTo.regions[target.region];
    const abi::Type &type = kernel.signatures.types[region.type];
    const auto size = static_cast<std::int64_t>(type.bytes);
    const Span span = target.touched(access.bytes);
    // An empty class has a byte, which some targets copy, but nothing in it.
    if (type.isFlat && type.kind == abi::Type::Kind::Record && type.fields.empty())
      return;
    if (span.empty() && access.bytes == 0)
      return boundary.unknownAccesses.push_back(&instruction);
    // A reference to the first of many elements brings only that one.
    const bool indexesOneValue =
        (target.stride >= size && !isArrayOfOne(kernel.signatures, type)) ||
        (access.bytes == 0 && isa<MemIntrinsic>(instruction) &&
         type.kind == abi::Type::Kind::Scalar);
    if (span.begin < 0 || span.end > size || indexesOneValue)
      return refuse(instruction, region.pointer,
                    "the kernel reaches outside " + quoted(region.pointer) + ", which is one '" +
                        type.name +
                        "'; capture the whole container, or a reference of the object's own type");

    bool isInMember = type.isFlat;
    pointsTo.forEachLeaf(target.region, span, [&](const Leaf &leaf) {
      isInMember = true;
      // Placement replaces every pointer among the bytes that cross, whatever type they are read
      // as.
      if (leaf.isPointer())
        pointsTo.follow(target.region, leaf);
      boundary.usedFields.insert(leaf.fields.begin(), leaf.fields.end());
      if (access.writes)
        checkWrite(instruction, region, leaf);
      // A copy may take a forbidden member along, as long as nothing uses it.
      else if (leaf.type->kind == abi::Type::Kind::Forbidden && !isa<MemIntrinsic>(instruction))
        refuseUse(instruction, leaf);
    });
    if (!isInMember && span.size() > 1)
      refuse(instruction, region.pointer,
             "the kernel uses a virtual base of " + quoted(region.pointer) +
                 "; bind a reference to the base before the launch, and capture that");
    usageOf(target.region).touches.push_back({access, span, isCertain});
  }

  void checkWrite(const Instruction &instruction, const Region &region, const Leaf &leaf) {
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
      refuseWrite(instruction, leaf, "is a reference; assign to what it refers to");
    else if (!region.whyReadOnly.empty())
      refuseWrite(instruction, leaf, region.whyReadOnly);
  }

  bool storesAddress(const Access &access) {
    const auto isAddress = [&](const Target &target) {
      return pointsTo.regions[target.region].kind != Kind::Unknown;
    };
    const Instruction &instruction = *access.instruction;
    if (const auto *copy = dyn_cast<MemTransferInst>(&instruction)) {
      for (const Target &from : pointsTo.of(copy->getRawSource()))
        for (const auto &[distance, target] : pointsTo.contents(from, access.bytes))
          if (isAddress(target) && pointsTo.regions[target.region].kind != Kind::Constant)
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
      for (const Target &target : pointsTo.of(&instruction))
        if (pointsTo.regions[target.region].kind == Kind::Forbidden)
          refuseUse(instruction, pointsTo.regions[target.region].pointer);
    if (!isa<ICmpInst, PtrToIntInst>(instruction))
      return;
    SmallSetVector<RegionId, 4> regions;
    for (const Value *operand : instruction.operands())
      for (const Target &target : pointsTo.of(operand))
        regions.insert(target.region);
    if (regions.size() > 1 || isa<PtrToIntInst>(instruction))
      for (const RegionId region : regions)
        usageOf(region).isAddressObserved = true;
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

void refuseStrayAccesses(KernelIr &kernel, const Boundary &boundary) {
  for (const Instruction *write : boundary.constantWrites)
    kernel.refuse(*write, "the kernel writes a constant; copy it to a local first");
  for (const Instruction *access : boundary.unknownAccesses)
    kernel.refuse(*access, "cannot tell what this pointer points to, so it may be a host address; "
                           "derive it from a captured container, a reference or a local, and not "
                           "from an integer or a neighbouring member");
}

} // namespace gpuc::codegen
