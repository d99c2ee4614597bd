#include "runtime/streams/pool.h"

#include "runtime/streams/stream.h"

#include <bit>

namespace gpuc::runtime {

/// Sixteen sizes for each power of two, so that data which grows slowly finds its old block.
std::size_t Pool::sizeClass(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 16);
  return (bytes + step - 1) / step * step;
}

Pool::Block Pool::allocate(Stream &stream, std::size_t bytes) {
  const auto fresh = [&](std::size_t size) {
    void *block = stream.use([&](Device &device) { return device.allocate(size); });
    if (block) {
      const std::lock_guard lock(mutex);
      heldBytes += size;
    }
    return Block(static_cast<std::byte *>(block), Recycler{this, size});
  };
  const std::size_t size = sizeClass(bytes);
  Block block = takeSpare(bytes, size);
  if (!block) {
    if (hoards(stream, size))
      trim(stream);
    block = fresh(size);
  }
  if (!block) {
    trim(stream);
    block = fresh(bytes);
  }
  if (block)
    stream.use([&](Device &device) { device.recycle(block.get(), block.get_deleter().bytes); });
  return block;
}

Pool::Block Pool::takeSpare(std::size_t least, std::size_t most) {
  const std::lock_guard lock(mutex);
  for (auto each = spare.lower_bound(least); each != spare.end() && each->first <= most; ++each) {
    auto &[bytes, blocks] = *each;
    if (blocks.empty())
      continue;
    Block block(blocks.back(), Recycler{this, bytes});
    blocks.pop_back();
    spareBytes -= bytes;
    return block;
  }
  return {nullptr, Recycler{this, 0}};
}

/// Data that grows leaves a block of every size behind, and others use the device too.
bool Pool::hoards(Stream &stream, std::size_t bytes) {
  constexpr std::size_t harmlessBytes = std::size_t{32} << 20;
  std::unique_lock lock(mutex);
  const std::size_t idle = spareBytes;
  mostBytesInUse = std::max(mostBytesInUse, heldBytes - idle + bytes);
  if (idle > std::max(harmlessBytes, 3 * mostBytesInUse))
    return true;
  lock.unlock();
  return idle != 0 && idle > stream.use([](Device &device) { return device.memory(); }).total / 4;
}

void Pool::recycle(std::byte *block, std::size_t bytes) {
  const std::lock_guard lock(mutex);
  spare[bytes].push_back(block);
  spareBytes += bytes;
}

bool Pool::trim(Stream &stream) {
  bool hasFreed = false;
  while (Block block = takeSpare(0, SIZE_MAX)) {
    stream.use([&](Device &device) { device.release(block.get()); });
    const std::lock_guard lock(mutex);
    heldBytes -= sizeOf(block);
    hasFreed = block.release() != nullptr;
  }
  const std::lock_guard lock(mutex);
  std::erase_if(spare, [](const auto &each) { return each.second.empty(); });
  return hasFreed;
}

} // namespace gpuc::runtime
