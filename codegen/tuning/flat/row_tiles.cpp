#include "codegen/tuning/flat/row_tiles.h"

#include "codegen/analysis/cost.h"
#include "codegen/tuning/bare_item.h"
#include "codegen/tuning/batches.h"
#include "codegen/tuning/flat/divisions.h"
#include "codegen/tuning/lockstep.h"
#include "codegen/tuning/tile_thread.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr std::uint32_t warpThreads = 32;

bool isNoParameter(const Instruction &) { return false; }

Argument &indexOf(Function &item) { return *item.getArg(item.arg_size() - 1); }

/// The result takes the item's own parameters for a tile's first item, that item's results, the
/// length of a row, and the number of the row within the tile.
Function &makeStepped(Function &item, const Divisions &divisions) {
  IRBuilder<> builder(item.getContext());
  SmallVector<Type *> more = map_to_vector(divisions.all(), std::mem_fn(&Value::getType));
  more.append({builder.getInt64Ty(), builder.getInt32Ty(), builder.getInt32Ty()});
  ValueToValueMapTy copies;
  Function &stepped = *copyWithParameters(item, more, copies);
  auto results =
      to_vector_of<Value *>(make_pointer_range(drop_begin(stepped.args(), item.arg_size())));
  Value *steps = results.pop_back_val();
  Value *length = results.pop_back_val();
  Value *wideLength = results.pop_back_val();
  Argument *first = stepped.getArg(item.arg_size() - 1);
  const SmallVector<Use *> uses(make_pointer_range(first->uses()));

  // The index is computed in both widths, so that a neighbour's `i + n` is seen to be the next row.
  builder.SetInsertPointPastAllocas(&stepped);
  Type *wide = builder.getInt64Ty();
  Value *items = builder.CreateNSWMul(steps, length);
  Value *index = builder.CreateNSWAdd(first, items);
  Value *wideItems = builder.CreateNSWMul(builder.CreateSExt(steps, wide), wideLength);
  Value *wideIndex = builder.CreateNSWAdd(builder.CreateSExt(first, wide), wideItems);
  for (Use *use : uses)
    if (isa<SExtInst>(use->getUser()) && use->getUser()->getType() == wide)
      use->getUser()->replaceAllUsesWith(wideIndex);
    else
      use->set(index);
  divisions.replace(copies, results, steps, items);
  return stepped;
}

std::size_t loadsInLoops(Function &function) {
  const LoopInfo loops{DominatorTree(function)};
  std::size_t loads = 0;
  for (const BasicBlock &block : function)
    loads += loops.getLoopFor(&block) ? count_if(block, IsaPred<LoadInst>) : 0;
  return loads;
}

/// All numbers here have 32 bits and no sign, and those of threads and items are below 2^31.
class RowThread {
public:
  RowThread(const KernelIr &kernel, const Slots &slots, const Divisions &analysis,
            std::uint32_t tileRows)
      : divisions(analysis), rows(tileRows), builder(kernel.item->getContext()),
        thread(startCaller(kernel, slots, builder, shared)),
        position(builder.CreateTrunc(thread->getArg(2), builder.getInt32Ty())),
        lower(loadBound(builder, slots, abi::Slot::Kind::Lower, 0)),
        count(loadBound(builder, slots, abi::Slot::Kind::Count, 0)),
        wideLength(divisions.computeRowLength(builder, shared)) {}

  /// Returns the call of `whole`.
  CallInst *build(Function &whole, Function &single, const Separations &separations) {
    // With a length that is of no use, there is no whole band.
    Value *isUsable =
        builder.CreateICmpULT(builder.CreateSub(wideLength, builder.getInt64(shortestRow)),
                              builder.getInt64(INT32_MAX - shortestRow));
    Value *given = builder.CreateTrunc(wideLength, builder.getInt32Ty());
    length = builder.CreateSelect(isUsable, given, builder.getInt32(INT32_MAX));
    Value *column = builder.CreateURem(position, length);
    Value *earlier = builder.CreateSub(position, column);
    wholeThreads = builder.CreateUDiv(count, builder.getInt32(rows));
    Value *isInBand = builder.CreateICmpULE(builder.CreateAdd(earlier, length), wholeThreads);
    Value *offset = builder.CreateAdd(timesRows(earlier), column);

    SmallVector<Value *> arguments = shared;
    arguments.push_back(builder.CreateAdd(lower, offset));
    const Divisions::First first = divisions.computeFirst(builder, arguments);
    Value *steps = builder.getInt64(rows - 1);
    Value *isWhole = isInBand;
    for (Value *holds :
         {builder.CreateICmpUGE(first.roomInSteps, steps),
          builder.CreateICmpUGE(first.roomInItems, builder.CreateMul(wideLength, steps)),
          separations.hold(builder, shared)})
      isWhole = builder.CreateAnd(isWhole, holds);
    Instruction *inside = nullptr;
    Instruction *atEdge = nullptr;
    SplitBlockAndInsertIfThenElse(isWhole, builder.GetInsertPoint(), &inside, &atEdge,
                                  MDBuilder(builder.getContext()).createLikelyBranchWeights());
    moveTo(atEdge);
    runEach(single, isInBand, offset);

    moveTo(inside);
    append_range(arguments, first.results);
    arguments.append({wideLength, narrowed(wideLength)});
    for (std::uint32_t k = 0; k < rows; ++k)
      arguments.push_back(builder.getInt32(k));
    return builder.CreateCall(&whole, arguments);
  }

private:
  Value *timesRows(Value *value) { return builder.CreateMul(value, builder.getInt32(rows)); }

