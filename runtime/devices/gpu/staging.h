// The process's pinned memory, which all cards and streams share. It is pinned as it is needed, and
// kept until the process ends.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"
#include "runtime/support/mutex.h"
#include "runtime/support/thread_pool.h"

namespace gpuc::runtime {

/// Serves large copies, one at a time. A lane is one thread's two chunks: the copy engine works on
/// one while the thread works on the other.
class Staging {
public:
  static constexpr std::size_t chunkBytes = std::size_t{2} << 20;
  static constexpr std::size_t mostLanes = 12;

  static Staging &get();
  Staging();

  /// Returns how many of the `wanted` lanes a copy of `bytes` gets. Pinning is slow, so lanes are
  /// added only as the bytes copied so far pay for them.
  std::size_t provide(GpuDriver &driver, std::size_t wanted, std::size_t bytes)
      GPUC_REQUIRES(mutex);
  [[nodiscard]] std::byte *chunk(std::size_t lane, std::size_t half) const {
    return lanes[lane] + half * chunkBytes;
  }

  /// A copy holds this for all its threads, until the copy engine is done with the chunks.
  Mutex mutex;
  ThreadPool pool;

private:
  std::vector<std::byte *> lanes;
  /// The limit falls to what there is once the system refuses to pin more.
  std::size_t limit GPUC_GUARDED_BY(mutex);
  std::size_t bytesCopied GPUC_GUARDED_BY(mutex) = 0;
};

/// Holds one of a few blocks for small copies, for as long as this object lives.
class PinnedSlot {
public:
  static constexpr std::size_t bytes = std::size_t{1} << 20;
  static constexpr std::size_t count = 8;

  explicit PinnedSlot(GpuDriver &driver);

  /// This is null if all blocks are taken, or if nothing can be pinned.
  std::byte *memory = nullptr;

private:
  /// A mutex would not do, since another thread may be the one to give the block back.
  struct GiveBack {
    void operator()(std::atomic<bool> *flag) const {
      flag->store(false, std::memory_order_release);
    }
  };
  std::unique_ptr<std::atomic<bool>, GiveBack> isTaken;
};

/// As `memcpy`, but past the caches, which saves reading the destination first.
void copyPastCaches(std::byte *to, const std::byte *from, std::size_t bytes);

} // namespace gpuc::runtime
