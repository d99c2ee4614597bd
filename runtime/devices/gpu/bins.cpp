#include "runtime/devices/gpu/bins.h"

#include <algorithm>
#include <cstring>

namespace gpuc::runtime {
namespace {

/// Every card gives a block this much without being asked.
constexpr std::int64_t mostBinBytes = 48 << 10;
/// The kernel makes no more copies than this, and pads each by no more than a word.
constexpr std::int64_t mostCopies = 32, padding = 8;
/// The updates of fewer items take no longer than a launch does.
constexpr std::int64_t fewestItems = 1 << 13;
/// Each block clears its bins and adds them to the buffer, which must not outweigh its items.
constexpr std::int64_t itemsForEachByte = 4;
/// On one multiprocessor, of `abi::blockThreads` threads.
constexpr std::int64_t blocksAtOnce = 8;

/// Returns the room for one copy of all bins. There is none if a pointer is null, which it must
/// stay, or lies after the start of its allocation.
std::optional<std::int64_t> bytesOf(const Launch &launch) {
  using Kind = abi::Slot::Kind;
  std::int64_t bytes = 0;
  for (const abi::Slot &slot : launch.descriptor->slots) {
    if ((slot.kind != Kind::Size && slot.kind != Kind::Before) ||
        slot.destination != abi::Slot::parameters ||
        std::ranges::count(launch.descriptor->binned, slot.source) == 0)
      continue;
    std::int64_t value = 0;
    std::memcpy(&value, launch.parameters + slot.position, sizeof value);
    if (slot.kind == Kind::Size ? value <= 0 : value != 0)
      return std::nullopt;
    bytes += divideUp(value, abi::wideAccess) * abi::wideAccess;
  }
  return bytes;
}

} // namespace

Shape BinPlan::narrow(Shape shape) const {
  std::int64_t left = blocks;
  for (std::uint32_t &along : shape.blocks) {
    along = std::min<std::int64_t>(along, left);
    left = divideUp(left, along);
  }
  shape.scratchBytes = scratchBytes;
  return shape;
}

std::optional<BinPlan> planBins(const Launch &launch, const GpuDriver::Properties &card) {
  const abi::Descriptor &descriptor = *launch.descriptor;
  if (descriptor.binned.empty() || launch.variant != abi::Variant::Fast)
    return std::nullopt;
  const std::int64_t bytes = bytesOf(launch).value_or(0);
  if (bytes == 0 || bytes > mostBinBytes)
    return std::nullopt;
  const std::int64_t scratchBytes = std::max(
      bytes, std::min<std::int64_t>(descriptor.leastBinBytes, mostCopies * (bytes + padding)));
  const std::int64_t items = itemCount(launch.space);
  const std::int64_t paidFor = items / (itemsForEachByte * bytes);
  // An item with a loop makes many updates.
  if (scratchBytes > card.scratchBytes || items < fewestItems ||
      (paidFor == 0 && !descriptor.hasLoops))
    return std::nullopt;

  // Only short items have groups. The longer items are, the more blocks it takes to hide their
  // waits, and to spread them evenly.
  const std::int64_t waves = descriptor.hasLoops ? 16 : descriptor.binnedItems > 1 ? 1 : 2;
  const std::int64_t most = waves * std::min(blocksAtOnce, card.scratchBytes / scratchBytes);
  const std::int64_t each = std::min(most, std::max(2 * waves, paidFor / card.multiprocessors));
  return BinPlan{static_cast<std::uint32_t>(scratchBytes), each * card.multiprocessors};
}

} // namespace gpuc::runtime
