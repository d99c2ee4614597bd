#include "runtime/devices/gpu/staging.h"

#include "runtime/support/cores.h"
#include "runtime/support/fork.h"

#include <algorithm>
#include <cstring>

#include <emmintrin.h>

namespace gpuc::runtime {
namespace {

/// One thread is no faster than the driver.
constexpr std::size_t fewestLanes = 2;
constexpr std::size_t bytesThatPayForLane = std::size_t{32} << 20;

struct Slot {
  std::atomic<bool> isTaken = false;
  bool hasAsked = false;
  void *memory = nullptr;
};

PerProcess<Staging> staging;
PerProcess<std::array<Slot, PinnedSlot::count>> slots;

unsigned laneCount() { return std::min<unsigned>(Staging::mostLanes, cpuThreadCount()); }

} // namespace

Staging &Staging::get() { return staging.get(); }

Staging::Staging() : pool(laneCount()), limit(laneCount()) { lanes.reserve(limit); }

std::size_t Staging::provide(GpuDriver &driver, std::size_t wanted, std::size_t bytes) {
  bytesCopied += bytes;
  wanted = std::min(wanted, bytesCopied / bytesThatPayForLane);
  while (std::min(wanted, limit) >= fewestLanes && lanes.size() < std::min(wanted, limit)) {
    if (void *lane = driver.allocatePinned(2 * chunkBytes))
      lanes.push_back(static_cast<std::byte *>(lane));
    else
      limit = lanes.size();
  }
  return std::min(wanted, limit) >= fewestLanes ? std::min(wanted, limit) : 0;
}

PinnedSlot::PinnedSlot(GpuDriver &driver) {
  for (Slot &slot : slots.get()) {
    if (slot.isTaken.exchange(true, std::memory_order_acquire))
      continue;
    isTaken.reset(&slot.isTaken);
    if (!slot.hasAsked)
      slot.memory = driver.allocatePinned(bytes);
    slot.hasAsked = true;
    memory = static_cast<std::byte *>(slot.memory);
    return;
  }
}

void copyPastCaches(std::byte *to, const std::byte *from, std::size_t bytes) {
  constexpr std::size_t line = 64;
  std::size_t done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  // NOLINTBEGIN(portability-simd-intrinsics): the standard has no such store.
  for (; bytes - done >= line; done += line) {
    const auto *source = reinterpret_cast<const __m128i *>(from + done);
    auto *target = reinterpret_cast<__m128i *>(to + done);
    for (std::size_t k = 0; k < line / sizeof(__m128i); ++k)
      _mm_stream_si128(target + k, _mm_loadu_si128(source + k));
  }
  _mm_sfence();
  // NOLINTEND(portability-simd-intrinsics)
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace gpuc::runtime
