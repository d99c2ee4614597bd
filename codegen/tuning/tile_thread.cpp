#include "codegen/tuning/tile_thread.h"

#include "codegen/tuning/bare_item.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;

/// No index here overflows: the fast variant's space ends 2^16 short of the limit of 32 bits.
class ThreadBuilder {
public:
  ThreadBuilder(const KernelIr &kernel, const Slots &parameters, const Tile &tile)
      : slots(parameters), builder(kernel.item->getContext()),
        thread(startCaller(kernel, parameters, builder, shared)), sides(tile.size()) {
    const auto position = [&](unsigned k) {
      return builder.CreateTrunc(thread->getArg(2 + k), builder.getInt32Ty());
    };
    SmallVector<Value *, 4> positions{position(0), position(1), position(2)};
    if (tile.size() == 4) {
      const std::uint32_t items = tile[2].items;
      Value *tiles = builder.CreateUDiv(
          plus(bound(Slot::Kind::Count, tile[2].dimension), items - 1), builder.getInt32(items));
      positions.push_back(builder.CreateUDiv(positions[2], tiles));
      positions[2] = builder.CreateURem(positions[2], tiles);
    }
    for (const auto &[k, axis] : enumerate(tile))
      sides[axis.dimension] = sideOf(axis, positions[k], k == 0);
  }

  Function *repeatingItems(Function &whole) {
    onlyIf(forAll([&](const Side &side) { return builder.CreateICmpSLT(side.first, side.end); }));
    SmallVector<Value *> arguments = shared;
    for (const Side &side : sides) {
      for (std::uint32_t k = 0; k < side.axis.items; ++k) {
        Value *index = indexAt(side, k);
        arguments.push_back(
            builder.CreateSelect(builder.CreateICmpSLT(index, side.end), index, side.first));
      }
    }
    builder.CreateCall(&whole, arguments);
    return thread;
  }

  Function *withLoneItems(Function &whole, Function &single, std::uint32_t items,
                          const Separations &separations) {
    Value *isWhole = forAll([&](const Side &side) {
      return builder.CreateAnd(startsInside(side, side.first),
                               builder.CreateICmpSLT(indexAt(side, side.axis.items - 1), side.end));
    });
    isWhole = builder.CreateAnd(isWhole, separations.hold(builder, shared));
    Instruction *inside = nullptr;
    Instruction *atEdge = nullptr;
    SplitBlockAndInsertIfThenElse(isWhole, builder.GetInsertPoint(), &inside, &atEdge,
                                  MDBuilder(builder.getContext()).createLikelyBranchWeights());
    moveTo(inside);
    SmallVector<Value *> arguments = shared;
    for (const Side &side : sides)
      for (std::uint32_t k = 0; k < side.axis.items; ++k)
        arguments.push_back(indexAt(side, k));
    builder.CreateCall(&whole, arguments);

    moveTo(atEdge);
    runEach(single, items);
    return thread;
  }

private:
  struct Side {
    abi::TileAxis axis;
    Value *lower = nullptr;
    Value *end = nullptr;
    /// The thread's first index. Only with `isAligned` can it lie before the space.
    Value *first = nullptr;
    bool isAligned = false;
  };

  Value *bound(Slot::Kind kind, std::uint32_t dimension) {
    return loadBound(builder, slots, kind, dimension);
  }

  Value *plus(Value *value, std::uint32_t amount) {
    return builder.CreateNSWAdd(value, builder.getInt32(amount));
  }

  Side sideOf(abi::TileAxis axis, Value *position, bool isAlongX) {
    Side side{axis, bound(Slot::Kind::Lower, axis.dimension)};
    side.end = builder.CreateNSWAdd(side.lower, bound(Slot::Kind::Count, axis.dimension));
    side.isAligned = isAlongX && axis.spacing == 1 && axis.items > 1;
    Value *offset = builder.CreateNSWAdd(
        builder.CreateNSWMul(builder.CreateAnd(position, builder.getInt32(-axis.spacing)),
                             builder.getInt32(axis.items)),
        builder.CreateAnd(position, axis.spacing - 1));
    side.first = builder.CreateNSWAdd(
        side.isAligned ? builder.CreateAnd(side.lower, builder.getInt32(-axis.items)) : side.lower,
        offset);
    return side;
  }

