#include "codegen/normalise/long_doubles.h"

#include "codegen/ir/kernel_ir.h"
#include "codegen/normalise/unrolling.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>

#include <cmath>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr unsigned longDoubleBits = 80;
/// An engine that gives one bit at a time takes 53 rounds for a `double`.
constexpr unsigned mostCopies = 65;

bool isLongDouble(const Value &value) { return value.getType()->isX86_FP80Ty(); }

/// LLVM folds arithmetic, but no function of this type. The compiler's own C library does, which is
/// the host's too.
Constant *fold(const Instruction &call) {
  using Unary = long double (*)(long double);
  const Unary function = StringSwitch<Unary>(calleeName(call))
                             .Cases({"logl", "llvm.log.f80"}, logl)
                             .Cases({"log2l", "llvm.log2.f80"}, log2l)
                             .Cases({"log10l", "llvm.log10.f80"}, log10l)
                             .Cases({"expl", "llvm.exp.f80"}, expl)
                             .Cases({"sqrtl", "llvm.sqrt.f80"}, sqrtl)
                             .Cases({"atanl", "llvm.atan.f80"}, atanl)
                             .Cases({"acosl", "llvm.acos.f80"}, acosl)
                             .Default(nullptr);
  const auto *argument = function ? dyn_cast<ConstantFP>(call.getOperand(0)) : nullptr;
  if (!argument || !isLongDouble(call) || !isLongDouble(*argument))
    return nullptr;
  long double value = 0;
  auto *bytes = reinterpret_cast<std::uint8_t *>(&value);
  APInt bits = argument->getValueAPF().bitcastToAPInt();
  StoreIntToMemory(bits, bytes, longDoubleBits / 8);
  value = function(value);
  LoadIntFromMemory(bits, bytes, longDoubleBits / 8);
  return ConstantFP::get(call.getContext(), APFloat(APFloat::x87DoubleExtended(), bits));
}

bool foldCalls(Function &function) {
  bool hasChanged = false;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (Constant *value = fold(instruction)) {
      instruction.replaceAllUsesWith(value);
      instruction.eraseFromParent();
      hasChanged = true;
    }
  }
  return hasChanged;
}

} // namespace

void foldLongDoubles(Function &function, Optimiser &optimiser) {
  if (none_of(instructions(function), isLongDouble))
    return;
  while (foldCalls(function))
    optimiser.simplify(function);
  // A loop that only scales a constant has a constant in each round.
  const auto copiesOf = [](const Loop &loop, ScalarEvolution &evolution) {
    const bool needsIt = any_of(loop.blocks(), [&](const BasicBlock *block) {
      return any_of(*block, isLongDouble) &&
             none_of(loop.getSubLoops(), [&](const Loop *inner) { return inner->contains(block); });
    });
    const unsigned copies =
        needsIt && loop.isLoopSimplifyForm() ? evolution.getSmallConstantTripCount(&loop) : 0;
    return copies <= mostCopies ? copies : 0;
  };
  while (unrollLoops(function, copiesOf))
    optimiser.simplify(function);
}

} // namespace gpuc::codegen
