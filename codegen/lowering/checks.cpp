#include "codegen/lowering/checks.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/requirements.h"
#include "codegen/lowering/limits.h"
#include "codegen/lowering/runtime_calls.h"
#include "solver/finding.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Role = abi::Access::Role;
using Checking = abi::Access::Check;

/// A pointer as another one and an offset. The offset is computed afresh, since the optimiser takes
/// an address that is marked `inbounds` at its word.
struct Decomposition {
  Value *root = nullptr;
  SmallMapVector<Value *, APInt, 4> indices;
  APInt constant{64, 0};
  /// The part of a `gpuc::region` that starts at the root.
  const CallBase *part = nullptr;

  Value *sum(IRBuilderBase &builder, std::int64_t divisor, std::int64_t addend) const {
    Value *total = nullptr;
    for (const auto &[index, scale] : indices) {
      Value *term = builder.CreateSExtOrTrunc(index, builder.getInt64Ty());
      if (scale.getSExtValue() != divisor)
        term = builder.CreateMul(term, builder.getInt64(scale.getSExtValue() / divisor));
      total = total ? builder.CreateAdd(total, term) : term;
    }
    if (!total)
      return builder.getInt64(addend);
    return addend == 0 ? total : builder.CreateAdd(total, builder.getInt64(addend));
  }
};

Value *divideDown(IRBuilderBase &builder, Value *value, std::int64_t divisor) {
  if (isPowerOf2_64(divisor))
    return builder.CreateAShr(value, Log2_64(divisor));
  Value *lowered = builder.CreateSub(value, builder.getInt64(divisor - 1));
  return builder.CreateSDiv(builder.CreateSelect(builder.CreateIsNeg(value), lowered, value),
                            builder.getInt64(divisor));
}

/// The index of the first element that is outside, or else of the first of all.
Value *indexOf(IRBuilderBase &builder, const Check &check, Value *position) {
  if (check.origin)
    position = builder.CreateSub(position, check.origin);
  if (check.scale == check.unit && isa<Constant>(check.length))
    return position;
  Value *offset = builder.CreateAdd(builder.CreateMul(position, builder.getInt64(check.scale)),
                                    builder.getInt64(check.rest));
  Value *runsOver = builder.CreateAnd(
      builder.CreateICmpULT(offset, check.bytes),
      builder.CreateICmpUGT(check.length, builder.CreateSub(check.bytes, offset)));
  offset = builder.CreateSelect(runsOver, check.bytes, offset);
  return divideDown(builder, offset, check.unit);
}

class Checker {
public:
  Checker(KernelIr &checked, const PointsTo &analysis, Slots &parameters, Rows &rows,
          const Footprint &taken)
      : kernel(checked), pointsTo(analysis), footprint(taken),
        limits(checked, analysis, parameters, rows) {}

