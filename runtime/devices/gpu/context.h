// What the siblings on one GPU share: its driver, and the right to give things back to it.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"

#include <atomic>
#include <mutex>

namespace gpuc::runtime {

/// Any thread may use it at any time.
class GpuCard : public std::enable_shared_from_this<GpuCard> {
public:
  using Release = void (GpuDriver::*)(void *);
  struct Releaser {
    std::shared_ptr<GpuCard> card;
    Release release;
    /// Does nothing in the child of a `fork` or once the driver may have shut down at exit, and
    /// keeps quiet about a failure: the next call that needs the card reports it.
    void operator()(void *handle) const noexcept;
  };
  /// Memory, a stream, an event or a module.
  using Handle = std::unique_ptr<void, Releaser>;

  explicit GpuCard(std::unique_ptr<GpuDriver> vendor) : driver(std::move(vendor)) {}

  /// Opens the card at the first call, and refuses the child of a `fork` after that.
  void enter();
  /// Whether the driver can still be called, for destructors.
  [[nodiscard]] bool isAlive() const;
  Handle own(void *handle, Release release) { return {handle, {shared_from_this(), release}}; }

  const std::unique_ptr<GpuDriver> driver;
  /// For opening the card, and for the driver's calls on modules and functions.
  std::mutex mutex;

private:
  std::atomic<bool> isOpen = false;
  unsigned forksAtOpening = 0;
};

/// Host memory that kernels can write.
struct MappedMemory {
  MappedMemory() = default;
  MappedMemory(GpuCard &card, std::size_t bytes);

  GpuCard::Handle host;
  void *device = nullptr;
};

} // namespace gpuc::runtime
