#include "runtime/launch/progression.h"

#include <algorithm>

namespace gpuc::runtime {

std::vector<std::int64_t> Progression::at(std::int64_t t) const {
  std::vector<std::int64_t> list = first;
  for (std::size_t k = 0; k < step.size(); ++k)
    list[k] += t * step[k];
  return list;
}

bool Progression::contains(std::span<const std::int64_t> list) const {
  if (length == 1)
    return std::ranges::mismatch(list, first).in1 == list.end();
  const std::size_t leader =
      std::ranges::find_if(step, [](std::int64_t each) { return each != 0; }) - step.begin();
  const auto [lowest, highest] =
      std::minmax({first[leader], first[leader] + (length - 1) * step[leader]});
  if (list[leader] < lowest || list[leader] > highest)
    return false;
  const std::int64_t t = (list[leader] - first[leader]) / step[leader];
  for (std::size_t k = 0; k < list.size(); ++k)
    if (list[k] != first[k] + t * step[k])
      return false;
  return true;
}

} // namespace gpuc::runtime
