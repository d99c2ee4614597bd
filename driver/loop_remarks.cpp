#include "driver/loop_remarks.h"

#include <llvm/ADT/StringExtras.h>

namespace gpuc::driver {
namespace {

using namespace llvm;
using codegen::deferral::LoopReport;

std::string lineFor(const std::string &way, ArrayRef<std::string> names) {
  return names.empty() ? "" : "\n  saves copying " + way + ": " + join(names, ", ");
}

std::string verdictOn(const LoopReport &loop) {
  if (!loop.carriesData)
    return "data that is not resident is copied at every step";
  return (loop.barriers.empty()
              ? "data stays on the device from step to step"
              : "data stays on the device, except in a step that reaches a line below") +
         lineFor("in", loop.copiedIn) + lineFor("out", loop.copiedOut);
}

} // namespace

std::vector<abi::Diagnostic> makeLoopRemarks(ArrayRef<LoopReport> loops) {
  std::vector<abi::Diagnostic> remarks;
  for (const LoopReport &loop : loops) {
    remarks.push_back({loop.location, "loop of launches: " + verdictOn(loop), {}});
    for (const abi::Note &barrier : loop.barriers)
      remarks.push_back({barrier.location, "data comes back for " + barrier.message, {}});
  }
  return remarks;
}

} // namespace gpuc::driver
