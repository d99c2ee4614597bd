// What the siblings on one GPU share: its driver, and the right to give things back to it.
#pragma once

#include "runtime/devices/gpu/gpu_driver.h"
#include "runtime/support/mutex.h"

#include <atomic>

namespace gpuc::runtime {

/// Any thread may use a context at any time.
class GpuContext : public std::enable_shared_from_this<GpuContext> {
public:
  using Release = void (GpuDriver::*)(void *);
  struct Releaser {
    std::shared_ptr<GpuContext> context;
    Release release;
    /// Does nothing in the child of a `fork` or once the driver may have shut down at exit, and
    /// keeps quiet about a failure: the next call that needs the card reports it.
    void operator()(void *handle) const noexcept;
  };
  /// A handle owns memory, a stream, an event or a module.
  using Handle = std::unique_ptr<void, Releaser>;

  explicit GpuContext(std::unique_ptr<GpuDriver> vendor) : driver(std::move(vendor)) {}

  /// Opens the card at the first call, and after that refuses the child of a `fork` and a card that
  /// was reset.
  void enter();
  /// True if a destructor can still call the driver.
  [[nodiscard]] bool isAlive() const;
  Handle own(void *handle, Release release) { return {handle, {shared_from_this(), release}}; }

  const std::unique_ptr<GpuDriver> driver;
  /// Serialises the opening of the card, and the driver's calls on modules and functions.
  Mutex mutex;

private:
  std::atomic<bool> isOpen = false;
  unsigned forksAtOpening = 0;
};

/// Host memory that kernels can write.
struct MappedMemory {
  MappedMemory() = default;
  MappedMemory(GpuContext &context, std::size_t bytes);

  GpuContext::Handle host;
  void *device = nullptr;
};

} // namespace gpuc::runtime
