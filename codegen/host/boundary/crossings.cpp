#include "codegen/host/boundary/crossings.h"

#include "abi/names.h"
#include "codegen/host/library_effects.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen::boundary {
namespace {

using namespace llvm;
using Kind = abi::CallSite::Kind;

/// Returns the function that the call runs, unless the link or the loader picks another with the
/// same meaning.
const Function *definitionOf(const CallBase &call) {
  const auto *callee = dyn_cast<GlobalValue>(call.getCalledOperand());
  if (!callee || callee->isInterposable() || isa<GlobalIFunc>(callee))
    return nullptr;
  const auto *function = dyn_cast_or_null<Function>(callee->getAliaseeObject());
  return function && !function->isDeclarationForLinker() ? function : nullptr;
}

/// `std::atomic::wait` and its kin call `futex` like this.
bool usesFutex(const CallBase &call) {
  constexpr std::uint64_t futex = 202;
  const auto *number = call.arg_empty() ? nullptr : dyn_cast<ConstantInt>(call.getArgOperand(0));
  return number && number->equalsInt(futex) && call.getCalledOperand()->getName() == "syscall";
}

/// A load hands nothing over, and neither does a relaxed update, as of a counter.
bool mayHandOver(const Instruction &instruction) {
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return !store->isUnordered() &&
           !isa<AllocaInst>(store->getPointerOperand()->stripInBoundsConstantOffsets());
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return isReleaseOrStronger(update->getOrdering()) ||
           update->getOperation() == AtomicRMWInst::Xchg;
  return isa<FenceInst, AtomicCmpXchgInst>(instruction);
}

SmallVector<Crossing, 2> crossingsOfRule(CallBase &call, const LibraryRule &rule) {
  auto *callee = cast<GlobalValue>(call.getCalledOperand());
  if (rule.has(LibraryRule::Retains))
    return {{Kind::RetainingCall, callee}};
  SmallVector<Crossing, 2> found;
  if (rule.has(LibraryRule::NeedsHooks))
    found.push_back({Kind::HookedCall, callee});
  const auto number = [&](char letter, int otherwise) -> Value * {
    Value *given = rule.argument(call, letter);
    return given ? given : ConstantInt::get(Type::getInt64Ty(call.getContext()), otherwise);
  };
  for (const auto &[letter, kind] : {std::pair('R', Kind::SystemRead),
                                     {'W', Kind::SystemWrite},
                                     {'D', Kind::Free},
                                     {'d', Kind::Delete},
                                     {'f', Kind::Callback},
                                     {'t', Kind::StartThread},
                                     {'T', Kind::StartStdThread}}) {
    Value *argument = rule.argument(call, letter);
    if (!argument)
      continue;
    Crossing &crossing = found.emplace_back(Crossing{kind, callee, {argument}});
    if (StringRef("RWd").contains(letter))
      crossing.words.push_back(number('n', 0));
    if (StringRef("RW").contains(letter))
      crossing.words.push_back(number('c', 1));
  }
  for (const auto &[trait, kind] : {std::pair(LibraryRule::ReadsClock, Kind::Clock),
                                    {LibraryRule::Synchronises, Kind::Synchronise},
                                    {LibraryRule::Exits, Kind::Exit}})
    if (rule.has(trait))
      found.push_back({kind});
  return found;
}

/// Adds the functions that call those in the set, directly or not.
void addCallers(DenseSet<const Function *> &functions) {
  SmallVector<const Value *> work(functions.begin(), functions.end());
  while (!work.empty()) {
    for (const Use &use : work.pop_back_val()->uses()) {
      const auto *call = dyn_cast<CallBase>(use.getUser());
      if (isa<GlobalAlias>(use.getUser()))
        work.push_back(use.getUser());
      else if (call && call->isCallee(&use) && functions.insert(call->getFunction()).second)
        work.push_back(call->getFunction());
    }
  }
}

} // namespace

bool isOfRuntime(const CallBase &call) {
  return call.getCalledFunction() &&
         call.getCalledFunction()->getName().starts_with(abi::names::runtimePrefix);
}

Crossings::Crossings(Module &module) {
  for (Function &function : module) {
    bool crosses = false;
    bool launches = false;
    for (Instruction &instruction : instructions(function)) {
      crosses = crosses || !of(instruction).empty();
      launches = mayLaunch(instruction);
      if (launches)
        break;
    }
    if (launches)
      launching.insert(&function);
    if (launches || crosses)
      crossing.insert(&function);
  }
  addCallers(crossing);
  addCallers(launching);
}

SmallVector<Crossing, 2> Crossings::of(Instruction &instruction) const {
  auto *call = dyn_cast<CallBase>(&instruction);
  if (call ? usesFutex(*call) : mayHandOver(instruction))
    return {{Kind::Synchronise}};
  if (!call || isa<IntrinsicInst>(call))
    return {};
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand())) {
    const StringRef text = assembly->getAsmString();
    if (text.contains("syscall"))
      return {{Kind::IndirectCall,
               nullptr,
               {ConstantPointerNull::get(PointerType::getUnqual(call->getContext()))}}};
    if (text.contains("lock") || text.contains("xchg") || text.contains("fence"))
      return {{Kind::Synchronise}};
    return {};
  }
  if (const LibraryRule *rule = libraryRuleFor(*call))
    return crossingsOfRule(*call, *rule);
  auto *callee = dyn_cast<GlobalValue>(call->getCalledOperand());
  if (!callee || !callee->getValueType()->isFunctionTy())
    return {{Kind::IndirectCall, nullptr, {call->getCalledOperand()}}};
  // Another compiler's copy of a function is as good as this one, if this one needs no test.
  if (const Function *definition = definitionOf(*call);
      definition &&
      (!crossing.contains(definition) || (callee->isDSOLocal() && !callee->isWeakForLinker())))
    return {};
  return {{Kind::Call, callee}};
}

bool Crossings::mayLaunch(const Instruction &instruction) const {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || isa<IntrinsicInst>(call) || call->isInlineAsm() || usesFutex(*call))
    return false;
  // A library's callback tests its own return, which leads into the library.
  if (libraryRuleFor(*call))
    return isOfRuntime(*call);
  const Function *definition = definitionOf(*call);
  return !definition || launching.contains(definition);
}

} // namespace gpuc::codegen::boundary
