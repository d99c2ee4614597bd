#include "runtime/streams/sequence.h"

#include <bit>
#include <utility>

namespace gpuc::runtime {
namespace {

// The model of a GPU counts time in the bytes that its memory moves meanwhile.
/// The host needs the first for a launch, and the card the second to fill and to drain.
constexpr std::int64_t launchCost = std::int64_t{12} << 20, rampCost = std::int64_t{4} << 20;
/// A launch that moves no more finds much of it in the cache. That hardly helps a step.
constexpr std::int64_t cacheBytes = std::int64_t{48} << 20;
/// The sequence kernel spends so much on an item of a step, for each dimension.
constexpr std::int64_t stepCost = 7;
/// A launch that moves no more leaves most of the card idle.
constexpr std::int64_t smallTraffic = rampCost;

/// The inputs of fewer items are likely to be in the cache.
constexpr std::int64_t fewestPrefetched = 1 << 21;

std::int64_t trafficOf(const Touch &touch, std::int64_t items) {
  constexpr std::int64_t scatteredBytes = 32;
  const std::int64_t width = touch.walk.width();
  return std::min(static_cast<std::int64_t>(touch.range.size()),
                  items * (width != 0 ? width : scatteredBytes));
}

} // namespace

std::optional<Sequence::Refusal> Sequence::add(const Step &step, std::span<const Touch> touches) {
  const Launch &launch = step.launch;
  const std::size_t needed = roomOfStep(*launch.descriptor);
  if (count != 0 && (count == mostSteps || launch.program != held.front().step.launch.program ||
                     room + needed + (groups.size() + 1) * roomOfStrand > roomOfSteps))
    return Refusal();

  Group joined{.items = itemCount(launch.space)};
  const std::int64_t items = joined.items;
  Steps met = 0;
  Refusal refusal;
  matches.clear();
  for (const Touch &touch : touches) {
    Match &match = matches.emplace_back();
    const auto compare = [&](std::size_t k) {
      const Use &use = uses[k];
      const bool keepsStep = touch.walk.keepsStepWith(use.touch.walk);
      const bool conflicts = touch.writes || use.touch.writes;
      if (conflicts && !keepsStep)
        refusal = {held[use.latest].step.tag, touch.object};
      // Large launches also gain from an input that they share.
      if (conflicts ||
          (keepsStep && held[use.latest].traffic > smallTraffic && items > mostSerialItems))
        met |= use.users;
      match.isWritten |= use.touch.writes;
      if (use.touch.range == touch.range && use.touch.writes == touch.writes &&
          use.touch.walk == touch.walk)
        match.same = k;
    };
    for (std::size_t area = firstAreaAfter(touch.range.begin);
         area < areas.size() && areas[area].hull.begin < touch.range.end; ++area)
      for (std::size_t k = areas[area].first; k != noUse; k = uses[k].next)
        if (touch.range.begin < uses[k].touch.range.end &&
            uses[k].touch.range.begin < touch.range.end)
          compare(k);
  }
  const auto isMet = [&](const Group &group) { return (group.steps & met) != 0; };
  joined.isSerial = refusal.tag != 0;
  for (const Group &group : std::span(groups).first(met != 0 ? groups.size() : 0))
    if (isMet(group))
      joined = {joined.steps | group.steps, joined.isSerial || group.isSerial,
                std::max(joined.items, group.items)};
  if (joined.isSerial && joined.items > mostSerialItems)
    return refusal;

  if (met != 0)
    std::erase_if(groups, isMet);
  joined.steps |= Steps{1} << count;
  groups.push_back(joined);
  room += needed;
  keep(step, touches, items);
  return std::nullopt;
}

/// Returns the first area that ends after the address.
std::size_t Sequence::firstAreaAfter(std::uintptr_t address) const {
  return std::ranges::upper_bound(areas, address, {},
                                  [](const Area &area) { return area.hull.end; }) -
         areas.begin();
}

void Sequence::addToArea(std::size_t use) {
  Area joined{uses[use].touch.range, use, use};
  const auto first = areas.begin() + static_cast<std::ptrdiff_t>(firstAreaAfter(joined.hull.begin));
  auto end = first;
  for (; end != areas.end() && end->hull.begin < joined.hull.end; ++end) {
    uses[end->last].next = std::exchange(joined.first, end->first);
    joined.hull = joined.hull.hull(end->hull);
  }
  areas.insert(areas.erase(first, end), joined);
}

void Sequence::keep(const Step &step, std::span<const Touch> touches, std::int64_t items) {
  if (count == held.size())
    held.emplace_back();
  Held &own = held[count];
  own.step = step;
  std::ranges::copy(step.launch.space, own.space.begin());
  own.parameters.assign(step.launch.parameters,
                        step.launch.parameters + step.launch.descriptor->parameterBytes);
  own.items = items;
  own.traffic = 0;
  for (std::size_t k = 0; k < touches.size(); ++k) {
    const Touch &touch = touches[k];
    own.traffic += trafficOf(touch, items);
    if (!matches[k].same) {
      uses.push_back({.touch = touch, .needsMemory = touch.writes || !matches[k].isWritten});
      addToArea(uses.size() - 1);
    }
    Use &use = uses[matches[k].same.value_or(uses.size() - 1)];
    use.users |= Steps{1} << count;
    use.latest = count;
  }
  ++count;
}

bool Sequence::meets(Range range, bool writes) const {
  return std::ranges::any_of(uses, [&](const Use &use) {
    return (writes || use.touch.writes) && use.touch.range.overlaps(range);
  });
}

/// The CPU runs the same code either way. A GPU's own variants are tuned, and its steps are not.
bool Sequence::pays(const Group &group) const {
  if (std::has_single_bit(group.steps))
    return isGpu && held[std::countr_zero(group.steps)].traffic <= smallTraffic;
  if (!isGpu)
    return true;
  std::int64_t apart = 0;
  std::int64_t instructions = 0;
  std::size_t rank = 1;
  for (std::size_t k = 0; k < count; ++k) {
    if (!has(group.steps, k))
      continue;
    const std::int64_t own = held[k].traffic;
    apart += std::max(own <= cacheBytes ? own - own / 8 : own, launchCost);
    rank = std::max(rank, held[k].step.launch.space.size());
    instructions += held[k].items * stepCost * std::ssize(held[k].step.launch.space);
  }
  std::int64_t traffic = 0;
  for (const Use &use : uses)
    if (use.needsMemory && (use.users & group.steps) != 0)
      traffic += trafficOf(use.touch, held[use.latest].items);
  return std::max(traffic + traffic / (rank == 1 ? 16 : 4), instructions) + rampCost < apart;
}

Sequence::Steps Sequence::chooseTogether() const {
  Steps together = 0;
  for (const Group &group : count > 1 ? std::span(groups) : std::span<const Group>())
    if (pays(group))
      together |= group.steps;
  // The first failure must be found first, so no step that can fail may overtake another.
  const auto findOvertaker = [&] {
    std::size_t k = 0;
    for (bool isBehind = false; k < count; ++k)
      if (held[k].step.launch.answers() && std::exchange(isBehind, has(together, k)) &&
          !has(together, k))
        break;
    return k;
  };
  for (std::size_t k = findOvertaker(); k < count; k = findOvertaker())
    together |=
        std::ranges::find_if(groups, [&](const Group &each) { return has(each.steps, k); })->steps;
  return std::has_single_bit(together) ? 0 : together;
}

void Sequence::addSweeps(const Group &group, Strand &strand) const {
  if (!isGpu || group.items < fewestPrefetched)
    return;
  for (const Use &use : uses)
    if (const std::int64_t items = held[use.latest].items;
        !use.touch.writes && use.needsMemory && has(group.steps, use.latest) &&
        use.touch.walk.fills(use.touch.range, items))
      strand.inputs.push_back({use.touch.range.begin, static_cast<abi::U32>(use.touch.walk.width()),
                               static_cast<abi::U32>(items)});
  if (strand.inputs.size() > abi::mostSweeps)
    strand.inputs.clear();
}

const Sequence::Plan &Sequence::take() {
  const Steps together = chooseTogether();
  plan.alone.clear();
  plan.together.clear();
  std::array<std::uint32_t, mostSteps> places{};
  std::size_t strands = 0;
  for (std::size_t k = 0; k < count; ++k) {
    Step &step = held[k].step;
    step.launch.space = std::span(held[k].space).first(step.launch.space.size());
    step.launch.parameters = held[k].parameters.data();
    places[k] = plan.together.size();
    (has(together, k) ? plan.together : plan.alone).push_back(step);
  }
  for (const Group &group : groups) {
    if ((group.steps & together) == 0)
      continue;
    if (strands == allStrands.size())
      allStrands.emplace_back();
    Strand &strand = allStrands[strands++];
    strand.steps.clear();
    strand.inputs.clear();
    strand.isSerial = group.isSerial;
    strand.items = group.items;
    for (Steps left = group.steps; left != 0; left &= left - 1)
      strand.steps.push_back(places[std::countr_zero(left)]);
    addSweeps(group, strand);
  }
  plan.strands = std::span(allStrands).first(strands);
  count = room = 0;
  uses.clear();
  areas.clear();
  groups.clear();
  return plan;
}

} // namespace gpuc::runtime
