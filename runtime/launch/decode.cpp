#include "runtime/launch/decode.h"

#include <cstring>

namespace gpuc::runtime {
namespace {

using abi::Extent;
using abi::Slot;

std::uint64_t readWord(std::uintptr_t address) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void *>(address), sizeof word);
  return word;
}

Range placeOf(const Slot &value, std::span<const Range> objects) {
  return Range::of(objects[value.source].data() + value.offset, value.bytes);
}

void findUses(const abi::Descriptor &descriptor, Operands &operands) {
  operands.uses.clear();
  for (std::uint32_t k = 0; k < operands.objects.size(); ++k) {
    const Range whole = operands.objects[k];
    const auto rangeOf = [&](const abi::Piece &piece) {
      const std::uintptr_t begin = whole.begin + piece.offset;
      return Range{begin, piece.bytes == abi::Piece::all ? whole.end : begin + piece.bytes};
    };
    const std::vector<abi::Piece> &pieces = descriptor.objects[k].pieces;
    for (const abi::Piece &piece : pieces)
      if (const Range host = rangeOf(piece); !host.empty())
        operands.uses.push_back(
            {k, &piece, host, rangeOf(pieces.front()).hull(rangeOf(pieces.back()))});
  }
  std::ranges::sort(operands.uses, {}, [](const Use &use) { return use.window.begin; });
}

void formSets(const abi::Descriptor &descriptor, Operands &operands) {
  operands.sets.clear();
  for (const Use &use : operands.uses) {
    if (operands.sets.empty() || !operands.sets.back().host.overlaps(use.window))
      operands.sets.push_back({use.window, {&use, 0}});
    AliasSet &set = operands.sets.back();
    set.host = set.host.hull(use.window);
    set.uses = {set.uses.data(), set.uses.size() + 1};
    set.hasSeveralObjects |= use.object != set.uses.front().object;
    set.isWritten |= isWritten(use.piece->direction);
    set.alignment = std::max<std::size_t>(set.alignment, descriptor.objects[use.object].alignment);
  }
}

/// Tells the solver how the objects and values of each written set lie to each other.
void arrange(const abi::Descriptor &descriptor, Operands &operands) {
  const std::span<const Range> objects = operands.objects;
  Arrangement &arrangement = operands.arrangement;
  arrangement.objects.resize(objects.size());
  for (std::uint32_t k = 0; k < objects.size(); ++k)
    arrangement.objects[k] = {k, 0, static_cast<std::int64_t>(objects[k].size())};
  arrangement.values.clear();
  arrangement.valueSources.clear();
  for (const AliasSet &set : operands.sets) {
    if (!set.isWritten)
      continue;
    const std::uint32_t first = set.uses.front().object;
    const auto inSet = [&](Range host) {
      return solver::Place{first, static_cast<std::int64_t>(host.begin - objects[first].begin),
                           static_cast<std::int64_t>(host.size())};
    };
    for (const Use &use : set.uses)
      arrangement.objects[use.object] = inSet(objects[use.object]);
    for (const Slot &slot : descriptor.slots) {
      if (slot.kind == Slot::Kind::Value && set.host.overlaps(placeOf(slot, objects))) {
        arrangement.values.push_back(inSet(placeOf(slot, objects)));
        arrangement.valueSources.push_back(slot.source);
      }
    }
  }
}

} // namespace

std::span<const Range> Decoder::findObjects(const Request &request) {
  constexpr std::uint64_t mostBytes = std::uint64_t{1} << 56;
  std::vector<Range> &objects = operands.objects;
  objects.resize(request.descriptor.objects.size());
  objects[0] = Range::of(request.closure, request.descriptor.objects[0].extent.unit);
  for (std::uint32_t k = 1; k < objects.size(); ++k) {
    const abi::Object &object = request.descriptor.objects[k];
    const Extent &extent = object.extent;
    const std::uintptr_t parent = objects[object.parent].begin;
    const std::uintptr_t begin = readWord(parent + object.pointerOffset);
    if (begin == 0 && extent.kind == Extent::Kind::Fixed && extent.unit != 0)
      throw error(request.nameOf(k) + " is null");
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
      units =
          request.countFunctions[extent.function](reinterpret_cast<void *>(parent + extent.offset));
    }
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(units, unit, &bytes) || bytes >= mostBytes)
      throw error(request.nameOf(k) + " claims to have " +
                  std::to_string(static_cast<std::int64_t>(units)) +
                  " elements, which no memory holds; is its length initialised?");
    objects[k] = {begin, begin + bytes};
  }
  return objects;
}

const Operands &Decoder::decode(const Request &request, ThreadMemory &memory) {
  findUses(request.descriptor, operands);
  formSets(request.descriptor, operands);
  arrange(request.descriptor, operands);
  readValues(request.descriptor, memory);
  return operands;
}

/// An earlier kernel may have written a value that this one takes as a parameter.
void Decoder::readValues(const abi::Descriptor &descriptor, ThreadMemory &memory) {
  const std::span<const Range> objects = operands.objects;
  const auto isValue = [](const Slot &slot) { return slot.kind == Slot::Kind::Value; };
  std::vector<Hold> holds;
  Reservation reservation = memory.lock();
  operands.revision = memory.residency.revision();
  if (std::ranges::any_of(descriptor.slots, [&](const Slot &slot) {
        return isValue(slot) && memory.residency.needsFetch(placeOf(slot, objects));
      })) {
    // The others must not be closed while the lock is free.
    for (const Slot &slot : descriptor.slots)
      if (isValue(slot))
        holds.push_back({placeOf(slot, objects), true});
    reservation.reserve([&] { return std::span(holds); });
  }
  for (const Hold &hold : holds)
    memory.residency.updateHost(reservation, hold.range);

  operands.parameters.assign(descriptor.parameterBytes, std::byte{});
  copyValues(descriptor, objects, operands.parameters.data());
  for (const Slot &slot : descriptor.slots) {
    if (slot.kind == Slot::Kind::Size && slot.destination == Slot::parameters) {
      const std::uint64_t size = objects[slot.source].size();
      std::memcpy(&operands.parameters[slot.position], &size, sizeof size);
    }
  }
}

void copyValues(const abi::Descriptor &descriptor, std::span<const Range> objects,
                std::byte *parameters) {
  for (const Slot &slot : descriptor.slots)
    if (slot.kind == Slot::Kind::Value)
      std::memcpy(parameters + slot.position, placeOf(slot, objects).data(), slot.bytes);
}

} // namespace gpuc::runtime
