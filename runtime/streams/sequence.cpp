#include "runtime/streams/sequence.h"

#include <utility>

namespace gpuc::runtime {
namespace {

// The model of a GPU counts time in the bytes that its memory moves meanwhile.
constexpr std::int64_t launchCost = std::int64_t{8} << 20;
/// The sequence kernel spends so much on an item of a step, for each dimension.
constexpr std::int64_t stepCost = 7;
/// A launch that moves no more leaves most of the card idle.
constexpr std::int64_t smallTraffic = launchCost / 2;
/// With more inputs, a thread has enough loads in flight by itself.
constexpr std::size_t mostPrefetches = 4;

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

  Group joined{.steps = {}, .items = itemCount(launch.space)};
  const std::int64_t items = joined.items;
  Steps met;
  Refusal refusal;
  for (const Use &use : uses) {
    for (const Touch &touch : touches) {
      if (!touch.range.overlaps(use.touch.range))
        continue;
      const bool keepsStep = touch.walk.keepsStepWith(use.touch.walk);
      const bool conflicts = touch.writes || use.touch.writes;
      if (conflicts && !keepsStep)
        refusal = {held[use.latest].step.tag, touch.object};
      // Large launches also gain from an input that they share.
      if (conflicts ||
          (keepsStep && held[use.latest].traffic > smallTraffic && items > mostSerialItems))
        met |= use.users;
    }
  }
  const auto isMet = [&](const Group &group) { return (group.steps & met).any(); };
  joined.isSerial = refusal.tag != 0;
  for (const Group &group : met.any() ? std::span(groups) : std::span<Group>())
    if (isMet(group))
      joined = {joined.steps | group.steps, joined.isSerial || group.isSerial,
                std::max(joined.items, group.items)};
  if (joined.isSerial && joined.items > mostSerialItems)
    return refusal;

  if (met.any())
    std::erase_if(groups, isMet);
  joined.steps.set(count);
  groups.push_back(joined);
  room += needed;
  keep(step, touches, items);
  return std::nullopt;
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
  for (const Touch &touch : touches) {
    own.traffic += trafficOf(touch, items);
    Use *same = nullptr;
    bool isWritten = false;
    for (Use &use : uses) {
      if (!use.touch.range.overlaps(touch.range))
        continue;
      use.isDead = false;
      isWritten |= use.touch.writes && use.users.count() > (use.latest == count ? 1 : 0);
      if (use.touch.range == touch.range && use.touch.writes == touch.writes &&
          use.touch.walk == touch.walk)
        same = &use;
    }
    if (!same)
      same = &uses.emplace_back(
          Use{.touch = touch, .users = {}, .needsMemory = touch.writes || !isWritten});
    same->users.set(count);
    same->latest = count;
  }
  ++count;
}

bool Sequence::meets(Range range, bool writes) const {
  return std::ranges::any_of(uses, [&](const Use &use) {
    return (writes || use.touch.writes) && use.touch.range.overlaps(range);
  });
}

void Sequence::forget(Range range) {
  for (Use &use : uses)
    use.isDead |= use.touch.writes && range.contains(use.touch.range);
}

/// The CPU runs the same code either way. A GPU's own variants are tuned, and its steps are not.
bool Sequence::pays(const Group &group) const {
  if (!isGpu)
    return group.steps.count() > 1;
  std::int64_t apart = -launchCost;
  std::int64_t instructions = 0;
  std::size_t rank = 1;
  for (std::size_t k = 0; k < count; ++k) {
    if (!group.steps[k])
      continue;
    if (group.steps.count() == 1)
      return held[k].traffic <= smallTraffic;
    apart += held[k].traffic + launchCost;
    rank = std::max(rank, held[k].step.launch.space.size());
    instructions += held[k].items * stepCost * std::ssize(held[k].step.launch.space);
  }
  std::int64_t traffic = 0;
  for (const Use &use : uses)
    if (use.needsMemory && !use.isDead && (use.users & group.steps).any())
      traffic += trafficOf(use.touch, held[use.latest].items);
  return std::max(traffic + traffic / (rank == 1 ? 16 : 4), instructions) < apart;
}

Sequence::Steps Sequence::chooseTogether() const {
  Steps together;
  for (const Group &group : count > 1 ? std::span(groups) : std::span<const Group>())
    if (pays(group))
      together |= group.steps;
  // The first failure must be found first, so no step that can fail may overtake another.
  const auto findOvertaker = [&] {
    std::size_t k = 0;
    for (bool isBehind = false; k < count; ++k)
      if (held[k].step.launch.answers() && std::exchange(isBehind, together[k]) && !together[k])
        break;
    return k;
  };
  for (std::size_t k = findOvertaker(); k < count; k = findOvertaker())
    together |=
        std::ranges::find_if(groups, [&](const Group &each) { return each.steps[k]; })->steps;
  return together.count() > 1 ? together : Steps();
}

void Sequence::addSweeps(const Group &group, Strand &strand) const {
  if (!isGpu || group.isSerial)
    return;
  for (const Use &use : uses) {
    const Held &user = held[use.latest];
    const bool isInput = !use.touch.writes && use.needsMemory;
    if ((isInput || use.isDead) && group.steps[use.latest] && user.traffic > smallTraffic &&
        use.touch.walk.fills(use.touch.range, user.items))
      (isInput ? strand.inputs : strand.dead)
          .push_back({use.touch.range.begin, static_cast<abi::U32>(use.touch.walk.width()),
                      static_cast<abi::U32>(user.items)});
  }
  if (strand.inputs.size() > mostPrefetches)
    strand.inputs.clear();
}

const Sequence::Plan &Sequence::take() {
  const Steps together = chooseTogether();
  plan.alone.clear();
  plan.together.clear();
  plan.strands.clear();
  std::array<std::uint32_t, mostSteps>
      positions; // NOLINT(*-member-init): only those that are set are read.
  for (std::size_t k = 0; k < count; ++k) {
    Step &step = held[k].step;
    step.launch.space = std::span(held[k].space).first(step.launch.space.size());
    step.launch.parameters = held[k].parameters.data();
    positions[k] = plan.together.size();
    (together[k] ? plan.together : plan.alone).push_back(step);
  }
  for (const Group &group : groups) {
    if ((group.steps & together).none())
      continue;
    Strand &strand = plan.strands.emplace_back(Strand{{}, group.isSerial, group.items});
    for (std::size_t k = 0; k < count; ++k)
      if (group.steps[k])
        strand.steps.push_back(positions[k]);
    addSweeps(group, strand);
  }
  count = room = 0;
  uses.clear();
  groups.clear();
  return plan;
}

} // namespace gpuc::runtime
