#include "runtime/profile/timeline.h"

#include <algorithm>
#include <utility>

namespace gpuc::runtime {

void Timeline::add(const void *lane, double start, double seconds) {
  // A device's clock may be a little off, and no run lasts for ten years.
  constexpr double longest = 3e8;
  start = std::max(start, 0.0);
  const double end = start + seconds;
  if (!(seconds >= 0 && end < longest))
    return;
  earliest = lanes.empty() ? start : std::min(earliest, start);
  latest = std::max(latest, end);
  while (columnCount() > mostColumns) {
    columnSeconds *= 2;
    for (auto &[key, each] : lanes)
      for (const auto &[column, busy] : std::exchange(each, {}))
        each[column / 2] += busy;
  }
  Lane &own = lanes[lane];
  for (std::int64_t column = columnOf(start); column <= columnOf(end); ++column) {
    const double from = static_cast<double>(column) * columnSeconds;
    own[column] += std::min(end, from + columnSeconds) - std::max(start, from);
  }
}

const Timeline::Lane *Timeline::find(const void *lane) const {
  const auto found = lanes.find(lane);
  return found == lanes.end() ? nullptr : &found->second;
}

} // namespace gpuc::runtime
