#include "runtime/devices/gpu/controls.h"

#include "abi/image_marks.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gpuc::runtime {
namespace {

/// A wait leaves the card idle for about as long as three launches take.
constexpr std::size_t ringBlocks = 1024;

GpuContext::Handle allocateOrThrow(Device &device, GpuContext &context, std::size_t bytes,
                                   const std::string &what) {
  void *block = device.allocate(bytes);
  if (!block)
    throwOutOfMemory(device, bytes, what);
  return context.own(block, &GpuDriver::release);
}

} // namespace

void *ControlBlock::prepare(const abi::Descriptor &descriptor, std::size_t blocks) {
  if (!block) {
    failure = MappedMemory(context, sizeof(abi::Failure));
    control.failure = static_cast<abi::Failure *>(failure.device);
    block = allocateOrThrow(device, context, sizeof control, "the control block");
  }
  if (descriptor.prints && !log) {
    log = allocateOrThrow(device, context, logBytes, "the output of printf");
    control.log = static_cast<abi::U64 *>(log.get());
    control.logWords = logBytes / sizeof(abi::U64);
    isStale = true;
  }
  const std::size_t stride = abi::valueStride(descriptor.valueBytes);
  if (stride > resultRoom) {
    const std::size_t room = std::max<std::size_t>(2 * stride, 4096);
    result = MappedMemory(context, room);
    resultRoom = room;
    control.result = result.device;
    isStale = true;
  }
  if (const std::size_t needed = blocks * abi::partialsPerBlock * stride; needed > partialsRoom) {
    const std::size_t room = std::max<std::size_t>(needed, 1 << 20);
    partials = allocateOrThrow(device, context, room, "the reduction");
    partialsRoom = room;
    control.partials = partials.get();
    isStale = true;
  }
  if (isStale) {
    // A launch that was given up half way may still write its failure.
    device.synchronize();
    device.upload(block.get(), &control, sizeof control);
  }
  // The kernel may change the block. Only `collect` can tell that it has not.
  isStale = true;
  std::memset(failure.host.get(), 0, sizeof(abi::Failure));
  if (std::uint32_t *flag = endFlag(descriptor))
    *flag = 0;
  return block.get();
}

bool ControlBlock::reserveValues(std::size_t bytes) {
  if (bytes <= valuesRoom)
    return true;
  const std::size_t room = std::bit_ceil(std::max<std::size_t>(bytes, 1 << 20));
  void *larger = device.allocate(room);
  if (!larger)
    return false;
  values = context.own(larger, &GpuDriver::release);
  valuesRoom = room;
  control.values = larger;
  isStale = true;
  return true;
}

std::uint32_t *ControlBlock::endFlag(const abi::Descriptor &descriptor) const {
  if (!abi::hasEndFlag(descriptor.valueBytes))
    return nullptr;
  return reinterpret_cast<std::uint32_t *>(static_cast<std::byte *>(result.host.get()) +
                                           abi::valueStride(descriptor.valueBytes));
}

Outcome ControlBlock::collect(const Launch &launch) {
  Outcome outcome;
  std::memcpy(&outcome.failure, failure.host.get(), sizeof outcome.failure);
  isStale = outcome.failure.site != 0 || launch.descriptor->prints;
  if (launch.result)
    std::memcpy(launch.result, result.host.get(), launch.descriptor->valueBytes);
  if (launch.descriptor->prints) {
    abi::Control after{};
    device.download(&after, block.get(), sizeof after);
    outcome.logOverflowed = after.logUsed > control.logWords;
    outcome.log.resize(std::min(after.logUsed, control.logWords));
    if (!outcome.log.empty())
      device.download(outcome.log.data(), control.log, outcome.log.size() * sizeof(abi::U64));
  }
  return outcome;
}

void ControlRing::reserve(std::size_t count) {
  if (tags.size() + count > ringBlocks)
    device.synchronize();
}

void *ControlRing::take(std::uintptr_t tag) {
  if (!blocks) {
    failures = MappedMemory(context, ringBlocks * sizeof(abi::Failure));
    blocks =
        allocateOrThrow(device, context, ringBlocks * sizeof(abi::Control), "the control blocks");
  }
  reserve(1);
  if (isStale) {
    std::vector<abi::Control> fresh(ringBlocks);
    for (std::size_t k = 0; k < ringBlocks; ++k)
      fresh[k].failure = static_cast<abi::Failure *>(failures.device) + k;
    device.upload(blocks.get(), fresh.data(), ringBlocks * sizeof(abi::Control));
    isStale = false;
  }
  tags.push_back(tag);
  return static_cast<abi::Control *>(blocks.get()) + (tags.size() - 1);
}

void ControlRing::collect() {
  auto *records = static_cast<abi::Failure *>(failures.host.get());
  for (std::size_t k = 0; k < tags.size(); ++k) {
    if (records[k].site == 0)
      continue;
    if (!firstFailure) {
      firstFailure.emplace().tag = tags[k];
      firstFailure->outcome.failure = records[k];
    }
    records[k] = {};
    isStale = true;
  }
  tags.clear();
}

} // namespace gpuc::runtime
