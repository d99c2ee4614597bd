#include "codegen/normalise/float_modes.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Each constrained intrinsic has the name of its instruction, or of its plain intrinsic.
Value *plainFormOf(ConstrainedFPIntrinsic &call) {
  IRBuilder<> builder(&call);
  const SmallVector<Value *, 3> operands(call.arg_begin(),
                                         call.arg_begin() + call.getNonMetadataArgCount());
  if (const auto *comparison = dyn_cast<ConstrainedFPCmpIntrinsic>(&call))
    return builder.CreateFCmp(comparison->getPredicate(), operands[0], operands[1]);
  const StringRef name = Intrinsic::getBaseName(call.getIntrinsicID()).rsplit('.').second;
  for (unsigned opcode = Instruction::BinaryOpsBegin; opcode < Instruction::CastOpsEnd; ++opcode) {
    if (name != Instruction::getOpcodeName(opcode))
      continue;
    return Instruction::isCast(opcode)
               ? builder.CreateCast(Instruction::CastOps(opcode), operands[0], call.getType())
               : builder.CreateBinOp(Instruction::BinaryOps(opcode), operands[0], operands[1]);
  }
  return builder.CreateIntrinsic(call.getType(),
                                 Intrinsic::lookupIntrinsicID(("llvm." + name).str()), operands);
}

} // namespace

void relaxFloatModes(Module &module) {
  for (Function &function : module) {
    if (!function.hasFnAttribute(Attribute::StrictFP) || function.isDeclaration())
      continue;
    function.removeFnAttr(Attribute::StrictFP);
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (auto *call = dyn_cast<CallBase>(&instruction))
        call->removeFnAttr(Attribute::StrictFP);
      auto *strict = dyn_cast<ConstrainedFPIntrinsic>(&instruction);
      if (strict && is_contained({RoundingMode::Dynamic, RoundingMode::NearestTiesToEven},
                                 strict->getRoundingMode().value_or(RoundingMode::Dynamic))) {
        strict->replaceAllUsesWith(plainFormOf(*strict));
        strict->eraseFromParent();
      }
    }
  }
}

void noteRounding(const KernelIr &kernel, abi::Descriptor &descriptor) {
  descriptor.rounds = any_of(kernel.instructions(), [](const Instruction *each) {
    const auto *call = dyn_cast<CallInst>(each);
    if (call &&
        is_contained({Intrinsic::ceil, Intrinsic::copysign, Intrinsic::fabs, Intrinsic::floor,
                      Intrinsic::maxnum, Intrinsic::minnum, Intrinsic::round, Intrinsic::trunc},
                     call->getIntrinsicID()))
      return false;
    if (calleeName(*each).contains("lrint"))
      return true;
    return each->getType()->isFPOrFPVectorTy() &&
           isa<BinaryOperator, FPTruncInst, SIToFPInst, UIToFPInst, CallInst, AtomicRMWInst>(each);
  });
}

} // namespace gpuc::codegen
