// Chooses the accesses that the inspector notes, and emits what it needs to know of each.
#pragma once

#include "abi/kernel_abi.h"
#include "codegen/analysis/verdict.h"
#include "codegen/lowering/rows.h"

namespace gpuc::codegen {

struct Probe {
  Access access;
  /// This is the access's position in the footprint.
  std::uint32_t number = 0;
  AreaId area = 0;
  abi::Inspection::Deed deed = abi::Inspection::Read;
  /// This is the value of `Slot::Kind::Shadow` for the area, or 0 while the access goes to another.
  llvm::WeakTrackingVH shadow = nullptr;
};

/// What an instruction does to one area, noted while the analysis still holds.
struct AreaUse {
  AreaId area = 0;
  bool reads = false;
  bool writes = false;
};

struct Probes {
  /// These are the areas in doubt, of either kind.
  std::set<AreaId> areas;
  std::vector<Probe> list;
  /// No two accesses that lie apart share a granule of this size. It is 0 if no inspector is
  /// wanted.
  std::uint32_t granuleBytes = 0;
  llvm::MapVector<llvm::Instruction *, llvm::SmallVector<AreaUse, 1>> uses;
  /// These say why an area cannot be inspected.
  std::map<AreaId, std::string> obstacles;
};

Probes prepareProbes(const KernelIr &kernel, const PointsTo &pointsTo, Slots &slots, Rows &rows,
                     const Footprint &footprint, const Doubts &doubts);

} // namespace gpuc::codegen