  std::vector<Check> run() {
    std::vector<Check> checks;
    bool watches = false;
    for (ArrayRef<Reach> rest = footprint.reaches; !rest.empty();) {
      const ArrayRef<Reach> places = rest.take_while(
          [&](const Reach &each) { return each.access.pointer == rest.front().access.pointer; });
      rest = rest.drop_front(places.size());
      const bool isWatched = kernel.safety.watches && any_of(places, [](const Reach &each) {
                               return each.formula.role == Role::Vouched && !each.isTrusted;
                             });
      const bool isChecked = kernel.safety.checksBounds &&
                             places.front().formula.check != Checking::AtLaunch &&
                             !all_of(places, std::mem_fn(&Reach::isTrusted));
      if (places.front().formula.role == Role::Subscript || (!isChecked && !isWatched))
        continue;
      const Check check =
          measure(places, isWatched || places.front().formula.check == Checking::InKernel);
      if (isWatched)
        watch(check);
      if (isChecked)
        checks.push_back(check);
      watches |= isWatched;
    }
    if (watches) {
      IRBuilder<> builder(&*kernel.item->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      createWatch(builder, "", abi::startsItem);
    }
    return checks;
  }

private:
  [[nodiscard]] Decomposition decompose(const Access &access) const {
    Decomposition result;
    for (result.root = *access.pointer;;) {
      result.part = limits.partAt(result.root);
      if (result.part && (result.part->getParent() != access.instruction->getParent() ||
                          result.part->comesBefore(access.instruction)))
        return result;
      result.part = nullptr;
      auto *gep = dyn_cast<GetElementPtrInst>(result.root);
      if (!gep || !gep->collectOffset(gep->getDataLayout(), 64, result.indices, result.constant))
        return result;
      result.root = gep->getPointerOperand();
    }
  }

  /// Against one area.
  void measure(IRBuilderBase &builder, Check &check, const Decomposition &pointer,
               const abi::Access &formula, Slots::Need need) {
    const Limits room = pointer.part ? LimitsBuilder::limitsOf(builder, *pointer.part)
                        : formula.isToRow
                            ? limits.limitsOfRow(builder, *check.access.pointer, formula.object)
                            : limits.limitsOf(builder, formula.object, need);
    check.bytes = formula.end == abi::Access::endOfObject
                      ? room.bytes
                      : builder.getInt64(formula.end - formula.begin);
    const std::int64_t constant = pointer.constant.getSExtValue() - formula.begin;
    const bool isFromStart = pointer.part || limits.isStart(pointer.root);
    std::int64_t scale = 0;
    for (const auto &[index, factor] : pointer.indices)
      scale = std::gcd(scale, factor.getSExtValue());
    const std::int64_t shift = scale == 0 ? 0 : divideFloorSigned(constant, scale);
    const std::int64_t rest = constant - shift * scale;

    if (isFromStart && !room.pitch && scale != 0 && check.access.bytes != 0 &&
        rest + check.access.bytes <= scale) {
      // The index itself is compared, since a huge one can come round to a valid address.
      check.position = pointer.sum(builder, scale, shift);
      check.scale = scale;
      check.rest = rest;
      check.limit = builder.CreateUDiv(
          builder.CreateAdd(check.bytes, builder.getInt64(scale - rest - check.access.bytes)),
          builder.getInt64(scale));
      check.start = builder.CreatePtrAdd(pointer.root, builder.getInt64(formula.begin + rest));
      if (room.before) {
        check.origin =
            divideDown(builder, builder.CreateAdd(room.before, builder.getInt64(rest)), scale);
        check.position = builder.CreateAdd(check.position, check.origin);
        check.limit = builder.CreateBinaryIntrinsic(
            Intrinsic::smax, builder.CreateAdd(check.limit, check.origin), builder.getInt64(0));
        check.start = builder.CreatePtrAdd(
            check.start, builder.CreateMul(check.origin, builder.getInt64(-scale)));
      }
      check.fails = builder.CreateICmpUGE(check.position, check.limit);
      return;
    }

    check.position = pointer.sum(builder, 1, constant);
    if (!isFromStart)
      check.position = builder.CreateAdd(
          check.position,
          builder.CreateSub(builder.CreatePtrToInt(pointer.root, builder.getInt64Ty()),
                            room.start));
    const auto limitWithin = [&](Value *bytes) {
      return builder.CreateBinaryIntrinsic(
          Intrinsic::usub_sat, builder.CreateAdd(bytes, builder.getInt64(1)), check.length);
    };
    check.origin = room.before;
    if (room.before)
      check.position = builder.CreateAdd(check.position, room.before);
    Value *limit = limitWithin(room.before ? builder.CreateAdd(check.bytes, room.before)
                                           : static_cast<Value *>(check.bytes));
    check.fails = builder.CreateICmpUGE(check.position, limit);
    if (room.pitch) {
      check.isTile = true;
      Value *column = builder.CreateURem(check.position, room.pitch);
      check.fails =
          builder.CreateOr(check.fails, builder.CreateICmpUGE(column, limitWithin(room.width)));
    }
    if (!isa<Constant>(check.length))
      check.fails = builder.CreateAnd(check.fails, builder.CreateIsNotNull(check.length));
    else if (!room.pitch)
      check.limit = limit;
  }

  Check measure(ArrayRef<Reach> places, bool isAlwaysNeeded) {
    const Access &access = places.front().access;
    const Slots::Need need = isAlwaysNeeded ? Slots::Need::Always : Slots::Need::Fallback;
    IRBuilder<> builder(access.instruction);
    Check blank{access, "", places.front().formula.unit,
                places.front().formula.check == Checking::Fallback};
    blank.length = lengthOf(builder, access);
    const Decomposition pointer = decompose(access);
    SmallVector<Check, 1> each;
    for (const Reach &reach : places) {
      Check &check = each.emplace_back(blank);
      check.name = (reach.formula.role == Role::Owned ? "the item's part of '" : "'") +
                   footprint.nameOf(reach) + "'";
      measure(builder, check, pointer, reach.formula, need);
    }
    const bool mayBeElsewhere = any_of(pointsTo.of(*access.pointer), [&](const Pointee &pointee) {
      return !pointsTo.areas[pointee.area].isChecked();
    });
    if (places.size() == 1 && !mayBeElsewhere)
      return each.front();

    Value *origin = limits.originOf(*access.pointer, need);
    if (mayBeElsewhere && LimitsBuilder::mayBeAny(origin))
      kernel.refuse(*access.instruction,
                    "cannot check the bounds of " + each.front().name +
                        " here, since this pointer may also point to a local or a constant, and "
                        "has been kept in memory or passed to a recursive function; use separate "
                        "pointers or functions for the two, or compile with -fno-gpuc-bounds");
    for (Check &check : each)
      if (check.origin)
        check.position = builder.CreateSub(check.position, check.origin);
    Check merged = each.front();
    merged.limit = merged.start = merged.origin = nullptr;
    merged.fails = builder.CreateICmpEQ(origin, builder.getInt32(LimitsBuilder::anyArea));
    for (const Check &check : each)
      merged.fails = builder.CreateAnd(merged.fails, check.fails);
    for (const auto &[reach, check] : zip(places, each)) {
      Value *isThis = builder.CreateICmpEQ(origin, builder.getInt32(reach.formula.object));
      merged.fails = builder.CreateSelect(isThis, check.fails, merged.fails);
      merged.position = builder.CreateSelect(isThis, check.position, merged.position);
      merged.bytes = builder.CreateSelect(isThis, check.bytes, merged.bytes);
      if (!StringRef(merged.name).contains(check.name))
        merged.name += " or " + check.name;
    }
    return merged;
  }

  /// It comes before the check, and the runtime does not follow the address.
  static void watch(const Check &check) {
    IRBuilder<> builder(check.access.instruction);
    createWatch(builder, check.name,
                (check.access.writes ? abi::watchedWrite : 0) |
                    (check.access.instruction->isAtomic() ? abi::watchedAtomic : 0),
                {*check.access.pointer, check.length, indexOf(builder, check, check.position)});
  }

  KernelIr &kernel;
  const PointsTo &pointsTo;
  const Footprint &footprint;
  LimitsBuilder limits;
};

/// Its place is an instruction that the loops' checks may treat as any other arithmetic.
Check checkFor(const Requirement &requirement, bool mayMove) {
  IRBuilder<> builder(requirement.marker);
  Check check{{}, requirement.name, 1, requirement.formula.check == Checking::Fallback};
  if (const std::optional<Bound> bound = Bound::of(*requirement.marker)) {
    check.unit = bound->unit;
    check.position = bound->position;
    check.bytes = bound->size;
    check.length = bound->length;
    Value *limit = bound->length == builder.getInt64(1)
                       ? bound->size
                       : builder.CreateBinaryIntrinsic(
                             Intrinsic::usub_sat,
                             builder.CreateAdd(bound->size, builder.getInt64(1)), bound->length);
    check.fails = builder.CreateICmpUGE(bound->position, limit);
    if (!isa<Constant>(bound->length))
      check.fails = builder.CreateAnd(check.fails, builder.CreateIsNotNull(bound->length));
    else if (mayMove)
      check.limit = limit;
  } else {
    const Arithmetic arithmetic = *Arithmetic::of(*requirement.marker);
    check.fails = arithmetic.fails;
    check.format = arithmetic.format;
    check.shown = {arithmetic.shown[0], arithmetic.shown[1]};
  }
  // A division's place must come after the dividend, which only the error shows.
  Value *last = check.shown[0] ? builder.CreateSelect(check.fails, check.shown[0], check.shown[1])
                               : static_cast<Value *>(check.fails);
  check.access.instruction = builder.Insert(new FreezeInst(last));
  return check;
}

void fail(const Guard &guard, Slots &slots) {
  const Check &check = *guard.check;
  IRBuilder<> builder(guard.before);
  Value *fails = guard.fails;
  if (check.isFallback) {
    Value *flag = slots.load(*guard.before->getFunction(), SlotKind::Int64,
                             {.kind = abi::Slot::Kind::Checks}, Slots::Need::Fallback);
    fails = builder.CreateAnd(builder.CreateIsNotNull(flag), fails);
  }
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      fails, guard.before, true, MDBuilder(builder.getContext()).createUnlikelyBranchWeights()));
  builder.SetCurrentDebugLocation(check.access.instruction->getDebugLoc());
  CallInst *failure = nullptr;
  if (!check.format.empty())
    failure = createFailure(builder, check.format, {check.shown[0], check.shown[1]});
  else if (check.isTile)
    failure = createFailure(builder, "an index is out of bounds of " + check.name);
  else if (!guard.position)
    failure = createFailure(builder,
                            "every index is out of bounds of " + check.name + ", whose size is 0");
  else
    failure = createFailure(builder, solver::outOfBoundsFormat(check.name),
                            {indexOf(builder, check, guard.position),
                             builder.CreateUDiv(check.bytes, builder.getInt64(check.unit))});
  if (check.isFallback)
    markFallback(*failure);
}

} // namespace

