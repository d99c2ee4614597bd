#include "codegen/atomics.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Helper {
  StringLiteral prefix;
  bool subtracts;
  bool returnsNewValue;
};

constexpr std::array<Helper, 4> helpers{{
    {"_ZNSt13__atomic_impl15__fetch_add_flt", false, false},
    {"_ZNSt13__atomic_impl15__fetch_sub_flt", true, false},
    {"_ZNSt13__atomic_impl15__add_fetch_flt", false, true},
    {"_ZNSt13__atomic_impl15__sub_fetch_flt", true, true},
}};

/// The parameters are the address, the operand and, for some, the memory order.
void rewrite(Function &function, const Helper &helper) {
  function.deleteBody();
  LLVMContext &context = function.getContext();
  IRBuilder<> builder(BasicBlock::Create(context, "", &function));
  Value *operand = function.getArg(1);
  if (helper.subtracts)
    operand = builder.CreateFNeg(operand);
  BasicBlock *relaxed = BasicBlock::Create(context, "", &function);
  BasicBlock *ordered = BasicBlock::Create(context, "", &function);
  builder.CreateCondBr(function.arg_size() > 2 ? builder.CreateIsNull(function.getArg(2))
                                               : builder.getFalse(),
                       relaxed, ordered);
  for (BasicBlock *block : {relaxed, ordered}) {
    builder.SetInsertPoint(block);
    Value *old = builder.CreateAtomicRMW(AtomicRMWInst::FAdd, function.getArg(0), operand, {},
                                         block == relaxed ? AtomicOrdering::Monotonic
                                                          : AtomicOrdering::SequentiallyConsistent);
    builder.CreateRet(helper.returnsNewValue ? builder.CreateFAdd(old, operand) : old);
  }
}

/// Whether a register's name stands in `text` just once.
bool isNamedOnce(StringRef text, StringRef name) {
  unsigned count = 0;
  for (std::size_t at = text.find(name); at != StringRef::npos; at = text.find(name, at + 1))
    count += !isDigit(text[at + name.size()]);
  return count == 1;
}

} // namespace

bool ordersOthers(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return isStrongerThanMonotonic(load->getOrdering());
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return isStrongerThanMonotonic(store->getOrdering());
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return isStrongerThanMonotonic(update->getOrdering());
  if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return isStrongerThanMonotonic(exchange->getMergedOrdering());
  return isa<FenceInst>(instruction);
}

void useNativeFloatAtomics(Module &module) {
  for (Function &function : module)
    for (const Helper &helper : helpers)
      if (function.getName().starts_with(helper.prefix) && function.arg_size() >= 2 &&
          (function.getReturnType()->isFloatTy() || function.getReturnType()->isDoubleTy()))
        rewrite(function, helper);
}

void lowerGpuAtomics(Module &module, StringRef scope) {
  const SyncScope::ID device = module.getContext().getOrInsertSyncScopeID(scope);
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (getAtomicSyncScopeID(&instruction) != SyncScope::System || !instruction.isAtomic())
        continue;
      setAtomicSyncScopeID(&instruction, device);
      auto *update = dyn_cast<AtomicRMWInst>(&instruction);
      if (!update)
        continue;
      // Buffers lie in the card's own, coarse-grained memory.
      for (const char *fact : {"amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory"})
        if (module.getTargetTriple().isAMDGPU())
          update->setMetadata(fact, MDNode::get(module.getContext(), {}));
      const AtomicOrdering ordering = update->getOrdering();
      update->setOrdering(AtomicOrdering::Monotonic);
      IRBuilder<> builder(update);
      if (isReleaseOrStronger(ordering))
        builder.CreateFence(ordering, device);
      builder.SetInsertPoint(update->getNextNode());
      if (isAcquireOrStronger(ordering))
        builder.CreateFence(AtomicOrdering::Acquire, device);
    }
  }
}

std::string dropOldValues(StringRef ptx) {
  const Regex update("^[[:space:]]*atom([.]global[.](add|min|max|and|or|xor)[.][a-z0-9]+)"
                     "[[:space:]]+(%[a-z]+[0-9]+),(.*)$");
  // A piece has a whole kernel. If it has other functions too, fewer names stand in it once.
  constexpr StringLiteral end = ".entry ";
  std::string repaired;
  while (!ptx.empty()) {
    const StringRef function = ptx.take_front(ptx.split(end).first.size() + end.size());
    ptx = ptx.drop_front(function.size());
    // A fence of the program's own may acquire what an update has read.
    if (!function.contains("membar") || !function.contains("atom.") ||
        function.contains("fence.")) {
      repaired += function;
      continue;
    }
    ListSeparator separator("\n");
    for (const StringRef line : split(function, '\n')) {
      repaired += StringRef(separator);
      SmallVector<StringRef, 5> parts;
      if (line.contains("atom.") && update.match(line, &parts) && isNamedOnce(function, parts[3]))
        repaired += ("\tred" + parts[1] + parts[4]).str();
      else
        repaired += line;
    }
  }
  return repaired;
}

} // namespace gpuc::codegen
