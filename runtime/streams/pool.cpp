#include "runtime/streams/pool.h"

#include <bit>

namespace gpuc::runtime {
namespace {

/// Each power of two has sixteen sizes, so that data which grows slowly finds its old block.
std::size_t sizeClass(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 16);
  return (bytes + step - 1) / step * step;
}

} // namespace

Pool::Block Pool::allocate(Stream &stream, std::size_t bytes) {
  const auto fresh = [&](std::size_t size) {
    void *block = stream.use([&](Device &device) { return device.allocate(size); });
    if (block) {
      const Lock lock(mutex);
      heldBytes += size;
    }
    return Block(static_cast<std::byte *>(block), Recycler{this, size});
  };
  const std::size_t size = sizeClass(bytes);
  Block block = takeSpare(bytes, size);
  if (!block) {
    if (hasTooManySpare(stream, size))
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
  const Lock lock(mutex);
  collectIdle();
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
bool Pool::hasTooManySpare(Stream &stream, std::size_t bytes) {
  constexpr std::size_t harmlessBytes = std::size_t{32} << 20;
  std::size_t idle = 0;
  {
    const Lock lock(mutex);
    idle = spareBytes;
    mostBytesInUse = std::max(mostBytesInUse, heldBytes - idle + bytes);
    if (idle > std::max(harmlessBytes, 3 * mostBytesInUse))
      return true;
  }
  return idle != 0 && idle > stream.use([](Device &device) { return device.memory(); }).total / 4;
}

void Pool::recycle(std::byte *block, std::size_t bytes) {
  const Lock lock(mutex);
  spare[bytes].push_back(block);
  spareBytes += bytes;
}

bool Pool::trim(Stream &stream) {
  bool hasFreed = false;
  while (Block block = takeSpare(0, SIZE_MAX)) {
    stream.use([&](Device &device) { device.release(block.get()); });
    const Lock lock(mutex);
    heldBytes -= sizeOf(block);
    hasFreed = block.release() != nullptr;
  }
  const Lock lock(mutex);
  std::erase_if(spare, [](const auto &each) { return each.second.empty(); });
  return hasFreed;
}

void Pool::collectIdle() {
  std::erase_if(busy, [&](const Busy &each) GPUC_UNCHECKED_LOCKS {
    if (!each.stream->isIdle())
      return false;
    spare[each.bytes].push_back(each.block);
    spareBytes += each.bytes;
    return true;
  });
}

void Pool::recycleBusy(Block &block, Stream &stream) {
  constexpr std::size_t mostBusyBlocks = 16;
  const Lock lock(mutex);
  collectIdle();
  if (busy.size() < mostBusyBlocks)
    busy.push_back({block.release(), sizeOf(block), &stream});
}

Pool::Block Pool::takeBusy(const Stream &stream, std::size_t bytes) {
  const Lock lock(mutex);
  const auto found = std::ranges::find_if(busy, [&](const Busy &each) {
    return each.stream == &stream && each.bytes >= bytes && each.bytes <= sizeClass(bytes);
  });
  if (found == busy.end())
    return {};
  Block block(found->block, Recycler{this, found->bytes});
  busy.erase(found);
  return block;
}

bool Pool::waitForBusy() {
  Busy first{};
  {
    const Lock lock(mutex);
    if (busy.empty())
      return false;
    first = busy.front();
    busy.erase(busy.begin());
  }
  first.stream->waitQuietly();
  recycle(first.block, first.bytes);
  return true;
}

} // namespace gpuc::runtime
