// The footprint: which bytes of which buffers each item accesses.
//
// It is taken from IR that has been cleaned up without `noalias`. With it, the optimiser deletes
// both accesses to `y` in `t = y[i]; x[i] = 0; y[i] = t`, which is wrong when `x` is `y`.
//
// An access belongs to a set of buffers, from the points-to analysis, which gives the directions.
// Where its address is affine, it may also show that a buffer is overwritten whole, and so need not
// go in, or that neighbouring items use neighbouring bytes, which one thread can move at once.
#pragma once

#include "codegen/affine.h"

namespace gpuc::codegen {

/// An access whose address is affine.
struct AffineAccess {
  Access access;
  AffineWalker::Address address;
};

/// Each item uses all `bytes` bytes at `start`, right after those of the item before it.
struct Stream {
  AffineWalker::Address start;
  std::int64_t bytes = 0;
  std::vector<AffineAccess> accesses;
  bool isRead = false;
  bool isWritten = false;
};

class Footprint {
public:
  /// The loads of `kernel` have been replaced, and nothing else has changed since `boundary`.
  Footprint(const KernelIr &analysed, const Slots &parameters, const Boundary &checked);

  [[nodiscard]] std::vector<Stream> findStreams() const;

  /// After `Slots::describe`. `streams` are those that the fast variant uses.
  [[nodiscard]] bundler::Footprint describe(llvm::ArrayRef<Stream> streams) const;

  [[nodiscard]] const std::vector<bundler::Term> &terms() const { return walker.terms; }

private:
  /// The spans, relative to the accesses' common form, that every item touches.
  [[nodiscard]] std::vector<Span> alwaysTouched(llvm::ArrayRef<AffineAccess> accesses,
                                                bool onlyWrites) const;

  const KernelIr &kernel;
  const Slots &slots;
  const Boundary &boundary;
  AffineWalker walker;
  /// Accesses to one buffer whose addresses differ only by constants.
  std::map<std::pair<std::uint32_t, bundler::Affine>, std::vector<AffineAccess>> families;
  std::vector<std::pair<AffineWalker::Address, std::int64_t>> covers;
};

} // namespace gpuc::codegen
