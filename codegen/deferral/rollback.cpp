#include "codegen/deferral/rollback.h"

#include "bundler/deferral.h"
#include "codegen/deferral/runtime_interface.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <set>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

/// These keep the added code, and the search, small.
constexpr std::size_t mostStores = 24;
constexpr std::size_t mostBlocks = 256;
constexpr std::uint64_t widestStore = 64;

/// A call that prints, reads a clock or computes. One that returns a pointer may have allocated.
bool isHarmless(const CallBase &call, const Effect &effect) {
  const auto onlyReads = [](const Access &access) {
    return access.kind == Access::Kind::Read || access.kind == Access::Kind::ReadString;
  };
  const auto isPointer = [](const Value *value) { return value->getType()->isPointerTy(); };
  return effect.kind == Effect::Kind::Known && !call.getIntrinsicID() &&
         all_of(effect.accesses, onlyReads) &&
         (effect.precaution != Precaution::None ||
          (!effect.mayThrow && !isPointer(&call) && none_of(call.args(), isPointer)));
}

/// A landing pad does not expect what a call has made for its caller.
bool makesNothing(const CallBase &launch) {
  const Type &result = *launch.getType();
  const std::string name = launch.getCalledOperand()->getName().str();
  ItaniumPartialDemangler callee;
  return (result.isVoidTy() || result.isFloatingPointTy() || result.isIntegerTy()) &&
         !launch.hasStructRetAttr() &&
         (callee.partialDemangle(name.c_str()) || !callee.isCtorOrDtor());
}

bool mayEndProcess(const CallBase &call) {
  const StringRef name = call.getCalledFunction()->getName();
  const auto *writes =
      name == "__gpuc_touch" ? dyn_cast<ConstantInt>(call.getArgOperand(2)) : nullptr;
  return isa<CallInst>(call) &&
         (name == "__gpuc_flush" || (writes && !writes->equalsInt(bundler::writesAll)));
}

/// What may follow a launch, as far as it can be taken back.
struct Aftermath {
  CallBase *launch = nullptr;
  /// In an order in which they can run. None runs twice.
  SmallVector<StoreInst *> stores = {};
  SmallVector<AllocaInst *> endedVariables = {};
  SmallVector<CallInst *> copies = {};
  /// It ends before each of these.
  SmallVector<Instruction *> limits = {};
};

class Explorer {
public:
  Explorer(Function &function, const DenseSet<const Instruction *> &harmlessCalls)
      : harmless(harmlessCalls), dominators(function), loops(dominators) {
    const ReversePostOrderTraversal<Function *> traversal(&function);
    isReducible = !containsIrreducibleCFG<const BasicBlock *>(traversal, loops);
    blocks.assign(traversal.begin(), traversal.end());
    for (const auto &[number, block] : enumerate(blocks))
      numbers[block] = number;
  }

  Aftermath explore(CallBase &launch) {
    found = {&launch};
    if (!isReducible || !numbers.contains(launch.getParent()))
      return found;
    waiting.clear();
    seen.clear();
    neededStores = 0;
    if (launch.isTerminator())
      reach(*cast<InvokeInst>(launch).getNormalDest());
    else
      follow(launch.getNextNode());
    while (!waiting.empty())
      follow(&blocks[waiting.extract(waiting.begin()).value()]->front());
    found.stores.truncate(neededStores);
    return found;
  }

private:
  void reach(BasicBlock &block) {
    if (!seen.insert(&block).second)
      return;
    // Round a loop, the values that the landing pad uses would be computed anew.
    if (block.isEHPad() || seen.size() > mostBlocks ||
        dominators.dominates(&block, found.launch->getParent()))
      found.limits.push_back(&*block.getFirstInsertionPt());
    else
      waiting.insert(numbers.lookup(&block));
  }

  void follow(Instruction *first) {
    for (Instruction *each = first; each; each = each->getNextNode())
      if (!passes(*each))
        return found.limits.push_back(each);
    for (BasicBlock *next : successors(first->getParent()))
      reach(*next);
  }

