#include "runtime/launch/repeats.h"

#include <utility>

namespace gpuc::runtime {
namespace {

std::uintptr_t hashOf(std::span<const Followed> objects) {
  std::uintptr_t hash = 0;
  for (const Followed &object : objects)
    hash = 31 * hash + object.range.begin;
  return hash;
}

} // namespace

Repeats::Repeat *Repeats::find(const Request &request, std::span<const Followed> objects) {
  bool hasNumbers = false;
  std::uintptr_t hash = 0;
  for (std::size_t tries = 0, at = expected; tries < live; ++tries, ++at) {
    at = at < live ? at : 0;
    Repeat &earlier = repeats[at];
    hash = tries == 1 ? hashOf(objects) : hash;
    if ((tries != 0 && earlier.hash != hash) ||
        !std::equal(objects.begin(), objects.end(), earlier.objects.begin()))
      continue;
    // The numbers include the objects' sizes, which are in the parameters already.
    std::byte *parameters = earlier.start.parameters.data();
    const bool hasValues = !std::exchange(hasNumbers, true);
    if (hasValues) {
      copyValues(request.descriptor, objects, parameters);
      listNumbers(numbers, request.descriptor, parameters, request.launch.space);
    }
    if (!earlier.numbers.contains(numbers))
      continue;
    if (!hasValues)
      copyValues(request.descriptor, objects, parameters);
    expected = std::exchange(latest, at) == at ? at : at + 1;
    return &earlier;
  }
  return nullptr;
}

void Repeats::update(const Residency &residency) {
  const std::uint64_t earlier = std::exchange(revision, residency.revision());
  if (earlier == revision || live == 0)
    return;
  const RangeSet changed = residency.changedSince(earlier);
  const std::size_t all = std::exchange(live, 0);
  for (std::size_t k = 0; k < all; ++k)
    if (std::ranges::none_of(repeats[k].memory,
                             [&](Range part) { return changed.overlaps(part); }) &&
        live++ != k)
      std::swap(repeats[live - 1], repeats[k]);
}

void Repeats::add(const Request &request, std::span<const Followed> objects,
                  const Operands &operands, const Series *series, std::span<const Hold> holds,
                  const Start &start) {
  constexpr std::size_t mostRepeats = 256;
  if (live == mostRepeats) {
    // With the oldest one gone each time, a longer loop would never find any. This scatters them.
    const std::uint32_t mixed = ++evictions * 0x9e3779b1U;
    std::swap(repeats[(mixed * mixed >> 16) % mostRepeats], repeats.back());
    --live;
  }
  if (live == repeats.size())
    repeats.emplace_back();
  Repeat &added = repeats[live];
  added.hash = hashOf(objects);
  added.objects.assign(objects.begin(), objects.end());
  if (series) {
    added.numbers = series->keys;
  } else {
    listNumbers(added.numbers.first, request.descriptor, start.parameters.data(),
                request.launch.space);
    added.numbers.step.clear();
    added.numbers.length = 1;
  }
  added.memory.clear();
  for (const Followed &object : operands.objects)
    added.memory.push_back(object.whole());
  for (const AliasSet &set : operands.sets)
    added.memory.push_back(set.host);
  added.holds.assign(holds.begin(), holds.end());
  added.start = start;
  ++live;
}

} // namespace gpuc::runtime
