#include "codegen/tuning/contention/binned_entry.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/calls.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::Slot;
using abi::Variant;
constexpr std::int64_t endOfObject = abi::Access::endOfObject;

/// The CPU's bins are on the stack.
constexpr std::int64_t cpuBinBytes = 48 << 10;
/// Clearing and reading this much takes less time than one atomic update does.
constexpr std::int64_t cpuBytesForEachItem = 8;

unsigned positionOf(const Slots &slots, Slot::Kind kind, AreaId area) {
  const auto isWanted = [&](std::uint32_t number) {
    return slots.cells[number].slot.kind == kind && slots.cells[number].slot.source == area;
  };
  return find_if(slots.parameters, isWanted) - slots.parameters.begin();
}

Value *roundUp(IRBuilderBase &builder, Value *bytes) {
  Constant *mask = ConstantInt::get(bytes->getType(), abi::wideAccess - 1);
  return builder.CreateAnd(builder.CreateAdd(bytes, mask), builder.CreateNot(mask));
}

/// An entry ends with its one call.
CallInst *callIn(Function &entry) {
  return cast<CallInst>(entry.front().getTerminator()->getPrevNode());
}

/// They move to the top, since those that end up behind a loop would stay in memory.
Instruction *afterLocals(Function &entry) {
  const BasicBlock::iterator start = entry.front().getFirstNonPHIOrDbgOrAlloca();
  for (Instruction &instruction : make_early_inc_range(make_range(start, entry.front().end())))
    if (isa<AllocaInst>(instruction))
      instruction.moveBefore(start);
  return &*start;
}

/// Turns an entry of the fast variant into the binned one.
class BinnedEntry {
public:
  BinnedEntry(const Bins &planned, const Slots &cells, Function &changed)
      : bins(planned), slots(cells), entry(changed), module(*changed.getParent()),
        loop(callIn(changed)), builder(afterLocals(changed)) {
    builder.SetCurrentDebugLocation(loop->getDebugLoc());
  }

  void build(const abi::Descriptor &descriptor, const Group &group) {
    layOut(descriptor.isForGpu ? blockScratch(builder, builder.getInt64(0))
                               : createLocal(entry, cpuBinBytes, abi::wideAccess));
    forEachColumn("__gpuc_clear_bins_",
                  [](const Place &, const Column &) { return SmallVector<Value *>{}; });
    callConvergent(builder, "__gpuc_bins_barrier", builder.getVoidTy(), {});
    redirect();

    Instruction *after = loop->getNextNode();
    if (group.items == abi::wideAccess)
      copyLoopForBytes();
    builder.SetInsertPoint(after);
    builder.SetCurrentDebugLocation(loop->getDebugLoc());
    callConvergent(builder, "__gpuc_bins_barrier", builder.getVoidTy(), {});
    forEachColumn("__gpuc_flush_bins_", [&](const Place &place, const Column &column) {
      Value *home = builder.CreateAddrSpaceCast(place.buffer, builder.getPtrTy());
      return SmallVector<Value *>{builder.CreatePtrAdd(home, builder.getInt64(column.begin)),
                                  column.operation.apply(module), column.operation.update(module)};
    });
  }

private:
  struct Place {
    Argument *buffer;
    Value *bytes;
    /// Of the first copy.
    Value *address;
    ArrayRef<Column> columns;
  };

  [[nodiscard]] Argument *parameter(Slot::Kind kind, AreaId area) const {
    return entry.getArg(positionOf(slots, kind, area));
  }

  /// A copy has all the buffers, one after another.
  void layOut(Value *scratch) {
    Value *total = builder.getInt32(0);
    unsigned widest = 0;
    for (const auto &[area, columns] : bins.buffers) {
      Value *bytes = builder.CreateTrunc(parameter(Slot::Kind::Size, area), builder.getInt32Ty());
      places.push_back({parameter(Slot::Kind::Address, area), bytes,
                        builder.CreatePtrAdd(scratch, total), columns});
      total = builder.CreateAdd(total, roundUp(builder, bytes));
      for (const Column &column : columns)
        widest = std::max(widest, column.operation.bytes());
    }
    // With an odd number of words between them, the copies of one bin lie in different banks.
    pitch = builder.CreateAdd(total, builder.getInt32(widest));
    copies = callConvergent(builder, "__gpuc_bin_copies", builder.getInt32Ty(),
                            {pitch, builder.getInt32(bins.room)});
  }

  void forEachColumn(StringRef function,
                     function_ref<SmallVector<Value *>(const Place &, const Column &)> more) {
    for (const Place &place : places) {
      for (const Column &column : place.columns) {
        Value *end = column.end == endOfObject ? place.bytes : builder.getInt32(column.end);
        const unsigned bytes = column.operation.bytes();
        Value *count = builder.CreateUDiv(
            builder.CreateAdd(end, ConstantInt::getSigned(builder.getInt32Ty(),
                                                          column.stride - column.begin - bytes)),
            builder.getInt32(column.stride));
        SmallVector<Value *> arguments{
            builder.CreatePtrAdd(place.address, builder.getInt32(column.begin)),
            count,
            builder.getInt32(column.stride),
            copies,
            pitch,
            column.operation.identity()};
        append_range(arguments, more(place, column));
        callConvergent(builder, function + Twine(8 * bytes), builder.getVoidTy(), arguments);
      }
    }
  }

  /// So far, the entry only puts each parameter into its cell.
  void redirect() {
    Value *shift = builder.CreateMul(
        callConvergent(builder, "__gpuc_own_bin_copy", builder.getInt32Ty(), {copies}), pitch);
    for (const Place &place : places) {
      Value *given = place.buffer;
      if (given->getType() != builder.getPtrTy())
        given = given->user_back();
      given->replaceAllUsesWith(builder.CreatePtrAdd(place.address, shift));
    }
  }