std::vector<Check> prepareChecks(KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                                 Rows &rows, const Footprint &footprint) {
  std::vector<Check> checks = Checker(kernel, pointsTo, slots, rows, footprint).run();
  for (const Requirement &requirement : footprint.requirements)
    if (requirement.formula.check != Checking::AtLaunch)
      checks.push_back(checkFor(requirement, !footprint.reliedOn.contains(requirement.marker)));
  for (Instruction *instruction : kernel.instructions())
    if (isRequirement(*instruction))
      instruction->eraseFromParent();
  return checks;
}

void insertChecks(const KernelIr &kernel, Slots &slots, const std::vector<Check> &checks) {
  MapVector<Instruction *, SmallVector<Guard, 1>> byPlace;
  for (const Guard &guard : placeGuards(kernel, checks))
    byPlace[guard.before].push_back(guard);
  for (auto &[before, guards] : byPlace) {
    // One branch for all keeps the choice among their reports out of the way that items take.
    if (guards.size() > 1 &&
        none_of(guards, [](const Guard &each) { return each.check->isFallback; })) {
      IRBuilder<> builder(before);
      Value *any = builder.getFalse();
      for (const Guard &guard : guards)
        any = builder.CreateOr(guard.fails, any);
      Instruction *rare = SplitBlockAndInsertIfThen(
          any, before, true, MDBuilder(builder.getContext()).createUnlikelyBranchWeights());
      for (Guard &guard : guards)
        guard.before = rare;
    }
    for (const Guard &guard : guards)
      fail(guard, slots);
  }
}

} // namespace gpuc::codegen
