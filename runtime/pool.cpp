#include "runtime/pool.h"

#include <gpuc/error.hpp>

#include <bit>

namespace gpuc::runtime {
namespace {

/// Sixteen sizes for each power of two, so that data which grows slowly finds its old block.
std::size_t sizeClass(std::size_t bytes) {
  const std::size_t step = std::max<std::size_t>(256, std::bit_floor(bytes) / 16);
  return (bytes + step - 1) / step * step;
}

} // namespace

void throwOutOfMemory(Device &device, std::size_t bytes, const std::string &what) {
  const GpuDriver::Memory memory = device.memory();
  throw error(device.name() + " is out of memory: " + what + " needs " + std::to_string(bytes) +
              " bytes, and " + std::to_string(memory.free) + " of " + std::to_string(memory.total) +
              " are free; keep less data resident, or launch over parts of it");
}

Pool::Block Pool::allocate(std::size_t bytes, const std::string &what) {
  std::size_t size = sizeClass(bytes);
  void *block = nullptr;
  if (std::vector<std::byte *> &blocks = spare[size]; !blocks.empty()) {
    block = blocks.back();
    blocks.pop_back();
    spareBytes -= size;
  } else {
    // Other libraries and processes use the device too.
    if (spareBytes != 0 && spareBytes > device.memory().total / 4)
      trim();
    block = device.allocate(size);
  }
  if (!block) {
    trim();
    size = bytes;
    block = device.allocate(size);
  }
  if (!block)
    throwOutOfMemory(device, bytes, what);
  device.recycle(block, size);
  return {static_cast<std::byte *>(block), Recycler{this, size}};
}

void Pool::recycle(std::byte *block, std::size_t bytes) {
  spare[bytes].push_back(block);
  spareBytes += bytes;
}

void Pool::trim() {
  device.synchronize();
  for (auto &[bytes, blocks] : spare) {
    while (!blocks.empty()) {
      std::byte *block = blocks.back();
      blocks.pop_back();
      spareBytes -= bytes;
      device.release(block);
    }
  }
}

} // namespace gpuc::runtime