  /// Items that read single bytes are likely to count those, and so short that a bounds check
  /// shows. A second loop, which knows that there are 256 bins or more, has none for them.
  void copyLoopForBytes() {
    builder.SetInsertPoint(loop);
    SmallVector<std::pair<StoreInst *, Value *>> sizes;
    Value *areEnough = builder.getTrue();
    for (const auto &[area, columns] : bins.buffers) {
      if (columns.front().end != endOfObject)
        continue;
      Argument *size = parameter(Slot::Kind::Size, area);
      Value *least = builder.getInt64(256 * columns.front().stride);
      sizes.emplace_back(cast<StoreInst>(*find_if(size->users(), IsaPred<StoreInst>)),
                         builder.CreateBinaryIntrinsic(Intrinsic::umax, size, least));
      areEnough = builder.CreateAnd(areEnough, builder.CreateICmpUGE(size, least));
    }
    if (sizes.empty())
      return;
    Instruction *with = nullptr, *without = nullptr;
    SplitBlockAndInsertIfThenElse(areEnough, loop, &with, &without);
    loop->moveBefore(without->getIterator());
    builder.SetInsertPoint(with);
    for (const auto &[cell, size] : sizes)
      builder.CreateStore(size, cell->getPointerOperand());
    builder.Insert(loop->clone())->setDebugLoc(loop->getDebugLoc());
  }

  const Bins &bins;
  const Slots &slots;
  Function &entry;
  Module &module;
  CallInst *loop;
  IRBuilder<> builder;
  SmallVector<Place> places;
  Value *pitch = nullptr;
  Value *copies = nullptr;
};

/// The CPU's runtime knows two variants, so each task of the fast one chooses for itself.
void chooseInTask(const Bins &bins, const Slots &slots, CallInst &usual, Function &binned) {
  IRBuilder<> builder(&usual);
  Type *word = builder.getInt64Ty();
  Value *bytes = builder.getInt64(0);
  Value *suits = builder.getTrue();
  for (const auto &[area, columns] : bins.buffers) {
    Value *size = usual.getArgOperand(positionOf(slots, Slot::Kind::Size, area));
    bytes = builder.CreateAdd(bytes, roundUp(builder, size));
    // A null pointer must stay one.
    suits = builder.CreateAnd(suits, builder.CreateIsNotNull(size));
    if (const unsigned before = positionOf(slots, Slot::Kind::Before, area);
        before < slots.parameters.size())
      suits = builder.CreateAnd(suits, builder.CreateIsNull(usual.getArgOperand(before)));
    Value *address = builder.CreatePtrToInt(
        usual.getArgOperand(positionOf(slots, Slot::Kind::Address, area)), word);
    for (const Column &column : columns)
      suits = builder.CreateAnd(
          suits, builder.CreateIsNull(builder.CreateAnd(address, column.operation.bytes() - 1)));
  }
  const auto field = [&](std::size_t offset) {
    Value *task = usual.getArgOperand(usual.arg_size() - 1);
    return builder.CreateLoad(word, builder.CreatePtrAdd(task, builder.getInt64(offset)));
  };
  Value *begin = field(offsetof(abi::Task, begin));
  Value *items = builder.CreateSub(field(offsetof(abi::Task, end)), begin);
  Value *worth = builder.CreateBinaryIntrinsic(Intrinsic::umin, items,
                                               builder.getInt64(cpuBinBytes / cpuBytesForEachItem));
  Value *fits =
      builder.CreateICmpULE(bytes, builder.CreateMul(worth, builder.getInt64(cpuBytesForEachItem)));

  Instruction *with = nullptr, *without = nullptr;
  SplitBlockAndInsertIfThenElse(builder.CreateAnd(fits, suits), &usual, &with, &without);
  builder.SetInsertPoint(with);
  builder.SetCurrentDebugLocation(usual.getDebugLoc());
  builder.CreateCall(&binned, SmallVector<Value *>(usual.args()));
  usual.moveBefore(without->getIterator());
}

} // namespace

void generateBinnedEntry(const KernelIr &kernel, const Slots &slots, const Bins &bins,
                         const Groups &groups, abi::Descriptor &descriptor) {
  if (bins.buffers.empty())
    return;
  EntryPlan plan{kernel.item, groups.binned};
  if (kernel.target.isGpu)
    plan.loop =
        "__gpuc_stride_" + (plan.group.function ? "groups" : std::to_string(descriptor.rank));
  Function *entry = generateEntry(kernel, slots, descriptor, plan, Variant::Binned);
  if (!kernel.target.isGpu) {
    Function *body = callIn(*entry)->getCalledFunction();
    entry->eraseFromParent();
    entry = body;
    Function *fast = kernel.module().getFunction(entryName(kernel.number, Variant::Fast));
    chooseInTask(bins, slots, *callIn(*fast), *body);
  } else {
    for (const AreaId area : make_first_range(bins.buffers))
      descriptor.binned.push_back(slots.objectOf(area));
    descriptor.binnedItems = groups.binned.items;
    descriptor.leastBinBytes = bins.room;
  }
  entry->addFnAttr(binnedMark);
  BinnedEntry(bins, slots, *entry).build(descriptor, groups.binned);
}

void updateOwnBinsPlainly(Module &module) {
  for (Function &function : module)
    if (function.hasFnAttribute(binnedMark))
      for (Instruction &instruction : make_early_inc_range(instructions(function)))
        if (auto *update = dyn_cast<AtomicRMWInst>(&instruction); update && goesToBins(*update))
          lowerAtomicRMWInst(update);
}

} // namespace gpuc::codegen
