// Safety rule 1, and what a kernel does with each host object.
#pragma once

#include "codegen/analysis/points_to.h"
#include "codegen/ir/accesses.h"

namespace gpuc::codegen {

/// One access that may touch a host area.
struct Touch {
  Access access;
  /// Within an object; for a buffer, empty.
  Span span;
  /// Whether the access goes to this very place whenever it runs.
  bool isCertain = false;
};

struct Usage {
  std::vector<Touch> touches;
  /// Its address is compared with another area's, or becomes a number.
  bool isAddressObserved = false;
  /// The same, but a comparison with null counts too.
  bool isCompared = false;
  /// It is compared with another area's or another row's, or one is subtracted from the other.
  bool isRelated = false;
  /// The kernel looks at low bits of the address.
  bool areBitsUsed = false;
  /// The kernel looks at the address's remainder by this power of two.
  std::uint32_t testedAlignment = 1;
};

/// A load of a pointer from a table.
struct RowLoad {
  llvm::LoadInst *load = nullptr;
  AreaId table = 0;
  AreaId row = 0;
  /// The pointer lies here in its element. It may be the row's end.
  std::int64_t offset = 0;
  bool isEnd = false;
};

struct Boundary {
  /// By area.
  std::vector<Usage> usage;
  abi::UsedFields usedFields;
  std::vector<RowLoad> rowLoads;
  std::vector<const llvm::Instruction *> unknownAccesses;
  std::vector<const llvm::Instruction *> constantWrites;
};

/// Adds an error to `kernel` for each thing that cannot cross.
Boundary checkBoundary(KernelIr &kernel, PointsTo &pointsTo);

/// Adds a requirement that a pointer to an object is not null, before each access through it.
void requireObjects(const PointsTo &pointsTo, const Boundary &boundary);

/// Adds errors for the last two. Code that cannot run at all has such accesses too.
void refuseStrayAccesses(KernelIr &kernel, const Boundary &boundary);

} // namespace gpuc::codegen
