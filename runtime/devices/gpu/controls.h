// The control blocks of one stream, through which kernels answer the host.
#pragma once

#include "runtime/devices/gpu/context.h"

namespace gpuc::runtime {

/// Carries the failure, the value and the output of the launch that the host waits for.
class ControlBlock {
public:
  ControlBlock(Device &owner, GpuContext &shared) : device(owner), context(shared) {}

  /// Makes the block ready for a kernel, which is a reduction in `blocks` blocks or has no value,
  /// and returns its address on the device.
  void *prepare(const abi::Descriptor &descriptor, std::size_t blocks);
  /// Makes room in `Control::values`, before `prepare`. Returns false if the card has none to
  /// spare.
  bool reserveValues(std::size_t bytes);
  /// Returns null for a kernel that has no flag; see `abi::endFlagMark`.
  [[nodiscard]] std::uint32_t *endFlag(const abi::Descriptor &descriptor) const;
  /// The kernel must have been waited for.
  Outcome collect(const Launch &launch);

private:
  Device &device;
  GpuContext &context;
  /// The block as every launch finds it, and whether the device's copy may differ from that.
  abi::Control control{};
  bool isStale = true;
  GpuContext::Handle block;
  GpuContext::Handle log;
  GpuContext::Handle partials;
  GpuContext::Handle values;
  MappedMemory failure;
  MappedMemory result;
  std::size_t resultRoom = 0;
  std::size_t partialsRoom = 0;
  std::size_t valuesRoom = 0;
};

/// Serves launches that can fail and that nobody waits for. A block records one failure and does
/// not say whose, so each launch since the last wait has one to itself. A kernel that succeeds
/// leaves its block as it was, and so these launches cost no copy.
class ControlRing {
public:
  ControlRing(Device &owner, GpuContext &shared) : device(owner), context(shared) {}

  /// Waits unless so many blocks are free.
  void reserve(std::size_t count);
  /// Returns the device address of a block for one launch. Waits if all are taken.
  void *take(std::uintptr_t tag);
  [[nodiscard]] bool isIdle() const { return tags.empty(); }
  /// The device calls this whenever it has waited for the stream.
  void collect();

  std::optional<LateFailure> firstFailure;

private:
  Device &device;
  GpuContext &context;
  GpuContext::Handle blocks;
  MappedMemory failures;
  bool isStale = true;
  /// Each block that is taken has a tag.
  std::vector<std::uintptr_t> tags;
};

} // namespace gpuc::runtime
