#include "codegen/analysis/local_bounds.h"

#include "codegen/ir/calls.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/recursion.h"
#include "codegen/ir/references.h"
#include "codegen/ir/requirements.h"
#include "codegen/normalise/array_marks.h"
#include "codegen/normalise/positions.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Area::Kind;

class LocalBounder {
public:
  LocalBounder(KernelIr &bounded, const PointsTo &analysis)
      : kernel(bounded), pointsTo(analysis), layout(bounded.item->getDataLayout()) {
    for (Instruction *instruction : kernel.instructions())
      if (auto *local = dyn_cast<AllocaInst>(instruction))
        locals[pointsTo.of(local).front().area] = local;
  }

  void run() {
    for (Function *function : kernel.functions)
      bound(*function);
    if (!lookUps.empty())
      passLists();
  }

private:
  /// A pointer's place within an object that the IR names.
  struct Place {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    Type *type = nullptr;
  };

  [[nodiscard]] bool isOwn(const Pointee &pointee) const {
    return is_contained({Kind::Local, Kind::Constant, Kind::Result},
                        pointsTo.areas[pointee.area].kind);
  }

  [[nodiscard]] std::int64_t bytesOf(Type *type) const {
    return static_cast<std::int64_t>(layout.getTypeAllocSize(type));
  }

  [[nodiscard]] std::optional<Place> placeOf(const Value &start) const {
    std::int64_t offset = 0;
    const Value *base = GetPointerBaseWithConstantOffset(&start, offset, layout);
    if (const auto *local = dyn_cast<AllocaInst>(base))
      return Place{offset, bytesOf(local->getAllocatedType()), local->getAllocatedType()};
    if (const auto *table = dyn_cast<GlobalVariable>(base))
      return Place{offset, bytesOf(table->getValueType()), table->getValueType()};
    const auto *parameter = dyn_cast<Argument>(base);
    if (parameter && kernel.isRoot(parameter->getParent()) && kernel.kernel.value)
      return Place{offset,
                   static_cast<std::int64_t>(kernel.signatures.types[*kernel.kernel.value].bytes)};
    return std::nullopt;
  }

  /// Whether all that an access may go to is known to hold it.
  [[nodiscard]] bool isInside(const Access &access, const Positions::Ways &ways) const {
    Value *start = ways.starts.front();
    if (const std::optional<Place> place = placeOf(*start);
        place && place->offset == 0 && staysWithin(access, start, place->bytes))
      return true;
    const bool isFixed =
        access.bytes != 0 && all_of(ways.steps, [](const GetElementPtrInst *step) {
          return step->hasAllConstantIndices() && !isa<PHINode>(step->getOperand(0));
        });
    return all_of(pointsTo.of(*access.pointer), [&](const Pointee &pointee) {
      // A pointer in a table has the type that its members are selected by.
      if (pointsTo.areas[pointee.area].kind == Kind::Constant)
        return isFixed && none_of(ways.starts, IsaPred<Argument>);
      const AllocaInst *local = locals.lookup(pointee.area);
      return !isOwn(pointee) ||
             (local && access.bytes != 0 && pointee.stride == 0 && pointee.offset >= 0 &&
              pointee.offset + access.bytes <= bytesOf(local->getAllocatedType()));
    });
  }

  Position lookUp(IRBuilderBase &builder, Value &pointer) {
    const Pointees pointees = pointsTo.of(&pointer);
    bool mayBeElsewhere = false;
    for (const Pointee &pointee : pointees) {
      if (AllocaInst *local = locals.lookup(pointee.area))
        listed.insert(local);
      else
        (pointsTo.areas[pointee.area].kind == Kind::Constant ? listsTables : mayBeElsewhere) = true;
    }
    Value *address = builder.CreatePtrToInt(
        builder.CreateAddrSpaceCast(&pointer, builder.getPtrTy()), builder.getInt64Ty());
    const auto find = [&](StringRef name) {
      return lookUps.emplace_back(callByName(builder, name, builder.getInt64Ty(),
                                             {PoisonValue::get(builder.getPtrTy()), address}));
    };
    Value *before = find("__gpuc_bytes_before");
    Position position{before, builder.CreateAdd(before, find("__gpuc_bytes_from"))};
    if (mayBeElsewhere) {
      const Position far = Positions::unbounded(builder);
      Value *isElsewhere = builder.CreateIsNull(position.size);
      position = {builder.CreateSelect(isElsewhere, far.offset, position.offset),
                  builder.CreateSelect(isElsewhere, far.size, position.size)};
    }
    return position;
  }

  void bound(Function &function) {
    const auto mayBeOwn = [&](const Value &pointer) {
      return any_of(pointsTo.of(&pointer), [&](const Pointee &each) { return isOwn(each); });
    };
    const auto isStart = [&](const Value &pointer) {
      return !sourceOf(pointer) && !isa<PHINode, SelectInst>(pointer) && mayBeOwn(pointer);
    };
    const auto positionOf = [&](IRBuilderBase &builder, Value &start) {
      const std::optional<Place> place = placeOf(start);
      return place ? Position{builder.getInt64(place->offset), builder.getInt64(place->bytes)}
                   : lookUp(builder, start);
    };
    SmallVector<Access> accesses;
    for (Instruction &instruction : instructions(function))
      for (const Access &access : accessesOf(instruction))
        if (!instruction.hasMetadata(confinedMark) && mayBeOwn(**access.pointer) &&
            (!isa<Constant>(*access.pointer) ||
             (access.bytes == 0 && isa<MemIntrinsic>(instruction))))
          accesses.push_back(access);

    refuseLateUses(function);
    Positions positions(function, {isStart, positionOf});
    for (const Access &access : accesses) {
      const Positions::Ways ways = positions.waysTo(*access.pointer, 0);
      if (ways.starts.empty() || isInside(access, ways))
        continue;
      const auto [offset, size] = positions.of(*access.pointer, 0);
      const std::optional<Place> place = placeOf(*ways.starts.front());
      Type *element = place && place->type ? innermostElement(place->type) : nullptr;
      const std::int64_t unit = element && element != place->type ? bytesOf(element) : access.bytes;
      IRBuilder<> builder(access.instruction);
      Bound{offset, lengthOf(builder, access),       size, std::max<std::int64_t>(1, unit),
            -1,     nameOfArray(ways.starts.front())}
          .require(builder);
    }
    // The analysis follows a position only if it sees that the size stays the same.
    foldPhis(function);
  }

