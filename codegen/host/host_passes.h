// Adds gpuc's passes over host code to Clang's pipeline.
#pragma once

#include "codegen/host/boundary/boundary.h"

#include <functional>

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen {

using HostPass = std::function<void(llvm::Module &)>;

/// These run a pass before the optimiser and after it, at every level.
void runFirst(llvm::PassBuilder &builder, HostPass pass);
void runLast(llvm::PassBuilder &builder, HostPass pass);

/// Adds the passes that decide where data stays: deferral if the file is optimised, and boundaries.
void registerMovement(llvm::PassBuilder &builder, boundary::Options options, bool isOptimised);

} // namespace gpuc::codegen