  Value *indexAt(const Side &side, std::uint32_t k) {
    return k == 0 ? side.first : plus(side.first, k * side.axis.spacing);
  }

  Value *startsInside(const Side &side, Value *index) {
    return side.isAligned ? builder.CreateICmpSGE(index, side.lower) : builder.getTrue();
  }

  Value *forAll(function_ref<Value *(const Side &)> condition) {
    Value *all = builder.getTrue();
    for (const Side &side : sides)
      all = builder.CreateAnd(condition(side), all);
    return all;
  }

  /// A call that will be inlined needs the function's line.
  void moveTo(Instruction *place) {
    builder.SetInsertPoint(place->getParent(), place->getIterator());
  }

  void onlyIf(Value *condition) {
    moveTo(SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(), false));
  }

  void runEach(Function &single, std::uint32_t items) {
    onlyIf(forAll([&](const Side &side) { return builder.CreateICmpSLT(side.first, side.end); }));
    SmallVector<Value *> arguments = shared;
    Value *rest = startRolledLoop(builder, items);
    Value *exists = forAll([&](const Side &side) {
      Value *steps = builder.CreateURem(rest, builder.getInt32(side.axis.items));
      rest = builder.CreateUDiv(rest, builder.getInt32(side.axis.items));
      Value *index = arguments.emplace_back(builder.CreateNSWAdd(
          side.first, builder.CreateNSWMul(steps, builder.getInt32(side.axis.spacing))));
      return builder.CreateAnd(startsInside(side, index), builder.CreateICmpSLT(index, side.end));
    });
    onlyIf(exists);
    builder.CreateCall(&single, arguments);
  }

  const Slots &slots;
  IRBuilder<> builder;
  SmallVector<Value *> shared;
  Function *thread;
  /// By dimension.
  SmallVector<Side, 4> sides;
};

} // namespace

Value *loadBound(IRBuilderBase &builder, const Slots &slots, Slot::Kind kind,
                 std::uint32_t dimension) {
  Function *thread = builder.GetInsertBlock()->getParent();
  const auto cell = find_if(slots.cells, [&](const Cell &each) {
    return each.slot.kind == kind && each.slot.source == dimension;
  });
  Value *place = builder.CreateConstInBoundsGEP1_64(builder.getInt64Ty(), thread->getArg(0),
                                                    cell - slots.cells.begin());
  return builder.CreateTrunc(builder.CreateLoad(builder.getInt64Ty(), place), builder.getInt32Ty());
}

Value *startRolledLoop(IRBuilderBase &builder, std::uint32_t rounds) {
  const auto [body, counter] =
      SplitBlockAndInsertSimpleForLoop(builder.getInt32(rounds), builder.GetInsertPoint());
  LLVMContext &context = builder.getContext();
  MDNode *rolled = MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"));
  MDNode *loop = MDNode::getDistinct(context, {nullptr, rolled});
  loop->replaceOperandWith(0, loop);
  body->getParent()->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
  builder.SetInsertPoint(body->getParent(), body->getIterator());
  return counter;
}

void inlineTile(CallBase &call) {
  Function &thread = *call.getFunction();
  forgetAliasing(*call.getCalledFunction());
  InlineFunctionInfo inlining;
  InlineFunction(call, inlining);
  shareAddresses(thread);
}

Function *makeTileThread(const KernelIr &kernel, const Slots &slots, const Tile &tile,
                         Function &whole, Function *single, const Separations &separations) {
  ThreadBuilder builder(kernel, slots, tile);
  return single ? builder.withLoneItems(whole, *single, itemsOf(tile), separations)
                : builder.repeatingItems(whole);
}

} // namespace gpuc::codegen
