// Moving one vector to a device and back, as each contender does it.
#pragma once

#include <memory>
#include <vector>

namespace perf {

using Bytes = std::vector<unsigned char>;

/// Holds a device's copy of a vector. Both calls return when all the bytes have arrived.
class Mover {
public:
  /// Ending a residency copies data, which can fail.
  virtual ~Mover() noexcept(false) = default;

  virtual void upload() = 0;
  virtual void download() = 0;
};

std::unique_ptr<Mover> makeCudaMover(Bytes &data, int device);

} // namespace perf
