// What -Rgpuc says of a loop of launches.
#pragma once

#include "codegen/deferral/loop_reports.h"

namespace gpuc::driver {

/// One for each loop, followed by one for each line that brings its data back.
std::vector<abi::Diagnostic> makeLoopRemarks(llvm::ArrayRef<codegen::deferral::LoopReport> loops);

} // namespace gpuc::driver
