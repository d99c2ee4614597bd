#include "codegen/host/deferral/rollback.h"

#include "codegen/host/deferral/runtime_interface.h"
#include "codegen/host/deferral/undo_spans.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace gpuc::codegen::deferral {
namespace {

using namespace llvm;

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

class Instrumenter {
public:
  explicit Instrumenter(Function &host)
      : function(host), builder(host.getContext()), latest(addVariable(builder.getInt32Ty())),
        nowhere(addVariable(ArrayType::get(builder.getInt8Ty(), widestStore))) {
    variables.pop_back();
    builder.SetInsertPointPastAllocas(&function);
    builder.CreateStore(builder.getInt32(0), latest);
  }

  void add(const UndoSpan &span) {
    ConstantInt *number = builder.getInt32(++count);
    for (Instruction *limit : span.limits)
      IRBuilder<>(limit).CreateStore(builder.getInt32(0), latest);
    const auto own = map_to_vector(span.stores, [&](StoreInst *each) { return recordOf(*each); });
    builder.SetInsertPoint(pointAfter(*span.launch));
    Instruction *start = builder.CreateStore(number, latest);
    for (const Record &record : own)
      builder.CreateStore(nowhere, record.place);

    BasicBlock *undo = BasicBlock::Create(function.getContext(), "", &function);
    builder.SetInsertPoint(new UnreachableInst(function.getContext(), undo));
    builder.SetCurrentDebugLocation(span.launch->getDebugLoc());
    for (const Record &record : reverse(own)) {
      Value *old = builder.CreateLoad(record.old->getAllocatedType(), record.old);
      builder
          .CreateAlignedStore(old, builder.CreateLoad(builder.getPtrTy(), record.place), Align())
          ->setNoSanitizeMetadata();
    }
    callBeside(builder, "__gpuc_throw_loss", *span.launch);
    for (CallInst *copy : span.copies)
      ways[copy].emplace_back(number, undo);
    for (Instruction *value : span.renewedValues)
      renewals[value].emplace_back(start, undo);
    if (isa<InvokeInst>(span.launch))
      lastingVariables.insert_range(span.endedVariables);
  }

  void finish() {
    for (const auto &[copy, choices] : ways)
      divert(*copy, choices);
    for (const auto &[value, uses] : renewals)
      preserve(*value, uses);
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
  /// For each launch, a point right after it, and the block that goes back to it.
  using Renewals = SmallVector<std::pair<Instruction *, BasicBlock *>, 2>;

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

  void preserve(Instruction &value, const Renewals &uses) {
    Type *type = value.getType();
    AllocaInst *current = variables.emplace_back(DemoteRegToStack(value));
    for (const auto &[start, undo] : uses) {
      AllocaInst *saved = addVariable(type);
      IRBuilder<> after(start);
      after.CreateStore(after.CreateLoad(type, current), saved);
      IRBuilder<> back(&undo->front());
      back.CreateStore(back.CreateLoad(type, saved), current);
    }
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
  MapVector<Instruction *, Renewals> renewals;
  SetVector<AllocaInst *> lastingVariables;
};

} // namespace

Rollback::Rollback(const Zone &zone) {
  for (const Zone::Member &member : zone.members) {
    auto *call = dyn_cast<CallBase>(member.instruction);
    if (call && zone.launches.contains(call) && lendsLandingPad(*call) && makesNothing(*call))
      launches.insert(call);
    else if (call && isHarmless(*call, member.effect))
      harmless.insert(call);
  }
}

void Rollback::apply(Function &function) const {
  if (launches.empty())
    return;
  const std::vector<UndoSpan> all = findUndoSpans(function, launches.getArrayRef(), harmless);
  if (all.empty())
    return;
  Instrumenter instrumenter(function);
  for (const UndoSpan &span : all)
    instrumenter.add(span);
  instrumenter.finish();
}

} // namespace gpuc::codegen::deferral
