// What a launch copies to the device, and back.
#include "runtime/launch/launcher.h"

#include <cstring>

namespace gpuc::runtime {

using abi::Direction;
using abi::Slot;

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

Cause Launcher::causeOf(const Move &move) const {
  return {request->kernel.capture(move.object), !descriptor->objects[move.object].isValue};
}

/// Visits each byte that goes in, or each that comes out, once. A byte that belongs both to a
/// buffer and to a value counts as the buffer's.
template <class Visit>
void Launcher::forEachPart(const Group &group, bool writes, Visit visit) const {
  RangeSet done;
  for (const bool isCounted : {true, false}) {
    const std::span<const Move> all = movesOf(group);
    const auto isWanted = [&](const Move &move) {
      return move.isWrite == writes && causeOf(move).isCounted == isCounted;
    };
    for (const Move &move : all) {
      if (!isWanted(move))
        continue;
      // An object's neighbouring pieces go in one copy.
      Range run = move.host;
      for (const Move &later : all.subspan(&move - all.data()))
        if (isWanted(later) && later.object == move.object && later.host.begin == run.end)
          run.end = later.host.end;
      for (const Range part : done.missingFrom(run))
        visit(part, causeOf(move));
      done.add(run);
    }
  }
}

void Launcher::copyIn(Reservation &reservation, const Group &group) {
  for (const Move &move : movesOf(group)) {
    if (group.copy && !group.isClaimed)
      deferred.noteUse(move.host, move.isWrite);
    if (!move.isWrite && group.copy)
      residency.updateDevice(reservation, *group.copy, move.host, causeOf(move));
    else if (!move.isWrite)
      residency.updateHost(reservation, move.host);
    if (group.copy)
      residency.prepareUse(reservation, *group.copy, move.host, move.isWrite);
  }
  if (group.temporary)
    reservation.unlocked([&] {
      forEachPart(group, false,
                  [&](Range part, Cause cause) { uploadWithAddresses(group, part, cause); });
    });
}

/// Uploads a part of a group, with device addresses in place of the pointers that the kernel loads.
void Launcher::uploadWithAddresses(const Group &group, Range part, Cause cause) const {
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
  request->stream.upload(group.translate(part.begin), part,
                         patched.empty() ? part.data() : patched.data(), cause);
}

/// For a kernel that has started, and writes the table's memory or the host's own.
void Launcher::noteWrites(const Group &group) {
  for (const Move &move : movesOf(group)) {
    if (move.isWrite && group.copy)
      residency.noteDeviceWrite(*group.copy, move.host, causeOf(move));
    else if (move.isWrite && !group.temporary)
      residency.noteHostWrite(move.host);
  }
}

/// For a kernel that may or may not have run.
void Launcher::distrustWrites(const Group &group) {
  for (const Move &move : movesOf(group))
    if (move.isWrite && group.copy)
      for (const Range part : group.copy->staleOnHost.missingFrom(move.host))
        group.copy->staleOnDevice.add(part);
  residency.noteChange();
}

void Launcher::copyOut(Reservation &reservation, const Group &group) {
  if (!group.temporary || !group.isWritten)
    return;
  forEachPart(group, true, [&](Range part, Cause cause) {
    residency.noteHostWrite(part);
    reservation.unlocked(
        [&] { request->stream.download(part, group.translate(part.begin), cause); });
  });
}

} // namespace gpuc::runtime
