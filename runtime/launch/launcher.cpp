#include "runtime/launch/launcher.h"

#include <cstring>
#include <limits>

namespace gpuc::runtime {
namespace {

using abi::Direction;
using abi::Extent;
using abi::Slot;

std::uint64_t readWord(std::uintptr_t address) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void *>(address), sizeof word);
  return word;
}

} // namespace

void Launcher::run(Request &given, Result &result) {
  request = &given;
  card = &given.stream.card;
  descriptor = given.launch.descriptor;

  findObjects();
  result.isTurnedAway = false;
  result.wasRepeat = repeat(result);
  if (result.wasRepeat)
    return;

  findUses();
  formGroups();
  arrange();
  const std::uint64_t revision = readValues();
  judge();

  Reservation reservation(residency.reservations, streams, given.isAlone);
  reservation.reserve([&] { return plan(); });
  result.isTurnedAway = card->isGpu && residency.isRetired;
  if (result.isTurnedAway)
    return;
  checkObjections();
  // Up to here, nothing has changed.

  const auto movesData = [&] {
    return std::ranges::any_of(groups, [](const Group &each) { return each.temporary != nullptr; });
  };
  try {
    runPrepared(reservation, result);
    if (!movesData() && residency.revision() == revision && !(series && given.kernel.profile))
      remember();
    groups.clear();
  } catch (...) {
    if (movesData())
      reservation.unlocked([&] { given.stream.waitQuietly(); });
    for (const Group &group : groups)
      distrustWrites(group);
    groups.clear();
    throw;
  }
}

void Launcher::runPrepared(Reservation &reservation, Result &result) {
  for (Group &group : groups)
    place(reservation, group);
  placeTheRest();
  prepareStart();
  for (const Group &group : groups)
    copyIn(reservation, group);

  start(reservation, next, result);
  for (const Group &group : groups)
    noteWrites(group);
  if (std::ranges::none_of(groups, [](const Group &group) { return group.temporary != nullptr; }))
    return;

  // After a failure, bytes that were to be overwritten hold leftovers of other buffers.
  if (result.outcome.failure.site == 0)
    for (const Group &group : groups)
      copyOut(reservation, group);
  reservation.unlocked([&] { request->stream.wait(); });
}

void Launcher::prepareStart() {
  for (const Slot &slot : descriptor->slots) {
    if (slot.destination == Slot::parameters &&
        (slot.kind == Slot::Kind::Address || slot.kind == Slot::Kind::End)) {
      const std::uintptr_t value = slotValue(slot);
      std::memcpy(&next.parameters[slot.position], &value, sizeof value);
    }
  }
  next.scratchBytes = layOutScratch(*descriptor, *verdict, next.parameters.data());
  next.checksAll = descriptor->checksBounds && !verdict->areBoundsProved;
  const bool isFast = !next.checksAll && allowsFastVariant();
  next.variant = isFast ? abi::Variant::Fast : abi::Variant::General;

  next.isResident = true;
  next.canChain = next.failsLate = card->isGpu && !moves.empty();
  for (const Group &group : groups) {
    next.canChain &= group.temporary == nullptr;
    if (group.reach.empty())
      continue;
    next.isResident &= group.copy && group.isClaimed;
    next.failsLate &= next.isResident && residency.claims.regionOf(group.reach)->failsLate();
  }
}

void Launcher::start(Reservation &reservation, History::Start &prepared, Result &result) {
  Launch &launch = request->launch;
  launch.variant = prepared.variant;
  launch.scratchBytes = prepared.scratchBytes;
  launch.checksAll = prepared.checksAll;
  launch.parameters = prepared.parameters.data();
  const bool couldFailLate = launch.answers() && launch.canStartEarly();
  result.isUnanswered =
      couldFailLate && !prepared.failsLate && request->isChained && prepared.canChain;
  const bool failsLate = (couldFailLate && prepared.failsLate) || result.isUnanswered;
  result.hasWaited = !result.isUnanswered &&
                     (!prepared.isResident || launch.result || (launch.answers() && !failsLate));
  for (;;) {
    try {
      reservation.unlocked([&] {
        request->stream.run(launch, request->kernel, prepared.footprintBytes, failsLate,
                            result.outcome);
      });
      return;
    } catch (const OutOfMemory &) {
      // The device needs memory of its own, to reduce or to print.
      if (!residency.makeRoom(reservation, *card))
        throw;
    }
  }
}

std::string Launcher::nameOf(std::uint32_t object) const {
  return "'" + descriptor->objects[object].name + "'";
}

