// The compiler's half of -fgpuc-check for the host: reports each use of memory to
// runtime/memory/watch.h.
#pragma once

#include "codegen/host/source_lines.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace gpuc::codegen {

/// Instruments the host's module before it is optimised, so that the same accesses are seen at
/// every `-O`, and before the CPU's kernels join it. The module needs line numbers. Code from
/// system headers is blamed on the line that has called it.
void watchHost(llvm::PassBuilder &builder, const SourceLines &lines);

} // namespace gpuc::codegen
