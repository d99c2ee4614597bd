#include "runtime/support/ranges.h"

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

bool RangeSet::overlaps(Range range) const {
  if (range.empty())
    return false;
  const auto part = firstReaching(ends, range.begin + 1);
  return part != ends.end() && part->first < range.end;
}

bool RangeSet::contains(Range range) const {
  const auto part = firstReaching(ends, range.begin + 1);
  return range.empty() || (part != ends.end() && Range{part->first, part->second}.contains(range));
}

Range RangeSet::widened(Range range) const {
  if (!overlaps(range))
    return range;
  return range.hull({firstReaching(ends, range.begin + 1)->first,
                     std::prev(ends.lower_bound(range.end))->second});
}

Range RangeSet::gapAround(Range range) const {
  const auto after = ends.lower_bound(range.end);
  return {after == ends.begin() ? allMemory.begin : std::prev(after)->second,
          after == ends.end() ? allMemory.end : after->first};
}

std::vector<Range> RangeSet::missingFrom(Range range) const {
  std::vector<Range> gaps;
  for (const Range part : within(range)) {
    if (range.begin < part.begin)
      gaps.push_back({range.begin, part.begin});
    range.begin = part.end;
  }
  if (!range.empty())
    gaps.push_back(range);
  return gaps;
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
