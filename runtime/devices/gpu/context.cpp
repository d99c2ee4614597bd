#include "runtime/devices/gpu/context.h"

#include "runtime/support/fork.h"

#include <cstring>

namespace gpuc::runtime {
namespace {

std::atomic<bool> isWatchingExit = false;
std::atomic<bool> isExiting = false;

} // namespace

void GpuContext::enter() {
  if (!isOpen.load(std::memory_order_acquire)) {
    const Lock lock(mutex);
    if (!isOpen) {
      driver->open();
      forksAtOpening = forkCount();
      // It runs before the handlers that the vendor's library has registered by now.
      if (!isWatchingExit.exchange(true))
        std::atexit([] { isExiting = true; });
      isOpen = true;
    }
  }
  if (forkCount() != forksAtOpening)
    throw error(driver->properties().name +
                " was in use before this process was made by fork, and a GPU does not survive "
                "that; fork before the first launch, or call exec");
  if (driver->wasReset())
    throw error("the program has reset " + driver->properties().name +
                ", which has ended gpuc's kernels and data there; call cudaDeviceReset only after "
                "the last use of them");
}

bool GpuContext::isAlive() const {
  return isOpen && !isExiting && forkCount() == forksAtOpening && !driver->wasReset();
}

void GpuContext::Releaser::operator()(void *handle) const noexcept {
  try {
    if (context->isAlive())
      (*context->driver.*release)(handle);
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): see the declaration.
  }
}

MappedMemory::MappedMemory(GpuContext &context, std::size_t bytes)
    : host(context.own(context.driver->allocateMapped(bytes), &GpuDriver::releasePinned)),
      device(context.driver->deviceAddress(host.get())) {
  std::memset(host.get(), 0, bytes);
}

} // namespace gpuc::runtime
