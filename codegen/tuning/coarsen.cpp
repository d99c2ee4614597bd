#include "codegen/tuning/coarsen.h"

#include "abi/kernel_abi.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/printing.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <numeric>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using abi::wideAccess;

/// Larger groups are bound by arithmetic, and only lose threads and registers.
constexpr unsigned mostInstructions = 1200;
constexpr std::int64_t mostStagedBytes = 512;
constexpr std::uint64_t stageAlignment = 64;
/// For each thread of a reduction, enough to cover the time that memory takes to answer.
constexpr std::int64_t bytesInFlight = 64;
constexpr std::int64_t mostGroupsAtOnce = 4;

/// Loads move ahead of the items' own code, so no item may stop early or wait for another. A bounds
/// check may stop one: the launch has proved that the dense runs are in bounds.
bool isStraightforward(const KernelIr &kernel, bool allowsUpdates) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  FindFunctionBackedges(*kernel.item, loops);
  return loops.empty() &&
         all_of(kernel.functions, [&](Function *each) { return kernel.isRoot(each); }) &&
         none_of(kernel.instructions(), [&](const Instruction *each) {
           return (each->isAtomic() && !(allowsUpdates && isa<AtomicRMWInst>(each))) ||
                  each->isVolatile() || calleeName(*each) == failureMarker || recognisePrint(*each);
         });
}

/// Whether a value can be computed ahead of the item, from its index and the parameters alone.
bool isComputable(const Value *value, const Slots &slots, unsigned &fuel) {
  const auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || slots.cellOf(value))
    return true;
  if (fuel == 0 || isa<PHINode, LoadInst>(instruction) ||
      !isSafeToSpeculativelyExecute(instruction))
    return false;
  --fuel;
  return all_of(instruction->operand_values(),
                [&](const Value *operand) { return isComputable(operand, slots, fuel); });
}

class GroupBuilder {
public:
  GroupBuilder(const KernelIr &coarsened, Group &result)
      : kernel(coarsened), group(result), builder(coarsened.item->getContext()) {}

  void build(const abi::Descriptor &descriptor) {
    Function *item = stagedItem();
    group.function = create({builder.getPtrTy(), builder.getPtrTy(), builder.getInt64Ty()});
    builder.SetInsertPoint(BasicBlock::Create(builder.getContext(), "", group.function));
    builder.SetCurrentDebugLocation(giveScope(*group.function, *kernel.item));
    builder.SetInsertPoint(builder.CreateRetVoid());
    Value *cells = group.function->getArg(0);
    Value *total = group.function->getArg(1);
    Value *first = group.function->getArg(2);
    values[kernel.item->getArg(0)] = cells;
    values[kernel.item->getArg(2)] = first;

    SmallVector<Value *> stages;
    for (const DenseRun &dense : group.denseRuns) {
      stages.push_back(createLocal(*group.function, group.items * dense.run.bytes, stageAlignment));
      if (dense.isRead)
        copy(dense, stages.back(), addressOf(dense));
    }
    Value *next = kernel.combine ? createLocal(*group.function, descriptor.valueBytes,
                                               descriptor.valueAlignment)
                                 : total;
    for (std::uint32_t k = 0; k < group.items; ++k) {
      SmallVector<Value *> arguments{cells, k == 0 ? total : next,
                                     builder.CreateNSWAdd(first, builder.getInt64(k))};
      arguments.append(3, builder.getInt64(0));
      for (const auto &[dense, stage] : zip(group.denseRuns, stages))
        arguments.push_back(builder.CreatePtrAdd(stage, builder.getInt64(k * dense.run.bytes)));
      builder.CreateCall(item, arguments);
      if (kernel.combine && k != 0)
        builder.CreateCall(kernel.combine, {cells, total, next});
    }
    for (const auto &[dense, stage] : zip(group.denseRuns, stages))
      if (dense.isWritten)
        copy(dense, addressOf(dense), stage);
  }

private:
  Function *create(ArrayRef<Type *> parameters) {
    Function *function = Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                                          GlobalValue::InternalLinkage, "group", kernel.module());
    function->addFnAttr(Attribute::AlwaysInline);
    return function;
  }

  /// The item, with one more parameter for each dense run: where its own element is staged.
  Function *stagedItem() {
    SmallVector<Type *> types(kernel.item->getFunctionType()->params());
    types.append(group.denseRuns.size(), builder.getPtrTy());
    Function *item = create(types);
    ValueToValueMapTy map;
    for (Argument &parameter : kernel.item->args())
      map[&parameter] = item->getArg(parameter.getArgNo());
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(item, kernel.item, map, CloneFunctionChangeType::LocalChangesOnly, returns);
    item->setDSOLocal(true);
    for (const auto &[k, dense] : enumerate(group.denseRuns)) {
      for (const auto &[access, offset] : dense.members) {
        auto *copied = cast<Instruction>(map[access.instruction]);
        copied->setOperand(
            access.pointer->getOperandNo(),
            IRBuilder<>(copied).CreatePtrAdd(item->getArg(kernel.item->arg_size() + k),
                                             builder.getInt64(offset)));
      }
    }
    return item;
  }

  /// The value that it has in the group's first item.
  Value *recompute(Value *value) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (Value *known = values.lookup(value); known || !instruction)
      return known ? known : value;
    Instruction *copy = instruction->clone();
    for (Use &operand : copy->operands())
      operand = recompute(operand);
    builder.Insert(copy);
    copy->setDebugLoc(builder.getCurrentDebugLocation());
    return values[value] = copy;
  }

  Value *addressOf(const DenseRun &dense) {
    const DenseRun::Member &model = dense.members.front();
    return builder.CreatePtrAdd(recompute(*model.access.pointer), builder.getInt64(-model.offset));
  }

  /// In vectors of the type that the item uses, so that no value needs converting.
  void copy(const DenseRun &dense, Value *to, Value *from) {
    const std::int64_t bytes = group.items * dense.run.bytes;
    const std::int64_t chunk = std::gcd(bytes, wideAccess);
    const Instruction *model = dense.members.front().access.instruction;
    Type *element = isa<LoadInst, StoreInst>(model) ? getLoadStoreType(model) : nullptr;
    if (!element || !slotKindFor(*element) || element->getScalarSizeInBits() / 8 > chunk)
      element = builder.getIntNTy(8 * std::min<std::int64_t>(chunk, 4));
    Type *vector = FixedVectorType::get(element, 8 * chunk / element->getScalarSizeInBits());
    for (std::int64_t offset = 0; offset < bytes; offset += chunk) {
      Value *distance = builder.getInt64(offset);
      Value *value =
          builder.CreateAlignedLoad(vector, builder.CreatePtrAdd(from, distance), Align(chunk));
      builder.CreateAlignedStore(value, builder.CreatePtrAdd(to, distance), Align(chunk));
    }
  }

  const KernelIr &kernel;
  Group &group;
  IRBuilder<> builder;
  DenseMap<Value *, Value *> values;
};

