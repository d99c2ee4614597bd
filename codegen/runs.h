// Bytes that every item touches, whatever the data. They show that a buffer is overwritten whole,
// and so need not go in, or that neighbouring items use neighbouring bytes, which one thread can
// move at once. Both hold only if no index wraps, which the launch checks.
#pragma once

#include "codegen/footprint.h"

namespace gpuc::codegen {

/// Each item uses all `run.bytes` bytes at its start, right after those of the item before it.
struct Stream {
  struct Member {
    Access access;
    /// From the start.
    std::int64_t offset = 0;
  };
  abi::Run run;
  std::vector<Member> members;
  bool isRead = false;
  bool isWritten = false;
};

struct Runs {
  std::vector<abi::Run> covers;
  std::vector<Stream> streams;
};

Runs findRuns(const KernelIr &kernel, const PointsTo &pointsTo, const Slots &slots,
              Footprint &footprint);

} // namespace gpuc::codegen
