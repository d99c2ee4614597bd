// The short cuts for a launch that is like an earlier one.
#include "runtime/launch/launcher.h"

#include <cstring>
#include <utility>

namespace gpuc::runtime {

using abi::Slot;

void Launcher::copyValues(std::byte *parameters) const {
  for (const Slot &slot : descriptor->slots)
    if (slot.kind == Slot::Kind::Value)
      std::memcpy(parameters + slot.position, objects[slot.source].host.data() + slot.offset,
                  slot.bytes);
}

std::uintptr_t Launcher::digestOfObjects() const {
  std::uintptr_t digest = 0;
  for (const Object &object : objects)
    digest = 31 * digest + object.host.end;
  return digest;
}

/// It leaves the values of this launch in the parameters of the one that it returns.
History::Repeat *Launcher::findRepeat() {
  History &history = request->history;
  bool hasNumbers = false;
  std::uintptr_t digest = 0;
  std::size_t at = history.expected;
  for (std::size_t tries = 0; tries < history.liveRepeats; ++tries, ++at) {
    at = at < history.liveRepeats ? at : 0;
    History::Repeat &earlier = history.repeats[at];
    digest = tries == 1 ? digestOfObjects() : digest;
    if ((tries != 0 && earlier.digest != digest) ||
        !std::equal(objects.begin(), objects.end(), earlier.objects.begin(),
                    [](const Object &object, Range host) { return object.host == host; }))
      continue;
    // The numbers include the objects' sizes, which are in the parameters already.
    std::byte *parameters = earlier.start.parameters.data();
    const bool hasValues = !std::exchange(hasNumbers, true);
    if (hasValues) {
      copyValues(parameters);
      listNumbers(numbers, *descriptor, parameters, request->launch.space);
    }
    if (!earlier.numbers.contains(numbers))
      continue;
    if (!hasValues)
      copyValues(parameters);
    history.expected = std::exchange(history.latest, at) == at ? at : at + 1;
    return &earlier;
  }
  return nullptr;
}

bool Launcher::repeat(Result &result) {
  const History &history = request->history;
  if (history.liveRepeats == 0 || request->isAlone)
    return false;
  Reservation reservation(residency.reservations, streams);
  History::Repeat *earlier = history.revision == residency.revision() ? findRepeat() : nullptr;
  if (!earlier)
    return false;
  reservation.reserve([&] { return std::span(earlier->holds); });
  if (history.revision != residency.revision())
    return false;
  start(reservation, earlier->start, result);
  return true;
}

void Launcher::remember() {
  constexpr std::size_t mostRepeats = 256;
  History &history = request->history;
  if (std::exchange(history.revision, residency.revision()) != residency.revision())
    history.liveRepeats = 0;
  if (history.liveRepeats == mostRepeats) {
    // With the oldest one gone each time, a longer loop would never find any. This scatters them.
    const std::uint32_t mixed = ++history.evictions * 0x9e3779b1U;
    std::swap(history.repeats[(mixed * mixed >> 16) % mostRepeats], history.repeats.back());
    --history.liveRepeats;
  }
  if (history.liveRepeats == history.repeats.size())
    history.repeats.emplace_back();
  History::Repeat &added = history.repeats[history.liveRepeats];
  added.digest = digestOfObjects();
  added.objects.clear();
  for (const Object &object : objects)
    added.objects.push_back(object.host);
  if (series) {
    added.numbers = series->keys;
  } else {
    listNumbers(added.numbers.first, *descriptor, next.parameters.data(), request->launch.space);
    added.numbers.step.clear();
    added.numbers.length = 1;
  }
  added.holds = holds;
  added.start = next;
  ++history.liveRepeats;
}

/// A series' parts are wider than one launch's. That is free where they are on the device already,
/// and to send a little ahead of time is cheaper than to send it bit by bit.
bool Launcher::canAffordSeries() {
  constexpr std::size_t mostBytesAhead = std::size_t{64} << 10;
  if (card->worksInPlace)
    return true;
  const Reservation reservation(residency.reservations, streams);
  std::size_t bytes = 0;
  for (const Group &group : groups) {
    const Copy *copy =
        residency.claims.regionOf(group.reach) ? findCopy(group, card) : findCopy(group, &deferred);
    for (const Move &move : movesOf(group)) {
      if (!copy || (move.isWrite && !copy->staleOnHost.missingFrom(move.host).empty()))
        return false;
      for (const Range part : copy->staleOnDevice.within(move.host))
        bytes += part.size();
    }
  }
  return bytes <= mostBytesAhead;
}

} // namespace gpuc::runtime
