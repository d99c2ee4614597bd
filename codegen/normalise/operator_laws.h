// Holds the operators of `reduce` and of the scans to their laws.
//
// Each use of one goes through `gpuc::detail::fold`. This pass writes a *tester* for it, which also
// computes op(b, a), and a, a, b and a, b, b in both bracketings, and fails if they disagree. The
// compiler runs the tester on samples. An operator that passes costs nothing. One that does not may
// still be right on the values that it gets, as `s + abs(v)` is on positive ones, so the kernel
// keeps the tester, and fails with the first real counter-example.
#pragma once

#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/optimiser.h"

namespace gpuc::codegen {

void testOperators(llvm::Module &module, const abi::Signatures &signatures, Optimiser &optimiser);

} // namespace gpuc::codegen
