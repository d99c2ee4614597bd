// A kernel's parameters, and the descriptor's account of them.
//
// After lowering, a kernel's functions no longer take the closure, but an array of 8-byte *cells*,
// one for each parameter. The entry function fills it, and inlining dissolves it.
#pragma once

#include "codegen/analysis/placement.h"

namespace gpuc::codegen {

struct Cell {
  SlotKind kind = SlotKind::Int64;
  /// The slot's source is an area, and not one of the descriptor's objects.
  abi::Slot slot;
  /// For an address or a block, this is the area's placement.
  const Placement *placement = nullptr;
  /// Some function still loads the cell, which makes it a parameter.
  bool isUsed = false;
  /// Only fallback checks load the cell, so the fast variant does without it.
  bool isFallback = true;
};

class Slots {
public:
  enum class Need : std::uint8_t { Always, Fallback };

  Slots(KernelIr &lowered, PointsTo &analysis, const Boundary &boundary)
      : placements(placeObjects(lowered, analysis, boundary)), kernel(lowered), pointsTo(analysis) {
  }

  /// Notes that no read of a written buffer gets what it held before the launch.
  void dropInput(AreaId buffer) {
    placements[buffer].pieces.front().direction = abi::Direction::Out;
  }

  /// Replaces the loads that the placement has made parameters.
  void replaceLoads();

  /// Loads a cell's value, at the top of one of the kernel's roots.
  llvm::Value *load(llvm::Function &root, SlotKind kind, abi::Slot slot, Need need = Need::Always);
  /// Returns the size in bytes of the scratch with this number, which the launch decides.
  llvm::Value *loadScratchBytes(llvm::Function &root, std::uint32_t number);
  /// Returns the cell that `value` is a load of, if any.
  [[nodiscard]] std::optional<std::uint32_t> cellOf(const llvm::Value *value) const;
  /// Makes a cell a parameter, because the entry function or the footprint needs it.
  std::uint32_t require(SlotKind kind, abi::Slot slot);

  /// Makes it one of the general variant's at least, because the inspector needs it.
  void keep(std::uint32_t cell);

  /// Lays out the parameters that are still in use. From here on, `cells` does not change.
  void describe(abi::Descriptor &descriptor);
  /// Returns the descriptor's number for an area.
  [[nodiscard]] std::uint32_t objectOf(AreaId area) const { return objects.at(area); }

  /// There is one for each area.
  std::vector<Placement> placements;
  std::vector<Cell> cells;
  /// These cells are the parameters, in their order.
  std::vector<std::uint32_t> parameters;

private:
  std::uint32_t findOrAdd(SlotKind kind, abi::Slot slot);
  llvm::Value *loadPointer(llvm::Function &root, const Placement::Pointer &pointer);
  std::uint32_t addObject(abi::Descriptor &descriptor, AreaId area);
  void addPatches(abi::Descriptor &descriptor, const Placement &placement,
                  std::uint32_t destination, std::int64_t shift);

  KernelIr &kernel;
  const PointsTo &pointsTo;
  std::map<std::tuple<SlotKind, abi::Slot::Kind, std::uint32_t, std::uint64_t>, std::uint32_t>
      numbers;
  std::map<AreaId, std::uint32_t> objects;
};

} // namespace gpuc::codegen
