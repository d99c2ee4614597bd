#pragma once

#include "runtime/devices/device.h"

#include <gpuc/error.hpp>

#include <map>
#include <mutex>

namespace gpuc::runtime {

class Stream;

/// One card's memory that is kept for reuse, since a vendor's allocator takes far longer than a
/// launch. Any stream may get a block next, so none may have work on a block that comes back.
class Pool {
  struct Recycler {
    Pool *pool;
    std::size_t bytes;
    void operator()(std::byte *block) const { pool->recycle(block, bytes); }
  };

public:
  using Block = std::unique_ptr<std::byte, Recycler>;

  static std::size_t sizeOf(const Block &block) { return block.get_deleter().bytes; }
  /// The size of the block that a request gets, unless the card is nearly full.
  static std::size_t sizeClass(std::size_t bytes);

  /// Null if the card is full, even without the spare blocks.
  Block allocate(Stream &stream, std::size_t bytes);
  /// Gives the spare blocks back to the card. Returns whether there were any.
  bool trim(Stream &stream);

private:
  void recycle(std::byte *block, std::size_t bytes);
  /// Null if there is none.
  Block takeSpare(std::size_t least, std::size_t most);
  /// Whether the spare blocks should go before a new one of `bytes` is made.
  bool hoards(Stream &stream, std::size_t bytes);

  /// Never held during a call of the device.
  std::mutex mutex;
  std::map<std::size_t, std::vector<std::byte *>> spare;
  std::size_t spareBytes = 0;
  /// Of all blocks, spare or not.
  std::size_t heldBytes = 0;
  std::size_t mostBytesInUse = 0;
};

} // namespace gpuc::runtime