  bool passes(Instruction &instruction) {
    if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      const Loop *loop = loops.getLoopFor(store->getParent());
      const TypeSize bytes =
          store->getDataLayout().getTypeStoreSize(store->getValueOperand()->getType());
      if (!store->isSimple() || (loop && !loop->contains(found.launch)) ||
          store->getPointerAddressSpace() != 0 || bytes.getKnownMinValue() > widestStore ||
          found.stores.size() == mostStores)
        return false;
      found.stores.push_back(store);
      return true;
    }
    if (auto *marker = dyn_cast<LifetimeIntrinsic>(&instruction)) {
      auto *variable = dyn_cast<AllocaInst>(marker->getArgOperand(0));
      if (variable && marker->getIntrinsicID() == Intrinsic::lifetime_end)
        found.endedVariables.push_back(variable);
      return true;
    }
    if (auto *call = dyn_cast<CallBase>(&instruction); call && isBookkeeping(*call)) {
      if (mayEndProcess(*call)) {
        found.copies.push_back(cast<CallInst>(call));
        neededStores = found.stores.size();
      }
      return true;
    }
    return !instruction.mayWriteToMemory() || harmless.contains(&instruction) ||
           isa<AssumeInst, NoAliasScopeDeclInst>(instruction);
  }

  const DenseSet<const Instruction *> &harmless;
  DominatorTree dominators;
  LoopInfo loops;
  bool isReducible = false;
  /// In reverse post-order, in which they are explored.
  std::vector<BasicBlock *> blocks;
  DenseMap<const BasicBlock *, std::size_t> numbers;

  Aftermath found;
  std::set<std::size_t> waiting;
  SmallPtrSet<const BasicBlock *, 32> seen;
  /// The stores that can come before a copy.
  std::size_t neededStores = 0;
};

class Instrumenter {
public:
  explicit Instrumenter(Function &host)
      : function(host), builder(host.getContext()), latest(addVariable(builder.getInt32Ty())),
        nowhere(addVariable(ArrayType::get(builder.getInt8Ty(), widestStore))) {
    variables.pop_back();
    builder.SetInsertPointPastAllocas(&function);
    builder.CreateStore(builder.getInt32(0), latest);
  }

  void add(const Aftermath &aftermath) {
    ConstantInt *number = builder.getInt32(++count);
    for (Instruction *limit : aftermath.limits)
      IRBuilder<>(limit).CreateStore(builder.getInt32(0), latest);
    const auto own =
        map_to_vector(aftermath.stores, [&](StoreInst *each) { return recordOf(*each); });
    builder.SetInsertPoint(pointAfter(*aftermath.launch));
    builder.CreateStore(number, latest);
    for (const Record &record : own)
      builder.CreateStore(nowhere, record.place);

    BasicBlock *undo = BasicBlock::Create(function.getContext(), "", &function);
    builder.SetInsertPoint(new UnreachableInst(function.getContext(), undo));
    builder.SetCurrentDebugLocation(aftermath.launch->getDebugLoc());
    for (const Record &record : reverse(own)) {
      Value *old = builder.CreateLoad(record.old->getAllocatedType(), record.old);
      builder
          .CreateAlignedStore(old, builder.CreateLoad(builder.getPtrTy(), record.place), Align())
          ->setNoSanitizeMetadata();
    }
    callBeside(builder, "__gpuc_throw_loss", *aftermath.launch);
    for (CallInst *copy : aftermath.copies)
      ways[copy].emplace_back(number, undo);
    if (isa<InvokeInst>(aftermath.launch))
      lastingVariables.insert_range(aftermath.endedVariables);
  }

