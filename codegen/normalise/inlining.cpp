#include "codegen/normalise/inlining.h"

#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/normalise/array_bounds.h"
#include "codegen/normalise/host_symbols.h"
#include "codegen/normalise/nested_reductions.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Beyond this many instructions in one function, the back ends take minutes.
constexpr unsigned sizeLimit = 500'000;

std::vector<CallInst *> callsIn(Function &function) {
  std::vector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction))
      calls.push_back(call);
  return calls;
}

void replaceWithRefusal(CallInst &call, StringRef message) {
  IRBuilder<> builder(&call);
  createRefusal(builder, message);
  changeToUnreachable(&call);
}

/// Whether `callee` uses instructions that only its `target` attribute makes available.
bool needsOtherProcessor(Function &callee, const Function &root) {
  const auto featuresOf = [](const Function &function) {
    return split(function.getFnAttribute("target-features").getValueAsString(), ',');
  };
  return any_of(featuresOf(callee),
                [&](StringRef feature) {
                  return feature.starts_with("+") && !is_contained(featuresOf(root), feature);
                }) &&
         any_of(callsIn(callee),
                [](CallInst *call) { return calleeName(*call).starts_with("llvm.x86."); });
}

/// Works bottom-up, so that each function is simplified once, and is small when it is inlined.
class Inliner {
public:
  Inliner(Optimiser &runner, const Function &anyRoot) : optimiser(runner), root(anyRoot) {}

  void flatten(Function &function) {
    if (const auto [entry, isNew] = isFinished.try_emplace(&function, false); !isNew) {
      if (!entry->second)
        recursive.insert(&function);
      return;
    }
    // Simplifying can turn a call through a pointer into a call by name.
    for (bool goesOn = true; goesOn;) {
      optimiser.simplify(function);
      goesOn = inlineCalls(function);
      goesOn |= settleMarks(function);
    }
    markIfReduction(function);
    isFinished[&function] = true;
  }

  void flattenAgain(Function &function) {
    isFinished.erase(&function);
    flatten(function);
  }

private:
  bool inlineCalls(Function &function) {
    bool changed = false;
    unsigned size = function.getInstructionCount();
    for (CallInst *call : callsIn(function)) {
      // A constant pointer to a member function goes through an integer.
      if (auto *converted = dyn_cast<ConstantExpr>(call->getCalledOperand()))
        call->setCalledOperand(ConstantFoldConstant(converted, function.getDataLayout()));
      Function *callee = call->getCalledFunction();
      if (!callee || callee->isDeclaration())
        continue;
      flatten(*callee);
      if (recursive.contains(callee) ||
          (callee->isVarArg() && any_of(instructions(*callee), IsaPred<VAStartInst>)))
        continue;
      size += callee->getInstructionCount();
      if (size > sizeLimit) {
        replaceWithRefusal(*call, "the kernel has more than " + std::to_string(sizeLimit) +
                                      " instructions once its calls are inlined; split it");
        return true;
      }
      if (needsOtherProcessor(*callee, root)) {
        replaceWithRefusal(*call, abi::intrinsicsRefusal);
        return true;
      }
      InlineFunctionInfo information;
      changed |= InlineFunction(*call, information, /*MergeAttributes=*/true).isSuccess();
    }
    return changed;
  }

  Optimiser &optimiser;
  const Function &root;
  DenseMap<Function *, bool> isFinished;
  SmallPtrSet<Function *, 8> recursive;
};

/// The functions and type descriptions whose addresses some code can come by.
class AddressFinder {
public:
  void search(Function &function) {
    for (Instruction &instruction : instructions(function)) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      for (Use &operand : instruction.operands())
        if (auto *constant = dyn_cast<Constant>(operand);
            constant && !(call && call->isCallee(&operand)))
          search(*constant);
    }
  }

  SetVector<Function *> functions;
  SetVector<GlobalVariable *> types;

private:
  void search(Constant &constant) {
    if (isa<ConstantData>(constant) || !seen.insert(&constant).second)
      return;
    auto *variable = dyn_cast<GlobalVariable>(&constant);
    if (auto *function = dyn_cast<Function>(&constant))
      functions.insert(function);
    else if (variable && variable->getName().starts_with("_ZTI"))
      types.insert(variable);
    else
      for (Use &operand : constant.operands())
        if (auto *part = dyn_cast<Constant>(operand))
          search(*part);
  }

  SmallPtrSet<Constant *, 32> seen;
};

