#include "runtime/ranges.h"

namespace gpuc::runtime {
namespace {

/// The first part that ends at `address` or later.
template <class Map> auto firstReaching(Map &ends, std::uintptr_t address) {
  auto part = ends.upper_bound(address);
  if (part != ends.begin() && std::prev(part)->second >= address)
    --part;
  return part;
}

} // namespace

bool RangeSet::add(Range range) {
  if (range.empty())
    return false;
  auto part = firstReaching(ends, range.begin);
  if (part != ends.end() && Range{part->first, part->second}.contains(range))
    return false;
  for (; part != ends.end() && part->first <= range.end; part = ends.erase(part))
    range = range.hull({part->first, part->second});
  ends.emplace_hint(part, range.begin, range.end);
  return true;
}

void RangeSet::remove(Range range) {
  if (range.empty())
    return;
  auto part = firstReaching(ends, range.begin + 1);
  while (part != ends.end() && part->first < range.end) {
    const Range whole{part->first, part->second};
    part = ends.erase(part);
    if (whole.begin < range.begin)
      ends.emplace_hint(part, whole.begin, range.begin);
    if (range.end < whole.end)
      ends.emplace_hint(part, range.end, whole.end);
  }
}

std::vector<Range> RangeSet::within(Range range) const {
  std::vector<Range> parts;
  if (!range.empty())
    for (auto part = firstReaching(ends, range.begin + 1);
         part != ends.end() && part->first < range.end; ++part)
      parts.push_back(range.within({part->first, part->second}));
  return parts;
}

} // namespace gpuc::runtime
