#include "runtime/profile/stopwatch.h"

#include <gpuc/error.hpp>

#include <numeric>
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
  if (running == 0 && profile.hasTimeline() &&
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

void Stopwatch::stop(Device &device, std::span<const Work> works) {
  for (const Work &work : works)
    profile.count(work);
  try {
    device.record(*laps[running].end);
  } catch (const error &) {
    // The work has been queued, and the caller must not take it for undone. Only its time is lost.
    return;
  }
  laps[running++].works.assign(works.begin(), works.end());
}

void Stopwatch::read(Device &device) {
  for (const Lap &lap : std::span(laps).first(std::exchange(running, 0))) {
    const auto weightOf = [](const Work &work) { return static_cast<double>(work.bytes + 1); };
    const double each =
        device.secondsBetween(*lap.start, *lap.end) /
        std::transform_reduce(lap.works.begin(), lap.works.end(), 0.0, std::plus(), weightOf);
    double start = originTime ? *originTime + device.secondsBetween(*origin, *lap.start) : 0;
    for (const Work &work : lap.works) {
      profile.time(work, track, start, each * weightOf(work));
      start += each * weightOf(work);
    }
  }
}

} // namespace gpuc::runtime
