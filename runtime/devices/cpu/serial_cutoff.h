// Chooses who runs a launch on the CPU: all threads, or the caller alone, which can finish a small
// one before the others have heard of it. Only the clock tells which launches are small, since an
// item can take any time.
#pragma once

#include "runtime/support/thread_pool.h"

#include <array>

namespace gpuc::runtime {

/// What the launches of one kernel have shown. Any number of threads may use it.
class SerialCutoff {
public:
  using Work = std::function<void(std::int64_t begin, std::int64_t end)>;

  /// Covers the parts from 0 up to `parts` with calls of `work`. The launch has `items` items.
  void run(ThreadPool &pool, unsigned threads, std::int64_t items, std::int64_t parts,
           const Work &work);

private:
  /// By the number of bits in `items`: how many quick launches on all threads are still to come
  /// before one is tried alone, less one.
  std::array<std::atomic<std::int8_t>, 16> delays{};
};

} // namespace gpuc::runtime
