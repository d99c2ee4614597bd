// Ranges of host addresses, and sets of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace gpuc::runtime {

struct Range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  static Range of(const void *first, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    return {address, address + bytes};
  }

  bool operator==(const Range &) const = default;
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] std::byte *data() const { return reinterpret_cast<std::byte *>(begin); }
  [[nodiscard]] bool contains(Range part) const { return begin <= part.begin && part.end <= end; }
  [[nodiscard]] Range within(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  [[nodiscard]] bool overlaps(Range other) const { return !within(other).empty(); }
  [[nodiscard]] Range hull(Range other) const {
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

inline constexpr Range allMemory{0, ~std::uintptr_t{0}};

/// Takes a size that may reach beyond the end of the addresses, as an estimate or an argument may.
inline Range saturated(std::uintptr_t begin, std::size_t bytes) {
  return {begin, begin + std::min(bytes, allMemory.end - begin)};
}

/// For things whose `range`s do not overlap, by the ends of those.
template <class Map, class Visit> void forEachOverlapping(Map &things, Range range, Visit visit) {
  for (auto each = things.upper_bound(range.begin);
       each != things.end() && each->second.range.overlaps(range); ++each)
    visit(each->second);
}

class RangeSet {
public:
  /// Returns whether the set has grown.
  bool add(Range range);
  void remove(Range range);
  void clear() { ends.clear(); }
  [[nodiscard]] bool empty() const { return ends.empty(); }
  [[nodiscard]] std::size_t partCount() const { return ends.size(); }
  [[nodiscard]] bool overlaps(Range range) const;
  [[nodiscard]] bool contains(Range range) const;
  /// `range`, with the whole of each part that overlaps it.
  [[nodiscard]] Range widened(Range range) const;
  /// All that lies between the parts on either side of a range that overlaps none.
  [[nodiscard]] Range gapAround(Range range) const;
  /// The set's parts that lie in `range`, in ascending order. No two touch.
  [[nodiscard]] std::vector<Range> within(Range range) const;
  /// The parts of `range` that are not in the set.
  [[nodiscard]] std::vector<Range> missingFrom(Range range) const;

private:
  /// Each part's end, by its beginning.
  std::map<std::uintptr_t, std::uintptr_t> ends;
};

} // namespace gpuc::runtime
