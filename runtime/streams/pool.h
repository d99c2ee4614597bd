// One card's memory, which is kept for reuse because a vendor's allocator takes far longer than a
// launch. Any stream may get a block next, so no stream may have work on a block that comes back.
#pragma once

#include "runtime/streams/stream.h"

namespace gpuc::runtime {

class Pool {
  struct Recycler {
    Pool *pool;
    std::size_t bytes;
    void operator()(std::byte *block) const { pool->recycle(block, bytes); }
  };

public:
  using Block = std::unique_ptr<std::byte, Recycler>;

  static std::size_t sizeOf(const Block &block) { return block.get_deleter().bytes; }

  /// Returns null if the card is full, even without the spare blocks.
  Block allocate(Stream &stream, std::size_t bytes);
  /// Gives the spare blocks back to the card, and returns whether there were any.
  bool trim(Stream &stream);

  /// Takes a block that only `stream` still has work on, unless there are too many such already.
  /// Until that stream is idle, only `takeBusy` gives it out.
  void recycleBusy(Block &block, Stream &stream);
  /// Returns null if the stream has left no busy block of about that size.
  Block takeBusy(const Stream &stream, std::size_t bytes);
  /// Waits until one busy block is spare, and returns false if there is none.
  bool waitForBusy();

private:
  struct Busy {
    std::byte *block;
    std::size_t bytes;
    Stream *stream;
  };

  void recycle(std::byte *block, std::size_t bytes);
  void collectIdle() GPUC_REQUIRES(mutex);
  Block takeSpare(std::size_t least, std::size_t most);
  bool hasTooManySpare(Stream &stream, std::size_t bytes);

  Mutex mutex;
  std::map<std::size_t, std::vector<std::byte *>> spare GPUC_GUARDED_BY(mutex);
  std::vector<Busy> busy GPUC_GUARDED_BY(mutex);
  std::size_t spareBytes GPUC_GUARDED_BY(mutex) = 0;
  /// This counts all blocks, spare or not.
  std::size_t heldBytes GPUC_GUARDED_BY(mutex) = 0;
  std::size_t mostBytesInUse GPUC_GUARDED_BY(mutex) = 0;
};

} // namespace gpuc::runtime
