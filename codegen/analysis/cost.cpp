#include "codegen/analysis/cost.h"

#include "abi/names.h"
#include "codegen/ir/calls.h"
#include "codegen/ir/failures.h"
#include "codegen/ir/markers.h"
#include "codegen/ir/printing.h"
#include "codegen/ir/requirements.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace gpuc::codegen {

using namespace llvm;

Cost costOf(ArrayRef<Function *> functions) {
  Cost cost;
  for (const Function *function : functions) {
    for (const Instruction &each : instructions(*function)) {
      if (isRequirement(each))
        continue;
      ++cost.instructions;
      cost.divisions += each.getOpcode() == Instruction::FDiv;
      if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&each)) {
        cost.longCalls += isMathIntrinsic(intrinsic->getIntrinsicID());
        cost.divisions += intrinsic->getIntrinsicID() == Intrinsic::sqrt;
      } else if (const StringRef callee = calleeName(each); !callee.empty()) {
        cost.longCalls += !callee.starts_with(abi::names::runtimePrefix) &&
                          callee != failureMarker && markerOf(each) == Marker::None &&
                          !recognisePrint(each);
      }
    }
  }
  return cost;
}

KernelCost estimateCost(const KernelIr &kernel) {
  constexpr std::size_t largest = 4000;
  return {costOf(kernel.item), costOf(kernel.functions.getArrayRef()).size() > largest};
}

} // namespace gpuc::codegen
