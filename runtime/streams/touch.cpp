#include "runtime/streams/touch.h"

namespace gpuc::runtime {

Walk::Walk(const solver::Stepping &stepping, std::uintptr_t address,
           std::span<const abi::Axis> space) {

  std::array<Dimension, 4> all{};
  std::size_t rank = 0;
  for (std::size_t d = space.size(); d-- > 0;) {
    const Dimension next{stepping.strides[d], space[d].count};
    address += static_cast<std::uintptr_t>(next.stride) * space[d].lower;
    if (rank != 0 && next.stride == all[rank - 1].stride * all[rank - 1].count)
      all[rank - 1].count *= next.count;
    else if (next.count != 1)
      all[rank++] = next;
  }
  first = {address + stepping.bytes.begin, address + stepping.bytes.end};
  for (std::size_t d = 0; d < rank; ++d) {
    shape[d] = {all[d].stride, d + 1 < rank ? all[d].count : 0};
  }

  // From the shortest stride up, each must pass all that the shorter ones cover.
  std::sort(all.begin(), all.begin() + rank,
            [](Dimension a, Dimension b) { return std::abs(a.stride) < std::abs(b.stride); });
  room = std::abs(all.front().stride);
  std::int64_t covered = room;
  for (const auto [stride, count] : std::span(all).first(rank)) {
    if (std::abs(stride) < covered)
      room = 0;
    covered += std::abs(stride) * (count - 1);
  }
}

bool Walk::keepsStepWith(const Walk &other) const {
  return shape == other.shape && !first.empty() && !other.first.empty() &&
         first.hull(other.first).size() <= static_cast<std::size_t>(std::min(room, other.room));
}

bool Walk::fills(Range range, std::int64_t items) const {
  return shape.front() == Dimension{width(), 0} &&
         range == Range{first.begin, first.begin + width() * items};
}

} // namespace gpuc::runtime
