#include "runtime/devices/device.h"

#include <algorithm>
#include <cstring>

namespace gpuc::runtime {

void fillLaunchSlots(const Launch &launch, std::span<const abi::Axis> space, void *control) {
  using Kind = abi::Slot::Kind;
  const std::int64_t checks = launch.checksAll ? 1 : 0;
  for (const abi::Slot &slot : launch.descriptor->slots) {
    const void *value = nullptr;
    if (slot.kind == Kind::Lower)
      value = &space[slot.source].lower;
    else if (slot.kind == Kind::Count)
      value = &space[slot.source].count;
    else if (slot.kind == Kind::Control)
      value = static_cast<const void *>(&control);
    else if (slot.kind == Kind::Checks)
      value = &checks;
    if (value)
      std::memcpy(launch.parameters + slot.position, value, slot.bytes);
  }
}

std::int64_t itemCount(std::span<const abi::Axis> space) {
  std::int64_t items = 1;
  for (const abi::Axis &axis : space)
    items *= axis.count;
  return items;
}

bool hasNarrowIndices(std::span<const abi::Axis> space) {
  return std::ranges::all_of(space, [](const abi::Axis &axis) {
    return axis.lower >= -narrowLimit && axis.count <= narrowLimit &&
           axis.lower + axis.count <= narrowLimit;
  });
}

std::size_t fastParameterBytes(const abi::Descriptor &descriptor) {
  return descriptor.fastParameters < descriptor.parameters.size()
             ? descriptor.parameters[descriptor.fastParameters]
             : descriptor.parameterBytes;
}

std::size_t roomOfStep(const abi::Descriptor &descriptor) {
  // A thread takes at most two of its items.
  return 2 * sizeof(abi::Order) + ((fastParameterBytes(descriptor) + abi::stepAlignment - 1) &
                                   -std::size_t{abi::stepAlignment});
}

void checkScratch(const Launch &launch, std::uint64_t room, const Device &device) {
  if (launch.scratchBytes > room)
    throw error("a team needs " + std::to_string(launch.scratchBytes) + " bytes of scratch, and " +
                device.name() + " (" + device.model() + ") has " + std::to_string(room) +
                " for each; use smaller tiles");
}

void throwOutOfMemory(Device &device, std::size_t bytes, const std::string &what) {
  const MemorySize memory = device.memory();
  throw OutOfMemory(device.name() + " is out of memory: " + what + " needs " +
                    std::to_string(bytes) + " bytes, and " + std::to_string(memory.free) + " of " +
                    std::to_string(memory.total) +
                    " are free; keep less data resident, or launch over parts of it");
}

} // namespace gpuc::runtime