void Launcher::findObjects() {
  constexpr std::uint64_t mostBytes = std::uint64_t{1} << 56;
  objects.resize(descriptor->objects.size());
  objects[0] = {Range::of(request->closure, descriptor->objects[0].extent.unit)};
  for (std::uint32_t k = 1; k < objects.size(); ++k) {
    const abi::Object &object = descriptor->objects[k];
    const Extent &extent = object.extent;
    const std::uintptr_t parent = objects[object.parent].host.begin;
    const std::uintptr_t begin = readWord(parent + object.pointerOffset);
    if (begin == 0 && extent.kind == Extent::Kind::Fixed && extent.unit != 0)
      throw error(nameOf(k) + " is null");
    objects[k] = {};
    if (begin == 0)
      continue;

    std::uint64_t units = 1;
    std::uint64_t unit = extent.unit;
    if (extent.kind == Extent::Kind::EndPointer) {
      units = readWord(parent + extent.offset) - begin;
      unit = 1;
    } else if (extent.kind == Extent::Kind::Count) {
      units = readWord(parent + extent.offset);
    } else if (extent.kind == Extent::Kind::Function) {
      units = request->countFunctions[extent.function](
          reinterpret_cast<void *>(parent + extent.offset));
    }
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(units, unit, &bytes) || bytes >= mostBytes)
      throw error(nameOf(k) + " claims to have " +
                  std::to_string(static_cast<std::int64_t>(units)) +
                  " elements, which no memory holds; is its length initialised?");
    objects[k].host = {begin, begin + bytes};
  }
}

void Launcher::findUses() {
  uses.clear();
  for (std::uint32_t k = 0; k < objects.size(); ++k) {
    const Range whole = objects[k].host;
    const auto rangeOf = [&](const abi::Piece &piece) {
      const std::uintptr_t begin = whole.begin + piece.offset;
      return Range{begin, piece.bytes == abi::Piece::all ? whole.end : begin + piece.bytes};
    };
    const std::vector<abi::Piece> &pieces = descriptor->objects[k].pieces;
    for (const abi::Piece &piece : pieces)
      if (const Range host = rangeOf(piece); !host.empty())
        uses.push_back({k, &piece, host, rangeOf(pieces.front()).hull(rangeOf(pieces.back()))});
  }
}

/// They concern whole buffers, so that they do not depend on how exact a footprint is.
void Launcher::checkObjections() {
  for (const Use &use : uses) {
    const Direction direction = use.piece->direction;
    if (direction != Direction::Unused)
      if (const char *objection = residency.claims.objection(use.host, isWritten(direction)))
        throw error(nameOf(use.object) + " " + objection);
    if (descriptor->objects[use.object].isCopy && residency.repeatsStaleData(use.host))
      throw error(nameOf(use.object) +
                  " is captured by copy, and matches the out-of-date host side of resident data "
                  "that a kernel has written; capture it by reference");
  }
}

void Launcher::formGroups() {
  groups.clear();
  std::ranges::sort(uses, {}, [](const Use &use) { return use.window.begin; });
  for (const Use &use : uses) {
    if (groups.empty() || !groups.back().host.overlaps(use.window)) {
      groups.emplace_back();
      groups.back().host = use.window;
      groups.back().uses = {&use, 0};
    }
    Group &group = groups.back();
    group.host = group.host.hull(use.window);
    group.uses = {group.uses.data(), group.uses.size() + 1};
    group.hasSeveralObjects |= use.object != group.uses.front().object;
    group.isWritten |= isWritten(use.piece->direction);
    group.alignment =
        std::max<std::size_t>(group.alignment, descriptor->objects[use.object].alignment);
  }
}

void Launcher::arrange() {
  const auto distance = [](std::uintptr_t to, std::uintptr_t from) {
    return static_cast<std::int64_t>(to - from);
  };
  arrangement.objects.resize(objects.size());
  for (std::uint32_t k = 0; k < objects.size(); ++k)
    arrangement.objects[k] = {k, 0, static_cast<std::int64_t>(objects[k].host.size())};
  arrangement.values.clear();
  arrangement.valueSources.clear();
  for (const Group &group : groups) {
    if (!group.isWritten)
      continue;
    const std::uint32_t first = group.uses.front().object;
    const std::uintptr_t origin = objects[first].host.begin;
    for (const Use &use : group.uses) {
      arrangement.objects[use.object].memory = first;
      arrangement.objects[use.object].position = distance(objects[use.object].host.begin, origin);
    }
    for (const Slot &slot : descriptor->slots) {
      if (slot.kind != Slot::Kind::Value)
        continue;
      const std::uintptr_t begin = objects[slot.source].host.begin + slot.offset;
      if (group.host.overlaps({begin, begin + slot.bytes})) {
        arrangement.values.push_back(
            {first, distance(begin, origin), static_cast<std::int64_t>(slot.bytes)});
        arrangement.valueSources.push_back(slot.source);
      }
    }
  }
}

