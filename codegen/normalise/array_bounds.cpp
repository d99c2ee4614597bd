#include "codegen/normalise/array_bounds.h"

#include "codegen/ir/requirements.h"
#include "codegen/normalise/array_marks.h"
#include "codegen/normalise/positions.h"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Mark::Kind;

/// A span that a loop narrows again and again nests without end.
constexpr unsigned deepestNesting = 8;

using Values = SmallSetVector<Value *, 16>;

/// Adds the pointers that are made of those in the set.
void addDerived(Values &pointers) {
  for (std::size_t k = 0; k < pointers.size(); ++k)
    for (User *user : pointers[k]->users())
      if (sourceOf(*user) == pointers[k] || isa<PHINode, SelectInst>(user))
        pointers.insert(user);
}

/// Whether a pointer goes where accesses through it may yet come into sight.
bool escapes(const Value *pointer) {
  return any_of(pointer->users(), [&](const User *user) {
    if (const auto *call = dyn_cast<CallBase>(user))
      return !call->getCalledFunction() || !call->getCalledFunction()->isDeclaration();
    return isa<ReturnInst, InsertValueInst, StoreInst>(user) &&
           (!isa<StoreInst>(user) || user->getOperand(0) == pointer);
  });
}

/// Returns the pointers from which one that escapes is made.
Values findOpen(const Values &derived) {
  Values open;
  open.insert_range(make_filter_range(derived, escapes));
  for (std::size_t k = 0; k < open.size(); ++k)
    for (Value *operand : cast<User>(open[k])->operand_values())
      if (derived.contains(operand))
        open.insert(operand);
  return open;
}

/// Returns how far a pointer lies within a local or a constant, and the size of that.
std::optional<std::pair<std::int64_t, std::int64_t>> placeInOwnMemory(const Value *pointer,
                                                                      const DataLayout &layout) {
  std::int64_t offset = 0;
  const Value *base = GetPointerBaseWithConstantOffset(pointer, offset, layout);
  std::uint64_t bytes = 0;
  if (!isa<AllocaInst, GlobalVariable>(base) || !getObjectSize(base, bytes, layout, nullptr))
    return std::nullopt;
  return {{offset, bytes}};
}

void boundConstantPlace(const Access &access) {
  Instruction &instruction = *access.instruction;
  const auto place = placeInOwnMemory(*access.pointer, instruction.getDataLayout());
  if (!place || access.bytes == 0 ||
      (place->first >= 0 && place->first <= place->second - access.bytes) ||
      instruction.hasMetadata(confinedMark))
    return;
  IRBuilder<> builder(&instruction);
  Bound{builder.getInt64(place->first),
        builder.getInt64(access.bytes),
        builder.getInt64(place->second),
        access.bytes,
        -1,
        nameOfArray(*access.pointer)}
      .require(builder);
  markConfined(instruction);
}

bool isNeedless(const Mark &mark) {
  if (mark.kind == Kind::Element)
    return Bound{mark.index, ConstantInt::get(mark.index->getType(), 1), mark.size}.plainlyHolds();
  const std::optional<Mark> outer = Mark::of(*mark.pointer);
  return outer && outer->kind == Kind::Array && outer->size == mark.size;
}

/// Whether the pointer is only stepped and accessed by the elements of its array.
bool isUsedAsArray(Value *pointer, std::int64_t unit, const DataLayout &layout) {
  Values derived;
  derived.insert(pointer);
  addDerived(derived);
  const auto fits = [&](User *user) {
    if (const auto *step = dyn_cast<GetElementPtrInst>(user))
      return layout.getTypeAllocSize(innermostElement(step->getSourceElementType())) ==
             static_cast<std::uint64_t>(unit);
    return isMark(*user) || all_of(accessesOf(*cast<Instruction>(user)),
                                   [&](const Access &access) { return access.bytes == unit; });
  };
  return all_of(derived, [&](Value *each) { return all_of(each->users(), fits); });
}

/// Whether a step may leave an element of `unit` bytes, as pointer arithmetic does.
bool leavesElement(const GetElementPtrInst &step, std::int64_t unit) {
  const auto *count = dyn_cast<ConstantInt>(step.getOperand(1));
  const std::uint64_t stride = step.getDataLayout().getTypeAllocSize(step.getSourceElementType());
  return (count ? count->getZExtValue() : 1) * stride >= static_cast<std::uint64_t>(unit);
}

class Settler {
public:
  Settler(Function &settled, const Values &chosen) : function(settled), marks(chosen) {}

  void run() {
    Values derived = marks;
    addDerived(derived);
    SmallVector<Access> accesses;
    for (Instruction &instruction : instructions(function))
      if (!isMark(instruction))
        for (const Access &access : accessesOf(instruction))
          if (derived.contains(*access.pointer))
            accesses.push_back(access);
    boundElements(accesses);
    boundArrays(accesses);
    for (Value *mark : marks) {
      mark->replaceAllUsesWith(sourceOf(*mark));
      cast<Instruction>(mark)->eraseFromParent();
    }
  }

private:
  [[nodiscard]] bool isChosen(const Value &value, bool isElement) const {
    return marks.contains(const_cast<Value *>(&value)) &&
           (Mark::of(value)->kind == Kind::Element) == isElement;
  }

