#include "codegen/ir/accesses.h"

#include "codegen/ir/failures.h"
#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/requirements.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// What a math function stores through a pointer; 0 for any other.
std::int64_t resultBytes(const CallBase &call) {
  const StringRef name = calleeName(call);
  if (name.starts_with("frexp") || name.starts_with("remquo") || name.starts_with("lgamma"))
    return sizeof(int);
  if (name.starts_with("modf") || name.starts_with("sincos"))
    return call.getArgOperand(0)->getType()->getScalarSizeInBits() / 8;
  return 0;
}

SmallVector<Access, 2> accessesOfCall(CallBase &call) {
  SmallVector<Access, 2> accesses;
  const Function *callee = call.getCalledFunction();
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (!callee || !callee->isDeclaration() || callee->getName() == failureMarker ||
      markerOf(call) != Marker::None || isRequirement(call) ||
      (intrinsic && (intrinsic->isAssumeLikeIntrinsic() || !call.mayReadOrWriteMemory())))
    return accesses;

  const std::optional<Print> print = recognisePrint(call);
  for (Use &argument : call.args()) {
    if (!argument->getType()->isPointerTy())
      continue;
    if (!print)
      accesses.push_back({&call, &argument, resultBytes(call), true,
                          !isa<GlobalVariable>(getUnderlyingObject(argument)), false});
    else if (any_of(print->arguments, [&](const Print::Argument &each) {
               return each.isString && each.value == argument;
             }))
      accesses.push_back({&call, &argument, 0, true, false, false});
  }
  return accesses;
}

} // namespace

SmallVector<Access, 2> accessesOf(Instruction &instruction) {
  const auto single = [&](unsigned operand, const Value &value, bool reads, bool writes) {
    const auto bytes =
        static_cast<std::int64_t>(instruction.getDataLayout().getTypeStoreSize(value.getType()));
    return SmallVector<Access, 2>{{&instruction, &instruction.getOperandUse(operand), bytes, reads,
                                   writes, !instruction.isAtomic() && !instruction.isVolatile()}};
  };
  if (isa<LoadInst>(instruction))
    return single(0, instruction, true, false);
  if (isa<StoreInst>(instruction))
    return single(1, *instruction.getOperand(0), false, true);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return single(0, *instruction.getOperand(1), true, true);
  if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
    const auto *length = dyn_cast<ConstantInt>(fill->getLength());
    if (length && length->isZero())
      return {};
    const std::int64_t bytes = length && length->getValue().isIntN(48) ? length->getSExtValue() : 0;
    SmallVector<Access, 2> accesses{
        {fill, &fill->getRawDestUse(), bytes, false, true, !fill->isVolatile()}};
    if (auto *copy = dyn_cast<MemTransferInst>(fill))
      accesses.push_back({copy, &copy->getRawSourceUse(), bytes, true, false, !copy->isVolatile()});
    return accesses;
  }
  if (auto *call = dyn_cast<CallBase>(&instruction))
    return accessesOfCall(*call);
  return {};
}

Value *lengthOf(IRBuilderBase &builder, const Access &access) {
  if (const auto *copy = dyn_cast<MemIntrinsic>(access.instruction))
    return builder.CreateZExt(copy->getLength(), builder.getInt64Ty());
  return builder.getInt64(std::max<std::int64_t>(1, access.bytes));
}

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

} // namespace gpuc::codegen