/// Returns the table's revision from before they were brought back.
std::uint64_t Launcher::readValues() {
  const auto placeOf = [&](const Slot &slot) {
    const std::uintptr_t begin = objects[slot.source].host.begin + slot.offset;
    return Range{begin, begin + slot.bytes};
  };
  Reservation reservation(residency.reservations, streams);
  const std::uint64_t revision = residency.revision();
  holds.clear();
  for (const Slot &slot : descriptor->slots)
    if (slot.kind == Slot::Kind::Value && residency.isStaleOnHost(placeOf(slot)))
      holds.push_back({placeOf(slot), true});
  if (!holds.empty())
    reservation.reserve([&] { return std::span(holds); });
  for (const Hold &hold : holds)
    residency.updateHost(reservation, hold.range);

  next.parameters.assign(descriptor->parameterBytes, std::byte{});
  for (const Slot &slot : descriptor->slots) {
    if (slot.kind == Slot::Kind::Size && slot.destination == Slot::parameters) {
      const std::uint64_t size = objects[slot.source].host.size();
      std::memcpy(&next.parameters[slot.position], &size, sizeof size);
    } else if (slot.kind == Slot::Kind::Value) {
      std::memcpy(&next.parameters[slot.position], placeOf(slot).data(), slot.bytes);
    }
  }
  return revision;
}

void Launcher::judge() {
  History &history = request->history;
  const std::byte *parameters = next.parameters.data();
  const std::span<const abi::Axis> space = request->launch.space;
  const auto adopt = [&](const Verdict &given) {
    verdict = &given;
    findMoves();
  };
  series = nullptr;
  if (history.series.hasAny())
    series =
        history.series.find(history.verdicts.keyOf(*descriptor, parameters, space, arrangement));
  if (series) {
    adopt(series->verdict);
    series = canAffordSeries() ? series : nullptr;
  }
  // A profile needs the launch's own footprint.
  if (series && !request->kernel.profile)
    return;

  adopt(history.verdicts.judge(*descriptor, parameters, space, arrangement));
  next.footprintBytes = 0;
  for (const Move &move : moves)
    next.footprintBytes += move.host.size();
  if (series)
    adopt(series->verdict);
  else if (const std::vector<std::int64_t> *key = history.verdicts.newKey())
    history.series.note(*descriptor, *key, arrangement, *verdict);
}

void Launcher::findMoves() {
  moves.clear();
  for (Group &group : groups) {
    group.reach = {};
    group.moveCount = 0;
    group.firstMove = moves.size();
    const auto add = [&](const Use &use, Range host, bool isWrite) {
      group.reach = group.moveCount++ == 0 ? host : group.reach.hull(host);
      moves.push_back({use.object, host, isWrite});
    };
    for (const Use &use : group.uses) {
      if (hasParts(descriptor->objects[use.object])) {
        const Parts &parts = verdict->parts[use.object];
        for (const bool isWrite : {false, true})
          for (const Range part : isWrite ? parts.written : parts.needed)
            add(use, {use.host.begin + part.begin, use.host.begin + part.end}, isWrite);
        continue;
      }
      if (use.piece->direction != Direction::Unused && !isCovered(use))
        add(use, use.host, false);
      if (isWritten(use.piece->direction))
        add(use, use.host, true);
    }
    // The optimiser may read any part of an object whose size it knows.
    for (const Use &use : group.uses)
      if (!hasParts(descriptor->objects[use.object]))
        group.reach = group.reach.empty() ? use.window : group.reach.hull(use.window);
  }
}

bool Launcher::allowsFastVariant() const {
  if (!descriptor->hasFastVariant)
    return false;
  for (const Group &group : groups)
    if (group.hasSeveralObjects && group.isWritten)
      return false;
  if (!descriptor->isForGpu)
    return true;

  // A thread computes its indices before it finds that they lie beyond the end.
  constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max() - (1 << 16);
  for (const abi::Axis &axis : request->launch.space)
    if (axis.lower < -limit || axis.count > limit || axis.lower + axis.count > limit)
      return false;
  for (const Use &use : uses)
    if (objects[use.object].device % abi::wideAccess != 0)
      return false;
  return verdict->areRunsAligned;
}

} // namespace gpuc::runtime