/// The pointer stays in use, so that the boundary check sees where it comes from.
void failInstead(CallInst &call) {
  IRBuilder<> builder(&call);
  createFailure(builder, "the kernel called through a pointer that leads to no function",
                builder.CreatePtrToInt(call.getCalledOperand(), builder.getInt64Ty()));
  changeToUnreachable(&call);
}

/// Even numbers, since an odd pointer to a member function means a virtual one.
void numberAddresses(const AddressFinder &addresses) {
  std::uint64_t number = 0;
  for (Function *function : addresses.functions) {
    Constant *token = ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(function->getContext()), number += 16),
        function->getType());
    function->replaceUsesWithIf(token, [](Use &use) {
      const auto *call = dyn_cast<CallBase>(use.getUser());
      return !call || !call->isCallee(&use);
    });
  }
  // Virtual tables name their class's type, which only `typeid` uses, and the front end refuses
  // that.
  for (GlobalVariable *type : addresses.types)
    type->replaceAllUsesWith(Constant::getNullValue(type->getType()));
}

/// Returns whether there was a call through a pointer.
bool chooseCallees(Function &function, ArrayRef<Function *> candidates) {
  SmallVector<WeakVH> indirect;
  for (CallInst *call : callsIn(function))
    if (!call->getCalledFunction() && !call->isInlineAsm())
      indirect.emplace_back(call);
  for (Value *handle : indirect) {
    auto *call = cast_or_null<CallInst>(handle);
    if (!call)
      continue;
    if (isa<GlobalIFunc>(call->getCalledOperand())) {
      replaceWithRefusal(*call, "a kernel cannot call a function that has versions for several "
                                "processors; give it a plain one, which -march tunes");
      continue;
    }
    for (Function *candidate : candidates)
      if (candidate->getFunctionType() == call->getFunctionType() &&
          !candidate->getName().starts_with("__cxa_"))
        promoteCallWithIfThenElse(*call, candidate);
    failInstead(*call);
  }
  return !indirect.empty();
}

/// A function that is called through a pointer of the host's may do the same again, without end if
/// it decorates an object of its own base class. At the last level, only those that do not are
/// offered.
void inlineHostCalls(Module &module, const abi::Signatures &signatures, const abi::Kernel &kernel,
                     const DeviceLibrary &library, Inliner &inliner) {
  constexpr unsigned mostLevels = 3;
  for (unsigned level = 0;; ++level) {
    for (Function *root : rootsOf(module, kernel))
      level == 0 ? inliner.flatten(*root) : inliner.flattenAgain(*root);
    captureGlobals(module, signatures, kernel);
    if (level > mostLevels ||
        !chooseHostCallees(module, kernel, library, level < mostLevels,
                           [&](Function &callee) { inliner.flatten(callee); }))
      return;
  }
}

} // namespace

void inlineInto(Function &function, Optimiser &optimiser) {
  Inliner(optimiser, function).flatten(function);
}

void inlineEverything(Module &module, const abi::Signatures &signatures,
                      const DeviceLibrary &library, Optimiser &optimiser) {
  const SmallVector<Function *> roots = rootsOf(module, signatures.kernels);
  Inliner inliner(optimiser, *roots.front());
  for (const abi::Kernel &kernel : signatures.kernels)
    inlineHostCalls(module, signatures, kernel, library, inliner);
  AddressFinder addresses;
  SetVector<Function *> reached(roots.begin(), roots.end());
  for (std::size_t k = 0; k < reached.size(); ++k) {
    Function &function = *reached[k];
    inliner.flatten(function);
    addresses.search(function);
    reached.insert_range(reachableFunctions(&function));
    for (Function *taken : addresses.functions)
      if (!taken->isDeclaration())
        reached.insert(taken);
  }

  bool hasNewCalls = false;
  for (Function *function : reached)
    hasNewCalls |= chooseCallees(*function, addresses.functions.getArrayRef());
  numberAddresses(addresses);
  if (hasNewCalls) {
    Inliner again(optimiser, *roots.front());
    for (Function *root : roots)
      again.flatten(*root);
    for (const abi::Kernel &kernel : signatures.kernels)
      captureGlobals(module, signatures, kernel);
  }
}

} // namespace gpuc::codegen