  /// Refuses an access that can only come after the end of its local's life.
  void refuseLateUses(Function &function) {
    std::optional<DominatorTree> dominators;
    DenseMap<AreaId, SmallVector<const Instruction *, 2>> starts, ends;
    for (const Instruction &instruction : instructions(function))
      if (const auto *mark = dyn_cast<LifetimeIntrinsic>(&instruction))
        for (const Pointee &pointee : pointsTo.of(mark->getArgOperand(0)))
          (mark->getIntrinsicID() == Intrinsic::lifetime_start ? starts : ends)[pointee.area]
              .push_back(mark);
    for (Instruction &instruction : instructions(function)) {
      for (const Access &access : accessesOf(instruction)) {
        const Pointees pointees = pointsTo.of(*access.pointer);
        // An unrolled loop starts a life several times.
        if (pointees.size() != 1 || starts.lookup(pointees.front().area).size() != 1)
          continue;
        const AreaId area = pointees.front().area;
        if (!dominators)
          dominators.emplace(function);
        if (any_of(ends.lookup(area), [&](const Instruction *end) {
              return dominators->dominates(starts[area].front(), end) &&
                     dominators->dominates(end, &instruction);
            }))
          return kernel.refuse(instruction,
                               "'" + sourceName(*locals.lookup(area)).str() +
                                   "' is used through a pointer or a reference after "
                                   "its life has ended; return or keep it by value",
                               {}, abi::Diagnostic::Cause::Fault);
      }
    }
  }

  static void foldPhis(Function &function) {
    for (bool goesOn = true; std::exchange(goesOn, false);) {
      for (BasicBlock &block : function) {
        for (PHINode &phi : make_early_inc_range(block.phis())) {
          if (auto *only = dyn_cast_or_null<ConstantInt>(phi.hasConstantValue())) {
            phi.replaceAllUsesWith(only);
            phi.eraseFromParent();
            goesOn = true;
          }
        }
      }
    }
  }

  /// An entry is a `ListedObject` of the device library. Those of the tables are constants.
  Constant *listTables() {
    PointerType *pointer = PointerType::get(kernel.item->getContext(), 0);
    Constant *list = ConstantPointerNull::get(pointer);
    Reached reached;
    if (listsTables)
      for (const Function *function : kernel.functions)
        reach(function, reached);
    for (const Constant *constant : reached) {
      auto *table = dyn_cast<GlobalVariable>(const_cast<Constant *>(constant));
      if (!table || table->getName().starts_with(sharedTextPrefix))
        continue;
      Constant *entry = ConstantStruct::getAnon(
          {ConstantExpr::getPointerCast(table, pointer),
           ConstantInt::get(Type::getInt64Ty(list->getContext()), bytesOf(table->getValueType())),
           list});
      list = ConstantExpr::getPointerCast(new GlobalVariable(kernel.module(), entry->getType(),
                                                             true, GlobalValue::PrivateLinkage,
                                                             entry, "listed"),
                                          pointer);
    }
    return list;
  }

  void passLists() {
    Constant *tables = listTables();
    DenseMap<const Function *, Value *> lists;
    for (Function *function : kernel.functions) {
      gatherVariables(*function);
      IRBuilder<> builder(&*function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Value *list = kernel.isRoot(function) ? tables : contextOf(*function, Context::Objects);
      for (AllocaInst *local : listed) {
        if (local->getFunction() != function)
          continue;
        const std::int64_t bytes = bytesOf(local->getAllocatedType());
        // With a gap, the end of one local is never the start of the next.
        local->setAllocatedType(ArrayType::get(builder.getInt8Ty(), bytes + 1));
        const std::array<Value *, 3> words{builder.CreateAddrSpaceCast(local, builder.getPtrTy()),
                                           builder.getInt64(bytes), list};
        list = createLocal(*function, 8 * words.size(), 8);
        for (const auto &[k, word] : enumerate(words))
          builder.CreateStore(word, builder.CreateConstGEP1_64(builder.getInt64Ty(), list, k));
      }
      lists[function] = list;
    }
    for (CallInst *call : lookUps)
      call->setArgOperand(0, lists[call->getFunction()]);
    for (Instruction *instruction : kernel.instructions())
      if (auto *call = dyn_cast<CallBase>(instruction);
          call && kernel.functions.contains(call->getCalledFunction()))
        passContext(*call, Context::Objects, lists[call->getFunction()]);
  }

  KernelIr &kernel;
  const PointsTo &pointsTo;
  const DataLayout &layout;
  DenseMap<AreaId, AllocaInst *> locals;
  SetVector<AllocaInst *> listed;
  bool listsTables = false;
  SmallVector<CallInst *> lookUps;
};

} // namespace

void boundLocals(KernelIr &kernel, const PointsTo &pointsTo) {
  LocalBounder(kernel, pointsTo).run();
}

} // namespace gpuc::codegen
