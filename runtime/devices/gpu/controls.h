// The control blocks of one stream, through which kernels answer the host.
#pragma once

#include "runtime/devices/device.h"
#include "runtime/devices/gpu/context.h"

namespace gpuc::runtime {

/// For the launch that the host waits for: its failure, its value and its output.
class ControlBlock {
public:
  ControlBlock(Device &owner, GpuCard &ownersCard) : device(owner), card(ownersCard) {}

  /// Makes it ready for a kernel, which is a reduction in `blocks` blocks or has no value, and
  /// returns its address on the device.
  void *prepare(const abi::Descriptor &descriptor, std::size_t blocks);
  /// Null for a kernel that has none; see `abi::endFlagMark`.
  [[nodiscard]] std::uint32_t *endFlag(const abi::Descriptor &descriptor) const;
  /// The kernel must have been waited for.
  Outcome collect(const Launch &launch);

private:
  Device &device;
  GpuCard &card;
  /// The block as every launch finds it, and whether the device's copy may differ from that.
  abi::Control control{};
  bool isStale = true;
  GpuCard::Handle block;
  GpuCard::Handle log;
  GpuCard::Handle partials;
  MappedMemory failure;
  MappedMemory result;
  std::size_t resultRoom = 0;
  std::size_t partialsRoom = 0;
};

/// For launches that can fail and that nobody waits for. A block records one failure and does not
/// say whose, so each launch since the last wait has one to itself. A kernel that succeeds leaves
/// its block as it was, and so these launches cost no copy.
class ControlRing {
public:
  ControlRing(Device &owner, GpuCard &ownersCard) : device(owner), card(ownersCard) {}

  /// The address on the device of a block for one launch. Waits if all are taken.
  void *take(std::uintptr_t tag);
  [[nodiscard]] bool isIdle() const { return tags.empty(); }
  /// To be called whenever the stream has been waited for.
  void harvest();

  std::optional<LateFailure> firstFailure;

private:
  Device &device;
  GpuCard &card;
  GpuCard::Handle blocks;
  MappedMemory failures;
  bool isStale = true;
  /// One for each block that is taken.
  std::vector<std::uintptr_t> tags;
};

} // namespace gpuc::runtime
