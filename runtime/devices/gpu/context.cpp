#include "runtime/devices/gpu/context.h"

#include "runtime/support/fork.h"

#include <gpuc/error.hpp>

#include <cstring>

namespace gpuc::runtime {
namespace {

std::atomic<bool> isWatchingExit = false;
std::atomic<bool> isExiting = false;

} // namespace

void GpuCard::enter() {
  if (!isOpen.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex);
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
}

bool GpuCard::isAlive() const { return isOpen && !isExiting && forkCount() == forksAtOpening; }

void GpuCard::Releaser::operator()(void *handle) const noexcept {
  try {
    if (card->isAlive())
      (*card->driver.*release)(handle);
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): see the declaration.
  }
}

MappedMemory::MappedMemory(GpuCard &card, std::size_t bytes)
    : host(card.own(card.driver->allocateMapped(bytes), &GpuDriver::releasePinned)),
      device(card.driver->deviceAddress(host.get())) {
  std::memset(host.get(), 0, bytes);
}

} // namespace gpuc::runtime