  void finish() {
    for (const auto &[copy, choices] : ways)
      divert(*copy, choices);
    // A landing pad may still need such a variable, so no other gets its place in the frame.
    for (AllocaInst *variable : lastingVariables)
      for (User *user : make_early_inc_range(variable->users()))
        if (auto *marker = dyn_cast<LifetimeIntrinsic>(user))
          marker->eraseFromParent();

    // A landing pad's values may come from a branch that only the variable shows to have run.
    DominatorTree dominators(function);
    SmallVector<Instruction *> strays;
    for (Instruction &value : instructions(function))
      if (any_of(value.uses(), [&](const Use &use) { return !dominators.dominates(&value, use); }))
        strays.push_back(&value);
    for (Instruction *stray : strays)
      variables.push_back(DemoteRegToStack(*stray));
    dominators.recalculate(function);
    PromoteMemToReg(variables, dominators);
  }

private:
  /// Where a store has written, or `nowhere` if it has not run, and what was there.
  struct Record {
    AllocaInst *place;
    AllocaInst *old;
  };
  using Choices = SmallVector<std::pair<ConstantInt *, BasicBlock *>, 2>;

  AllocaInst *addVariable(Type *type) {
    return variables.emplace_back(
        IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(type));
  }

  Record recordOf(StoreInst &store) {
    if (const auto known = records.find(&store); known != records.end())
      return known->second;
    Type *type = store.getValueOperand()->getType();
    const Record record{addVariable(builder.getPtrTy()), addVariable(type)};
    IRBuilder<> before(&store);
    LoadInst *old = before.CreateAlignedLoad(type, store.getPointerOperand(), store.getAlign());
    old->setNoSanitizeMetadata();
    before.CreateStore(old, record.old);
    before.CreateStore(store.getPointerOperand(), record.place);
    return records[&store] = record;
  }

  void divert(CallInst &copy, const Choices &choices) {
    Module &module = *function.getParent();
    builder.SetInsertPoint(&copy);
    CallInst *attempt = builder.CreateCall(
        module.getOrInsertFunction(
            copy.arg_empty() ? "__gpuc_try_flush" : "__gpuc_try_touch",
            FunctionType::get(builder.getInt32Ty(), copy.getFunctionType()->params(), false)),
        SmallVector<Value *>(copy.args()));
    attempt->setDoesNotThrow();
    Instruction *end =
        SplitBlockAndInsertIfThen(builder.CreateIsNull(attempt), &copy, true,
                                  MDBuilder(module.getContext()).createUnlikelyBranchWeights());
    copy.eraseFromParent();

    builder.SetInsertPoint(end);
    if (!hopeless) {
      hopeless = BasicBlock::Create(module.getContext(), "", &function);
      IRBuilder<> last(hopeless);
      last.CreateCall(module.getOrInsertFunction("__gpuc_end_with_loss", last.getVoidTy()))
          ->setDoesNotThrow();
      last.CreateUnreachable();
    }
    SwitchInst *choice =
        builder.CreateSwitch(builder.CreateLoad(builder.getInt32Ty(), latest), hopeless);
    for (const auto &[number, undo] : choices)
      choice->addCase(number, undo);
    end->eraseFromParent();
  }

  Function &function;
  IRBuilder<> builder;
  /// They end up in registers.
  SmallVector<AllocaInst *> variables;
  /// The number of the launch to go back to, from 1; 0 for none.
  AllocaInst *latest;
  AllocaInst *nowhere;
  unsigned count = 0;
  BasicBlock *hopeless = nullptr;
  DenseMap<StoreInst *, Record> records;
  MapVector<CallInst *, Choices> ways;
  SetVector<AllocaInst *> lastingVariables;
};

} // namespace

Rollback::Rollback(const Region &region) {
  for (const Region::Member &member : region.members) {
    auto *call = dyn_cast<CallBase>(member.instruction);
    if (call && region.launches.contains(call) && lendsLandingPad(*call) && makesNothing(*call))
      launches.insert(call);
    else if (call && isHarmless(*call, member.effect))
      harmless.insert(call);
  }
}

void Rollback::apply(Function &function) const {
  if (launches.empty())
    return;
  Explorer explorer(function, harmless);
  std::vector<Aftermath> all;
  for (CallBase *launch : launches)
    if (Aftermath aftermath = explorer.explore(*launch); !aftermath.copies.empty())
      all.push_back(std::move(aftermath));
  if (all.empty())
    return;
  Instrumenter instrumenter(function);
  for (const Aftermath &aftermath : all)
    instrumenter.add(aftermath);
  instrumenter.finish();
}

} // namespace gpuc::codegen::deferral
