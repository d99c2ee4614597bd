#include "runtime/launcher.h"

#include <gpuc/error.hpp>

#include <cstring>
#include <limits>

namespace gpuc::runtime {
namespace {

using bundler::Direction;
using bundler::Extent;
using bundler::Slot;

constexpr std::size_t blockAlignment = 256;
constexpr std::uint64_t addressSpace = std::uint64_t{1} << 56;

std::uint64_t readWord(std::uintptr_t address) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void *>(address), sizeof word);
  return word;
}

std::uintptr_t addressOf(const std::byte *pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

} // namespace

Outcome Launcher::run(Device &target, Launch launch, const void *closure,
                      const bundler::CountFunction *countFunctions, History &history) {
  struct ReleaseTemporaries {
    std::vector<Group> &groups;
    ~ReleaseTemporaries() { groups.clear(); }
  } release{groups};
  device = &target;
  descriptor = launch.descriptor;

  findObjects(closure, countFunctions);
  for (History::Repeat &earlier : history.repeats) {
    if (!repeats(earlier, launch))
      continue;
    launch.variant = earlier.variant;
    launch.checksAll = earlier.checksAll;
    launch.parameters = earlier.parameters.data();
    return start(launch, false);
  }

  const std::uint64_t revision = residency.revision();
  findUses();
  formGroups();
  arrange();
  readValues();
  verdict = &history.verdicts.judge(*descriptor, parameters.data(), launch.space, arrangement);
  // Up to here, nothing has changed.

  for (Group &group : groups)
    place(group);
  placeTheRest();
  fillAddresses();

  for (const Group &group : groups)
    if (!group.resident || !group.resident->staleOnDevice.empty())
      copyIn(group);

  launch.checksAll = descriptor->checksBounds && !verdict->areBoundsProved;
  const bool fast = !launch.checksAll && allowsFastVariant(launch.space);
  launch.variant = fast ? bundler::Variant::Fast : bundler::Variant::General;
  launch.parameters = parameters.data();
  const bool movesData =
      std::ranges::any_of(groups, [](const Group &group) { return group.temporary != nullptr; });
  Outcome outcome = start(launch, movesData);
  // After a failure, bytes that were to be overwritten hold leftovers of other buffers.
  for (const Group &group : groups)
    if (group.isWritten && (outcome.failure.site == 0 || group.resident))
      copyOut(group);
  if (!movesData && residency.revision() == revision)
    remember(history, launch);
  return outcome;
}

bool Launcher::repeats(const History::Repeat &earlier, const Launch &launch) const {
  if (earlier.revision != residency.revision() ||
      !std::ranges::equal(earlier.space, launch.space) ||
      !std::equal(objects.begin(), objects.end(), earlier.objects.begin(),
                  [](const Object &object, Range host) { return object.host == host; }))
    return false;
  return std::ranges::all_of(descriptor->slots, [&](const Slot &slot) {
    return slot.kind != Slot::Kind::Value ||
           std::memcmp(&earlier.parameters[slot.position],
                       objects[slot.source].host.data() + slot.offset, slot.bytes) == 0;
  });
}

void Launcher::remember(History &history, const Launch &launch) const {
  std::swap(history.repeats[0], history.repeats[1]);
  History::Repeat &latest = history.repeats[0];
  latest.revision.reset();
  latest.objects.clear();
  for (const Object &object : objects)
    latest.objects.push_back(object.host);
  latest.space.assign(launch.space.begin(), launch.space.end());
  latest.parameters = parameters;
  latest.variant = launch.variant;
  latest.checksAll = launch.checksAll;
  latest.revision = residency.revision();
}

Outcome Launcher::start(const Launch &launch, bool movesData) {
  Outcome outcome = device->run(launch);
  ++report.launches;
  report.generalLaunches += launch.variant == bundler::Variant::Fast ? 0 : 1;
  if (movesData)
    device->synchronize();
  early = !movesData && !launch.answers() && !launch.result;
  return outcome;
}

std::string Launcher::nameOf(std::uint32_t object) const {
  return "'" + descriptor->objects[object].name + "'";
}

void Launcher::findObjects(const void *closure, const bundler::CountFunction *countFunctions) {
  objects.assign(descriptor->objects.size(), {});
  objects[0].host = Range::of(closure, descriptor->objects[0].extent.unit);
  for (std::uint32_t k = 1; k < objects.size(); ++k) {
    const bundler::Object &object = descriptor->objects[k];
    const Extent &extent = object.extent;
    const std::uintptr_t parent = objects[object.parent].host.begin;
    const std::uintptr_t begin = readWord(parent + object.pointerOffset);
    if (begin == 0 && extent.kind == Extent::Kind::Fixed && extent.unit != 0)
      throw error(nameOf(k) + " is null");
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
      units = countFunctions[extent.function](reinterpret_cast<void *>(parent + extent.offset));
    }
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(units, unit, &bytes) || bytes >= addressSpace)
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
    const auto rangeOf = [&](const bundler::Piece &piece) {
      const std::uintptr_t begin = whole.begin + piece.offset;
      return Range{begin, piece.bytes == bundler::Piece::all ? whole.end : begin + piece.bytes};
    };
    const std::vector<bundler::Piece> &pieces = descriptor->objects[k].pieces;
    for (const bundler::Piece &piece : pieces) {
      const Range host = rangeOf(piece);
      if (host.empty())
        continue;
      const bool isUsed = piece.direction != Direction::Unused;
      const bool writes = isWritten(piece.direction);
      if (const char *objection = isUsed ? residency.objection(host, writes) : nullptr)
        throw error(nameOf(k) + " " + objection);
      if (descriptor->objects[k].isCopy && residency.repeatsStaleData(host))
        throw error(nameOf(k) + " is captured by copy, and matches the out-of-date host side of "
                                "resident data that a kernel has written; capture it by reference");
      uses.push_back(
          {k, &piece, host, rangeOf(pieces.front()).hull(rangeOf(pieces.back())), isUsed, writes});
    }
  }
}

