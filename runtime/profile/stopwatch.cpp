#include "runtime/profile/stopwatch.h"

#include <gpuc/error.hpp>

#include <utility>

namespace gpuc::runtime {

Stopwatch::Stopwatch(Profile &results, const std::string &card, std::size_t stream)
    : profile(results), track(results.addTrack(card + " stream " + std::to_string(stream))) {}

void Stopwatch::start(Device &device) {
  constexpr std::size_t mostLaps = 1024;
  // A device gives seven digits, so the origin must be recent.
  constexpr double originLifetime = 1;
  if (running == mostLaps)
    read(device);
  if (running == 0 && profile.hasTrace() &&
      (!originTime || profile.now() - *originTime > originLifetime)) {
    if (!origin)
      origin = device.makeEvent(true);
    originTime.reset();
    device.record(*origin);
    device.waitFor(*origin);
    originTime = profile.now();
  }
  if (running == laps.size())
    laps.push_back({device.makeEvent(true), device.makeEvent(true), {}});
  device.record(*laps[running].start);
}

void Stopwatch::stop(Device &device, const Work &work) {
  profile.count(work);
  try {
    device.record(*laps[running].end);
  } catch (const error &) {
    // The work has been queued, and the caller must not take it for undone. Only its time is lost.
    return;
  }
  laps[running++].work = work;
}

void Stopwatch::read(Device &device) {
  for (const Lap &lap : std::span(laps).first(std::exchange(running, 0)))
    profile.time(lap.work, track,
                 originTime ? *originTime + device.secondsBetween(*origin, *lap.start) : 0,
                 device.secondsBetween(*lap.start, *lap.end));
}

} // namespace gpuc::runtime
