// Builds the inspector, which verifies before a launch what the solver cannot prove.
//
// It is a copy of the item in which a *probe* stands before each doubtful access, and of which only
// the probes' slice is kept. It writes nothing of the program's. That is exact as long as the slice
// reads nothing that the same item may have written: unless items race, each then reads what it
// would in the kernel, and if they do race, the probes or the solver see it.
//
// An item that the kernel would end with a failure just returns, and the kernel reports that
// itself. So a bounds check that needs no further data is made here too, and becomes a
// fallback in the kernel.
#pragma once

#include "codegen/lowering/guards.h"
#include "codegen/lowering/probes.h"

namespace gpuc::codegen {

struct Inspector {
  /// This is null if the kernel has none.
  llvm::Function *item = nullptr;
  std::map<AreaId, abi::Inspected> inspected;
  /// The verdict depends on these areas, and on the values in these cells.
  std::map<AreaId, abi::Inspected> indexData;
  std::set<std::uint32_t> values;
  std::uint32_t granuleBytes = 0;
};

/// It comes after the loads are replaced, and before the checks have their branches. Without an
/// inspector, the doubts' errors become the kernel's.
Inspector buildInspector(KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                         Footprint &footprint, const Doubts &doubts, const Probes &probes,
                         std::vector<Check> &checks);

/// Generates its entry function, and tells the descriptor of it.
void enterInspector(const KernelIr &kernel, const Slots &slots, const Inspector &inspector,
                    abi::Descriptor &descriptor);

} // namespace gpuc::codegen
