// Copies between ordinary host memory and a GPU.
//
// The copy engine reaches only pinned memory. Given any other, a driver copies it through a pinned
// buffer on the calling thread, and one core is several times slower than the link. So a large
// copy is cut into pieces, which several threads move through pinned chunks while the engine works
// on the pieces before. Pinning the program's memory in place costs more than copying it.
#pragma once

#include "runtime/devices/gpu/staging.h"
#include "runtime/devices/gpu/waits.h"

namespace gpuc::runtime {

/// Makes the copies of one stream, with the promises of `Device::upload` and `Device::download`.
class Transfers {
public:
  Transfers(Device &owner, GpuContext &shared, Waits &ownersWaits)
      : stream(owner), context(shared), waits(ownersWaits) {}

  void upload(void *device, const void *host, std::size_t bytes);
  void download(void *host, const void *device, std::size_t bytes);
  /// The device calls this whenever it has waited for the stream.
  void noteIdle() {
    slot.reset();
    slotUsed = 0;
  }

private:
  class Job;
  using Lane = void (Job::*)(std::size_t lane);

  /// Returns null if no slot is to be had.
  std::byte *takeSlot();
  void uploadThrough(std::byte *pinned, std::byte *to, const std::byte *from, std::size_t bytes);
  void downloadThrough(std::byte *pinned, std::byte *to, const std::byte *from, std::size_t bytes);
  /// Returns false if the copy is better left to the driver.
  bool stage(Lane lane, void *to, const void *from, const void *host, std::size_t bytes);

  Device &stream;
  GpuContext &context;
  Waits &waits;
  /// Holds small uploads until the next wait, so that they need none of their own.
  std::optional<PinnedSlot> slot;
  std::size_t slotUsed = 0;
  /// For each chunk, the end of the last copy to or from it.
  std::vector<GpuContext::Handle> events;
};

} // namespace gpuc::runtime
