#include "codegen/ir/pass.h"

#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/Verifier.h>
#include <llvm/Support/TimeProfiler.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// Checks only what the pass was given, so that the time does not grow with the other kernels.
Error verify(const Pass &pass, const Values &values) {
  std::string damage;
  raw_string_ostream out(damage);
  if (const auto *kernel = values.find<KernelIr>()) {
    for (const Function *function : kernel->functions)
      verifyFunction(*function, &out);
  } else if (const auto *function = values.find<Function>()) {
    verifyFunction(*function, &out);
  } else {
    verifyModule(values.get<Module>(), &out);
  }
  return damage.empty() ? Error::success()
                        : createStringError("internal error: the pass '" + pass.name +
                                            "' has made the kernels' IR invalid: " + damage);
}

} // namespace

Error PassHook::run(const Stage &stage, Values &values) const {
  const auto isRefused = [kernel = values.find<KernelIr>()] {
    return kernel && !kernel->errors.empty();
  };
  for (const Pass &pass : stage.passes) {
    if (isRefused() || (selects && !selects(pass)))
      continue;
    const bool applies = !pass.rules.onlyIf || pass.rules.onlyIf(values);
    if (const TimeTraceScope timed(pass.name); Error error = pass.run(values, applies))
      return error;
    if (!applies || isRefused())
      continue;
    if (dump)
      dump(pass, values);
    if (verifies)
      if (Error error = verify(pass, values))
        return error;
  }
  return Error::success();
}

} // namespace gpuc::codegen
