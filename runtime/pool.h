#pragma once

#include "runtime/device.h"

#include <map>

namespace gpuc::runtime {

/// Device memory that is kept for reuse, since a vendor's allocator takes far longer than a launch.
/// A block may be reused while a kernel still runs on it: the device does its work in order.
class Pool {
  struct Recycler {
    Pool *pool;
    std::size_t bytes;
    void operator()(std::byte *block) const { pool->recycle(block, bytes); }
  };

public:
  using Block = std::unique_ptr<std::byte, Recycler>;

  explicit Pool(Device &owner) : device(owner) {}

  /// Throws if the device is full. The message calls the block `what`.
  Block allocate(std::size_t bytes, const std::string &what);

private:
  void recycle(std::byte *block, std::size_t bytes);
  void trim();

  Device &device;
  std::map<std::size_t, std::vector<std::byte *>> spare;
  std::size_t spareBytes = 0;
};

/// Throws the error for a device that has no room for `bytes` more.
[[noreturn]] void throwOutOfMemory(Device &device, std::size_t bytes, const std::string &what);

} // namespace gpuc::runtime