  /// Addresses are compared by the values in them, so a length of 32 bits must stay itself.
  Value *narrowed(Value *wide) {
    const auto *extension = dyn_cast<SExtInst>(wide);
    return builder.CreateSExtOrTrunc(extension ? extension->getOperand(0) : wide,
                                     builder.getInt32Ty());
  }

  void moveTo(Instruction *place) {
    builder.SetInsertPoint(place->getParent(), place->getIterator());
  }

  /// A thread in a band runs its own items one by one. The rest of the space is cut into as many
  /// parts as a tile has rows, and each further thread takes an item of each part.
  void runEach(Function &single, Value *isInBand, Value *ownOffset) {
    Value *inBands = builder.CreateSub(wholeThreads, builder.CreateURem(wholeThreads, length));
    Value *done = timesRows(inBands);
    Value *part = builder.CreateUDiv(
        builder.CreateAdd(builder.CreateSub(count, done), builder.getInt32(rows - 1)),
        builder.getInt32(rows));
    Value *number = builder.CreateSub(position, inBands);
    Value *start = builder.CreateSelect(isInBand, ownOffset, builder.CreateAdd(done, number));
    Value *stride = builder.CreateSelect(isInBand, length, part);
    moveTo(
        SplitBlockAndInsertIfThen(builder.CreateOr(isInBand, builder.CreateICmpULT(number, part)),
                                  builder.GetInsertPoint(), false));
    Value *offset =
        builder.CreateAdd(builder.CreateMul(startRolledLoop(builder, rows), stride), start);
    moveTo(SplitBlockAndInsertIfThen(builder.CreateICmpULT(offset, count), builder.GetInsertPoint(),
                                     false));
    SmallVector<Value *> arguments = shared;
    arguments.push_back(builder.CreateNSWAdd(lower, offset));
    builder.CreateCall(&single, arguments);
  }

  const Divisions &divisions;
  std::uint32_t rows;
  IRBuilder<> builder;
  SmallVector<Value *> shared;
  Function *thread;
  Value *position;
  Value *lower;
  Value *count;
  Value *wideLength;
  Value *length = nullptr;
  /// The space has enough items to give so many threads a whole tile.
  Value *wholeThreads = nullptr;
};

} // namespace

Function *makeRowTileThread(const KernelIr &kernel, const Slots &slots, Function &item,
                            ArrayRef<Traffic> traffic, Optimiser &optimiser, Tile &tile) {
  Value *length = Divisions(indexOf(item), isNoParameter).guessRowLength();
  const bool loops = hasLoops(item);
  const std::uint32_t rows = length ? chooseRows(traffic, costOf(&item).work(), loops) : 1;
  if (rows == 1)
    return nullptr;

  const Divisions divisions(indexOf(item), isNoParameter, length);
  Function &stepped = makeStepped(item, divisions);
  Separations separations(item.arg_size() - 1);
  if (!loops)
    for (BasicBlock &block : stepped)
      hoistLoads(block, &separations);
  Function *whole = runInLockstep(stepped, rows, false, optimiser);
  // Items with loops have enough loads in flight, so their tile pays only if they share some.
  if (!whole || (loops && loadsInLoops(*whole) >= rows * loadsInLoops(item)))
    return nullptr;
  if (loops)
    batchLoads(*whole);

  CallInst *call = RowThread(kernel, slots, divisions, rows).build(*whole, item, separations);
  Function *thread = call->getFunction();
  if (loops || rows * bytesOf(traffic) > usualBytes)
    allowManyRegisters(kernel, *thread);
  inlineTile(*call);
  tile = {{.items = rows, .spacing = warpThreads}};
  return thread;
}

} // namespace gpuc::codegen