Group planGroup(const KernelIr &kernel, const Slots &slots, std::vector<DenseRun> denseRuns,
                std::size_t size, bool allowsUpdates) {
  if (!isStraightforward(kernel, allowsUpdates))
    return {};
  erase_if(denseRuns, [&](const DenseRun &dense) {
    unsigned fuel = 64;
    return !isComputable(*dense.members.front().access.pointer, slots, fuel);
  });
  Group group{{}, std::move(denseRuns)};
  std::int64_t widest = 1;
  std::int64_t bytes = 0;
  for (const DenseRun &dense : group.denseRuns) {
    widest = std::max(widest, std::gcd(dense.run.bytes, wideAccess));
    bytes += dense.run.bytes;
  }
  group.items = kernel.combine ? abi::reductionGroup : wideAccess / widest;
  const bool hasGroupsAnyway = kernel.combine && kernel.kernel.rank == 1;
  if ((group.denseRuns.empty() && !hasGroupsAnyway) || group.items * bytes > mostStagedBytes ||
      group.items * size > mostInstructions)
    return {};
  if (kernel.combine && bytes != 0)
    group.atOnce = std::max<std::int64_t>(
        1, std::min<std::int64_t>(
               {bytesInFlight / (group.items * bytes), mostGroupsAtOnce,
                static_cast<std::int64_t>(mostInstructions / (group.items * size))}));
  return group;
}

} // namespace

Groups planGroups(const KernelIr &kernel, const Slots &slots, const Runs &runs, const Bins &bins,
                  const KernelCost &cost) {
  const auto plan = [&](bool allowsUpdates) {
    return planGroup(kernel, slots, runs.denseRuns, cost.item.instructions, allowsUpdates);
  };
  return {plan(false), bins.buffers.empty() ? Group() : plan(true)};
}

EntryPlan buildGroups(const KernelIr &kernel, const abi::Descriptor &descriptor, Groups &groups) {
  for (Group *group : {&groups.plain, &groups.binned})
    if (!group->denseRuns.empty() || group->items > 1)
      GroupBuilder(kernel, *group).build(descriptor);
  return {kernel.item, groups.plain};
}

} // namespace gpuc::codegen