void Launcher::formGroups() {
  std::ranges::sort(uses, {}, [](const Use &use) { return use.window.begin; });
  for (Use &use : uses) {
    if (groups.empty() || !groups.back().host.overlaps(use.window)) {
      groups.emplace_back();
      groups.back().host = use.window;
      groups.back().uses = {&use, 0};
    }
    Group &group = groups.back();
    group.host = group.host.hull(use.window);
    group.uses = {group.uses.data(), group.uses.size() + 1};
    group.hasSeveralObjects |= use.object != group.uses.front().object;
    group.isWritten |= use.comesOut;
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

void Launcher::readValues() {
  parameters.assign(descriptor->parameterBytes, std::byte{});
  for (const Slot &slot : descriptor->slots) {
    if (slot.kind == Slot::Kind::Size && slot.destination == Slot::parameters) {
      const std::uint64_t size = objects[slot.source].host.size();
      std::memcpy(&parameters[slot.position], &size, sizeof size);
    }
    if (slot.kind != Slot::Kind::Value)
      continue;
    const std::uintptr_t begin = objects[slot.source].host.begin + slot.offset;
    const Range value{begin, begin + slot.bytes};
    residency.updateHost(value);
    std::memcpy(&parameters[slot.position], value.data(), slot.bytes);
  }
}

void Launcher::place(Group &group) {
  std::size_t alignment = 1;
  for (const Use &use : group.uses)
    alignment = std::max<std::size_t>(alignment, descriptor->objects[use.object].alignment);

  if (device->worksInPlace()) {
    group.device = group.host.data();
  } else if (Residency::Copy *copy = residency.find(group.host);
             copy && ((addressOf(copy->device) - copy->range.begin) & (alignment - 1)) == 0) {
    group.resident = copy;
    group.device = copy->translate(group.host.begin);
  } else {
    // The first object starts as well aligned as the others' alignment allows.
    const std::uint32_t first = group.uses.front().object;
    const std::uintptr_t anchor = objects[first].host.begin / alignment * alignment;
    const std::size_t modulus = std::max(alignment, blockAlignment);
    const std::size_t lead = (group.host.begin - anchor) % modulus;
    group.temporary =
        pool.allocate(modulus - blockAlignment + lead + group.host.size(), nameOf(first));
    group.device = group.temporary.get() + -addressOf(group.temporary.get()) % modulus + lead;
  }
  for (const Use &use : group.uses)
    objects[use.object].device = group.translate(objects[use.object].host.begin);
}

/// The kernel never accesses these objects through their addresses, but may compare them.
void Launcher::placeTheRest() {
  for (Object &object : objects) {
    if (object.device != 0 || object.host.begin == 0)
      continue;
    object.device = object.host.begin | (device->worksInPlace() ? 0 : addressSpace);
    for (const Group &group : groups)
      if (group.host.contains(object.host))
        object.device = group.translate(object.host.begin);
  }
}

std::uintptr_t Launcher::slotValue(const Slot &slot) const {
  const Object &object = objects[slot.source];
  return object.device + (slot.kind == Slot::Kind::End ? object.host.size() : 0);
}

void Launcher::fillAddresses() {
  for (const Slot &slot : descriptor->slots) {
    if (slot.destination == Slot::parameters &&
        (slot.kind == Slot::Kind::Address || slot.kind == Slot::Kind::End)) {
      const std::uintptr_t value = slotValue(slot);
      std::memcpy(&parameters[slot.position], &value, sizeof value);
    }
  }
}

bool Launcher::allowsFastVariant(std::span<const bundler::Axis> space) const {
  if (!descriptor->hasFastVariant)
    return false;
  for (const Group &group : groups)
    if (group.hasSeveralObjects && group.isWritten)
      return false;
  if (!descriptor->isForGpu)
    return true;

  // A thread computes its indices before it finds that they lie beyond the end.
  constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max() - (1 << 16);
  for (const bundler::Axis &axis : space)
    if (axis.lower < -limit || axis.count > limit || axis.lower + axis.count > limit)
      return false;
  for (const Use &use : uses)
    if (objects[use.object].device % bundler::wideAccess != 0)
      return false;
  return verdict->areStreamsAligned;
}

} // namespace gpuc::runtime
