// What the pass makes of each loop of launches, for -Rgpuc.
#pragma once

#include "codegen/host/source_lines.h"

#include <functional>

namespace gpuc::codegen::deferral {

class Summaries;

struct LoopReport {
  abi::Location location;
  /// The captures that the loop's launches would copy, each for itself. Kernels that wait for the
  /// link add none.
  std::vector<std::string> copiedIn, copiedOut;
  /// Whether data can stay on the device from one step to the next.
  bool carriesData = false;
  /// What brings everything back when it is reached, each as a phrase such as "a volatile access".
  /// The host's loops and copies that may move whole arrays are among them.
  std::vector<abi::Note> barriers;
};

struct Reporting {
  SourceLines lines;
  std::function<void(llvm::ArrayRef<LoopReport>)> receive;
};

/// Gives one report for each loop in the source, in the order of their lines.
void reportLoops(const llvm::Module &module, const Summaries &summaries,
                 const Reporting &reporting);

} // namespace gpuc::codegen::deferral