  void boundElements(ArrayRef<Access> accesses) {
    const auto isStart = [&](const Value &value) { return isChosen(value, true); };
    const auto positionOf = [](IRBuilderBase &, Value &start) {
      return Position{Mark::of(start)->index, Mark::of(start)->size};
    };
    Positions positions(function, {isStart, positionOf, false});
    for (const Access &access : accesses) {
      for (unsigned depth = 0; depth < deepestNesting; ++depth) {
        const Positions::Ways ways = positions.waysTo(*access.pointer, depth);
        if (ways.starts.empty())
          break;
        const Mark mark = *Mark::of(*ways.starts.front());
        auto [index, size] = positions.of(*access.pointer, depth);
        IRBuilder<> builder(access.instruction);
        // A pointer that moves may have started as the end, `&a[n]`.
        if (access.bytes == 0 || any_of(ways.steps, [&](const GetElementPtrInst *step) {
              return leavesElement(*step, mark.unit);
            }))
          index = builder.CreateSelect(builder.CreateICmpEQ(index, size),
                                       builder.CreateSub(size, builder.getInt64(1)), index);
        Value *length = builder.CreateZExt(builder.CreateIsNotNull(lengthOf(builder, access)),
                                           builder.getInt64Ty());
        Bound{index, length, size, 1, mark.dimension, nameOfArray(mark.pointer)}.require(builder);
      }
    }
  }

  [[nodiscard]] bool liesInOwnMemory(const Value *start) const {
    const Mark mark = *Mark::of(*start);
    const auto place = placeInOwnMemory(mark.pointer, function.getDataLayout());
    const auto *bytes = dyn_cast<ConstantInt>(mark.size);
    return place && bytes && place->first >= 0 &&
           bytes->getValue().ule(std::max<std::int64_t>(0, place->second - place->first));
  }

  void boundArrays(ArrayRef<Access> accesses) {
    Values wrong;
    for (Value *start : marks)
      if (const Mark mark = *Mark::of(*start);
          mark.kind == Kind::Guess && !isUsedAsArray(start, mark.unit, function.getDataLayout()))
        wrong.insert(start);
    const auto isStart = [&](const Value &value) {
      return isChosen(value, false) && !wrong.contains(const_cast<Value *>(&value));
    };
    const auto positionOf = [](IRBuilderBase &builder, Value &start) {
      return Position{builder.getInt64(0), Mark::of(start)->size};
    };
    Positions positions(function, {isStart, positionOf});
    for (const Access &access : accesses) {
      for (unsigned depth = 0; depth < deepestNesting; ++depth) {
        const Positions::Ways ways = positions.waysTo(*access.pointer, depth);
        if (ways.starts.empty())
          break;
        // A copy has a second pointer, of which that says nothing.
        if (!ways.hasOthers && isa<LoadInst, StoreInst>(access.instruction) &&
            all_of(ways.starts, [&](const Value *start) { return liesInOwnMemory(start); }))
          markConfined(*access.instruction);
        const Mark mark = *Mark::of(*ways.starts.front());
        if (const auto *bytes = dyn_cast<ConstantInt>(mark.size);
            bytes && staysWithin(access, ways.starts.front(), bytes->getSExtValue()))
          continue;
        const auto [offset, size] = positions.of(*access.pointer, depth);
        IRBuilder<> builder(access.instruction);
        Bound{offset, lengthOf(builder, access), size, mark.unit, -1, nameOfArray(ways.starts[0])}
            .require(builder);
      }
    }
  }

  Function &function;
  const Values &marks;
};

bool settle(Function &function, bool takesAll) {
  Values marks;
  bool hasChanged = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (const std::optional<Mark> mark = Mark::of(instruction); mark && isNeedless(*mark)) {
      instruction.replaceAllUsesWith(mark->pointer);
      instruction.eraseFromParent();
      hasChanged = true;
    } else if (mark) {
      marks.insert(&instruction);
    } else if (isRequirement(instruction)) {
      const std::optional<Bound> bound = Bound::of(instruction);
      if (bound ? bound->plainlyHolds()
                : PatternMatch::match(instruction.getOperand(0), PatternMatch::m_Zero()))
        instruction.eraseFromParent();
    }
  }
  if (!takesAll) {
    Values derived = marks;
    addDerived(derived);
    const Values open = findOpen(derived);
    marks.remove_if([&](Value *mark) { return open.contains(mark); });
  }
  if (!marks.empty())
    Settler(function, marks).run();
  for (Instruction &instruction : instructions(function))
    if (!isMark(instruction))
      for (const Access &access : accessesOf(instruction))
        boundConstantPlace(access);
  return hasChanged || !marks.empty();
}

} // namespace

bool settleMarks(Function &function) { return settle(function, false); }

void settleAllMarks(Function &function, Optimiser &optimiser) {
  // A local that has lost its mark dissolves, and shows where the pointers in it go.
  while (settle(function, false) || settle(function, true))
    optimiser.simplify(function);
}

} // namespace gpuc::codegen
