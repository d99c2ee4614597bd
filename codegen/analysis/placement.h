// Decides how each host object reaches the kernel, and gives buffers their directions.
//
// A load from a known place that the kernel does not write becomes a parameter of its own. If that
// serves all of an object's uses, the object does not cross at all. Otherwise the bytes that the
// other uses need cross as a block among the parameters or, if they are written or too many, as a
// buffer. The runtime replaces the pointers among those bytes.
#pragma once

#include "codegen/analysis/boundary.h"

namespace gpuc::codegen {

struct Placement {
  enum class Kind : std::uint8_t { Nowhere, Block, Buffer };

  struct Pointer {
    Leaf leaf;
    AreaId area = 0;
  };
  /// A load that becomes a parameter.
  struct Scalar {
    llvm::LoadInst *load = nullptr;
    std::int64_t offset = 0;
    std::optional<Pointer> pointer;
  };

  Kind kind = Kind::Nowhere;
  std::vector<Scalar> scalars;
  /// The bytes of a block or a buffer.
  std::vector<abi::Piece> pieces;
  /// The pointers among them.
  std::vector<Pointer> patches;
  /// Whether its own address is among some object's patches.
  bool isPatchedIn = false;
  /// These three are as in `Usage`.
  bool isCompared = false;
  bool isRelated = false;
  std::uint32_t testedAlignment = 1;
  /// True for a row of which the kernel uses only the element that its pointer leads to, if that
  /// holds pointers. The rest of the allocation may be anything.
  bool isSingle = false;

  /// A block's bytes, from a well-aligned start.
  [[nodiscard]] Span window() const;
  [[nodiscard]] bool isWritten() const;
};

/// By area.
std::vector<Placement> placeObjects(const KernelIr &kernel, PointsTo &pointsTo,
                                    const Boundary &boundary);

} // namespace gpuc::codegen
