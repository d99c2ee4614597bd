// Bytes that every item touches, whatever the data. They show that a buffer is overwritten whole,
// and so need not go in, or that neighbouring items use neighbouring bytes, which one thread can
// move at once. Both hold only if no index wraps, which the launch checks.
#pragma once

#include "codegen/analysis/footprint.h"

namespace gpuc::codegen {

/// Each item uses all `run.bytes` bytes at its start, right after those of the item before it.
struct DenseRun {
  struct Member {
    Access access;
    /// This counts from the start of the run.
    std::int64_t offset = 0;
  };
  abi::Run run;
  std::vector<Member> members;
  bool isRead = false;
  bool isWritten = false;
};

struct Runs {
  std::vector<abi::Run> covers;
  std::vector<DenseRun> denseRuns;
};

/// Finds the buffers of which an item reads only what it has just written, as in a store that a
/// clamp follows. Their old contents are no input.
void findOwnReads(const KernelIr &kernel, const PointsTo &pointsTo, Slots &slots,
                  const Footprint &footprint);

Runs findRuns(const KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
              Footprint &footprint);

} // namespace gpuc::codegen
