// What a launch copies to the device, and back.
#include "runtime/launcher.h"

#include <cstring>

namespace gpuc::runtime {

using bundler::Direction;
using bundler::Slot;

bool Launcher::isCovered(const Use &use) const {
  if (use.piece->direction != Direction::Out)
    return false;
  const auto begin = static_cast<std::int64_t>(use.piece->offset);
  const auto end = begin + static_cast<std::int64_t>(use.host.size());
  for (std::size_t k = 0; k < verdict->filled.size(); ++k)
    if (descriptor->footprint.covers[k].object == use.object && verdict->filled[k].begin <= begin &&
        end <= verdict->filled[k].end)
      return true;
  return false;
}

/// The bytes that the report counts: those of buffers, once each.
std::size_t Launcher::countedBytes(const Group &group, bool Use::*direction) const {
  RangeSet counted;
  for (const Use &use : group.uses)
    if (use.*direction && !descriptor->objects[use.object].isValue)
      counted.add(use.host);
  std::size_t bytes = 0;
  for (const Range part : counted.within(group.host))
    bytes += part.size();
  return bytes;
}

void Launcher::copyIn(const Group &group) {
  RangeSet needed;
  for (Use &use : group.uses) {
    use.goesIn = use.goesIn && !isCovered(use);
    if (use.goesIn && group.resident) {
      residency.updateDevice(*group.resident, use.host);
    } else if (use.goesIn) {
      residency.updateHost(use.host);
      if (group.temporary)
        needed.add(use.host);
    }
  }
  if (needed.empty())
    return;
  for (const Range part : needed.within(group.host))
    uploadWithAddresses(group, part);
  report.bytesToDevice += countedBytes(group, &Use::goesIn);
}

/// Uploads a part of a group, with device addresses in place of the pointers that the kernel loads.
void Launcher::uploadWithAddresses(const Group &group, Range part) {
  std::vector<std::byte> patched;
  for (const Slot &slot : descriptor->slots) {
    if (slot.destination == Slot::parameters)
      continue;
    const std::uintptr_t pointer = objects[slot.destination].host.begin + slot.position;
    const std::uintptr_t value = slotValue(slot);
    if (!part.contains({pointer, pointer + sizeof value}))
      continue;
    if (patched.empty())
      patched.assign(part.data(), part.data() + part.size());
    std::memcpy(&patched[pointer - part.begin], &value, sizeof value);
  }
  device->upload(group.device + (part.begin - group.host.begin),
                 patched.empty() ? part.data() : patched.data(), part.size());
}

void Launcher::copyOut(const Group &group) {
  RangeSet written;
  for (const Use &use : group.uses) {
    if (use.comesOut && group.resident) {
      residency.noteDeviceWrite(*group.resident, use.host);
    } else if (use.comesOut) {
      residency.noteHostWrite(use.host);
      if (group.temporary)
        written.add(use.host);
    }
  }
  if (written.empty())
    return;
  for (const Range part : written.within(group.host))
    device->download(part.data(), group.device + (part.begin - group.host.begin), part.size());
  report.bytesFromDevice += countedBytes(group, &Use::comesOut);
}

} // namespace gpuc::runtime
