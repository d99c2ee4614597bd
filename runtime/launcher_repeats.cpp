// The short cut for a launch that is like an earlier one.
#include "runtime/launcher.h"

#include <cstring>

namespace gpuc::runtime {

using bundler::Slot;

/// It leaves the values of this launch in the parameters of `earlier`.
bool Launcher::matches(History::Repeat &earlier) const {
  if (!std::equal(objects.begin(), objects.end(), earlier.objects.begin(),
                  [](const Object &object, Range host) { return object.host == host; }) ||
      !std::ranges::equal(earlier.space, request->launch.space))
    return false;
  std::byte *parameters = earlier.start.parameters.data();
  for (const Slot &slot : descriptor->slots)
    if (slot.kind == Slot::Kind::Value)
      std::memcpy(parameters + slot.position, objects[slot.source].host.data() + slot.offset,
                  slot.bytes);
  return std::ranges::equal(descriptor->footprint.inputs, earlier.inputs, {},
                            [&](const bundler::Input &each) { return valueOf(each, parameters); });
}

bool Launcher::repeat(Result &result) {
  if (request->history.repeats.empty() || request->isAlone)
    return false;
  Reservation reservation(residency.reservations, streams);
  for (History::Repeat &earlier : request->history.repeats) {
    if (earlier.revision != residency.revision() || !matches(earlier))
      continue;
    reservation.reserve([&] { return std::span(earlier.holds); });
    if (earlier.revision != residency.revision())
      return false;
    start(reservation, earlier.start, result);
    return true;
  }
  return false;
}

void Launcher::remember() {
  constexpr std::size_t mostRepeats = 8;
  History &history = request->history;
  auto place = std::ranges::find_if(history.repeats, [&](const History::Repeat &each) {
    return each.revision != residency.revision();
  });
  History::Repeat &latest = place != history.repeats.end() ? *place
                            : history.repeats.size() < mostRepeats
                                ? history.repeats.emplace_back()
                                : history.repeats[history.oldest++ % mostRepeats];
  latest.revision.reset();
  latest.objects.clear();
  for (const Object &object : objects)
    latest.objects.push_back(object.host);
  latest.space.assign(request->launch.space.begin(), request->launch.space.end());
  latest.inputs.clear();
  for (const bundler::Input &input : descriptor->footprint.inputs)
    latest.inputs.push_back(valueOf(input, next.parameters.data()));
  latest.holds = holds;
  latest.start = next;
  latest.revision = residency.revision();
}

} // namespace gpuc::runtime
