#include "codegen/tuning/contention/warps.h"

#include "codegen/ir/calls.h"
#include "codegen/tuning/contention/bins.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral contendedMark = "gpuc.contended";

/// Each grows by about a hundred instructions.
constexpr std::size_t mostUpdates = 32;

/// Whether there is nothing to gain over what the hardware or the vendor's back end does.
bool isFastAnyway(const Reach &reach, const Operation &operation, const Terms &terms) {
  if (reach.formula.role == abi::Access::Role::Scratch)
    return operation.type->isIntegerTy(32);
  // Both count the lanes that add one constant at an address that is plainly the same for all.
  const Terms::Traits &address = terms.traitsOf(reach.formula.offset);
  return operation.kind == AtomicRMWInst::Add && !address.hasItem && !address.hasData &&
         address.depth == 0 &&
         isa<Constant>(cast<AtomicRMWInst>(reach.access.instruction)->getValOperand());
}

void combine(AtomicRMWInst &update) {
  const Operation operation = *Operation::of(update);
  Module &module = *update.getModule();
  IRBuilder<> builder(&update);
  Value *operand = update.getValOperand();
  if (update.getOperation() != operation.kind)
    operand =
        operation.type->isIntegerTy() ? builder.CreateNeg(operand) : builder.CreateFNeg(operand);
  if (DISubprogram *scope = update.getFunction()->getSubprogram(); scope && !update.getDebugLoc())
    builder.SetCurrentDebugLocation(DILocation::get(module.getContext(), 0, 0, scope));
  Value *old = callConvergent(
      builder, "__gpuc_update_together_" + Twine(8 * operation.bytes()), operation.word(),
      {builder.CreateAddrSpaceCast(update.getPointerOperand(), builder.getPtrTy()),
       builder.CreateBitCast(operand, operation.word()), operation.apply(module),
       operation.update(module), builder.getInt32(!update.use_empty())});
  update.replaceAllUsesWith(builder.CreateBitCast(old, operation.type));
  update.eraseFromParent();
}

} // namespace

void markContendedUpdates(const KernelIr &kernel, const Footprint &footprint) {
  if (ordersAccesses(kernel))
    return;
  for (const Reach &reach : footprint.reaches)
    if (const std::optional<Operation> operation = Operation::of(*reach.access.instruction))
      if (!movementOf(footprint.terms, reach.formula.offset, footprint.acrossLanes).spreads &&
          !isFastAnyway(reach, *operation, footprint.terms))
        reach.access.instruction->setMetadata(contendedMark,
                                              MDNode::get(kernel.item->getContext(), {}));
}

Error combineInWarps(Module &module, const DeviceLibrary &library, const Target &target) {
  const unsigned contended = module.getMDKindID(contendedMark);
  SmallVector<AtomicRMWInst *> chosen;
  // What is left beside the entries is recursive, and is not known to keep a warp together.
  for (Function &entry : module) {
    if (!entry.getName().starts_with(abi::entryPrefix))
      continue;
    SmallVector<AtomicRMWInst *> own;
    for (Instruction &instruction : instructions(entry))
      if (instruction.hasMetadata(contended) && Operation::of(instruction) &&
          !goesToBins(instruction))
        own.push_back(cast<AtomicRMWInst>(&instruction));
    if (own.size() <= mostUpdates)
      append_range(chosen, own);
  }
  for (AtomicRMWInst *update : chosen)
    combine(*update);
  return chosen.empty() ? Error::success() : linkLoops(module, library, target);
}

} // namespace gpuc::codegen
