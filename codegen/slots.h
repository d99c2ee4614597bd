// A kernel's parameters, and the descriptor's account of them.
//
// After lowering, a kernel's functions no longer take the closure, but an array of 8-byte *cells*,
// one for each parameter. The entry function fills it, and inlining dissolves it.
#pragma once

#include "codegen/placement.h"

namespace gpuc::codegen {

struct Cell {
  SlotKind kind = SlotKind::Int64;
  /// Its source is a region, and not one of the descriptor's objects.
  abi::Slot slot;
  /// For an address or a block, the region's placement.
  const Placement *placement = nullptr;
  /// Whether some function still loads it, which makes it a parameter.
  bool isUsed = false;
  /// Whether only deferred checks load it, so that the fast variant does without.
  bool isDeferred = true;
};

class Slots {
public:
  enum class Need : std::uint8_t { Always, Deferred };

  Slots(KernelIr &lowered, const PointsTo &analysis, const std::vector<Placement> &placed)
      : placements(placed), kernel(lowered), pointsTo(analysis) {}

  /// Replaces the loads that the placement has made parameters.
  void replaceLoads();

  /// A cell's value, at the top of one of the kernel's roots.
  llvm::Value *load(llvm::Function &root, SlotKind kind, abi::Slot slot, Need need = Need::Always);
  /// The cell that `value` is a load of, if any.
  [[nodiscard]] std::optional<std::uint32_t> cellOf(const llvm::Value *value) const;
  /// A cell that the entry function or the footprint needs.
  std::uint32_t require(SlotKind kind, abi::Slot slot);

  /// Lays out the parameters that are still in use. From here on, `cells` does not change.
  void describe(abi::Descriptor &descriptor);
  /// The descriptor's number for a region.
  [[nodiscard]] std::uint32_t objectOf(RegionId region) const { return objects.at(region); }

  const std::vector<Placement> &placements;
  std::vector<Cell> cells;
  /// The cells that are parameters, in order.
  std::vector<std::uint32_t> parameters;

private:
  std::uint32_t findOrAdd(SlotKind kind, abi::Slot slot);
  llvm::Value *loadPointer(llvm::Function &root, const Placement::Pointer &pointer);
  std::uint32_t addObject(abi::Descriptor &descriptor, RegionId region);
  void addPatches(abi::Descriptor &descriptor, const Placement &placement,
                  std::uint32_t destination, std::int64_t shift);

  KernelIr &kernel;
  const PointsTo &pointsTo;
  std::map<std::tuple<SlotKind, abi::Slot::Kind, std::uint32_t, std::uint64_t>, std::uint32_t>
      numbers;
  std::map<RegionId, std::uint32_t> objects;
};

} // namespace gpuc::codegen
