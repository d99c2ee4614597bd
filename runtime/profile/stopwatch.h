// Times one stream's kernels and copies by the device's own clock, without making it wait.
#pragma once

#include "runtime/devices/device.h"
#include "runtime/profile/profile.h"

#include <span>

namespace gpuc::runtime {

class Stopwatch {
public:
  Stopwatch(Profile &results, const std::string &card, std::size_t stream);

  void start(Device &device);
  /// Launches that are fused share the time, in proportion to their bytes.
  void stop(Device &device, std::span<const Work> works);
  /// Hands the times to the profile. It waits for the work.
  void read(Device &device);

  Profile &profile;

private:
  struct Lap {
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> end;
    std::vector<Work> works;
  };

  std::size_t track;
  /// The first `running` have yet to be read.
  std::vector<Lap> laps;
  std::size_t running = 0;
  /// A moment that both the device's clock and the profile's know.
  std::unique_ptr<Event> origin;
  std::optional<double> originTime;
};

} // namespace gpuc::runtime
