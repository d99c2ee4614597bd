#include "runtime/launch/decode.h"

#include <cstring>

namespace gpuc::runtime {
namespace {

using abi::Slot;

void addUses(std::uint32_t object, std::span<const abi::Piece> pieces, const Followed &found,
             std::vector<Use> &uses) {
  const std::uintptr_t pointer = found.range.begin;
  const auto rangeOf = [&](const abi::Piece &piece) {
    return piece.bytes == abi::Piece::all
               ? found.whole()
               : Range{pointer + piece.offset, pointer + piece.offset + piece.bytes};
  };
  for (const abi::Piece &piece : pieces) {
    const Range host = rangeOf(piece);
    if (pointer == 0 || host.empty())
      continue;
    Range window = rangeOf(pieces.front()).hull(rangeOf(pieces.back()));
    // If the launch uses that neighbour too, the two then keep their distance.
    window.begin -= found.mayEndNeighbour ? 1 : 0;
    uses.push_back({object, &piece, host, window, pointer});
  }
}

/// Sorts the ranges, and makes one of any two neighbours whose gap it `bridges`.
void join(std::vector<Range> &ranges, bool (*bridges)(Range gap)) {
  std::ranges::sort(ranges, {}, &Range::begin);
  std::size_t kept = 0;
  for (const Range next : ranges) {
    if (kept != 0 && bridges({ranges[kept - 1].end, next.begin}))
      ranges[kept - 1] = ranges[kept - 1].hull(next);
    else
      ranges[kept++] = next;
  }
  ranges.resize(kept);
}

/// Pointers into one array must keep their distances on the device. Where the table of allocations
/// does not know the arrays, any two pointers or views with nothing but valid memory between them
/// may be such.
void keepDistances(const abi::Descriptor &descriptor, std::span<const Followed> found,
                   Operands &operands) {
  using Kind = abi::Extent::Kind;
  std::vector<Range> arrays, suspects;
  const auto add = [&](std::uint32_t object, const Followed &each, Range bytes) {
    const abi::Object &described = descriptor.objects[object];
    if (!described.isAddressObserved || each.range.begin == 0)
      return;
    const Kind kind = described.extent.kind;
    const bool isView =
        kind == Kind::Count || kind == Kind::Function || (kind == Kind::Fixed && described.isRow);
    const Target target = isView ? targetOf(bytes.begin) : Target{each.kind, bytes};
    if (target.kind != Target::Kind::Known)
      suspects.push_back(bytes);
    else if (kind != Kind::Pointee)
      arrays.push_back(bytes.hull(target.range));
  };
  for (std::uint32_t k = 1; k < found.size(); ++k)
    add(k, found[k], operands.objects[k].whole().hull(found[k].range));
  for (const Rows &rows : operands.rows)
    for (const Rows::Group &group : rows.groups)
      add(rows.object, group.first, group.first.whole());
  join(suspects, [](Range gap) { return gap.begin >= gap.end || isMapped(gap); });
  arrays.insert(arrays.end(), suspects.begin(), suspects.end());
  join(arrays, [](Range gap) { return gap.begin > gap.end; });
  for (Use &use : operands.uses)
    for (auto array = std::ranges::upper_bound(arrays, use.window.begin, {}, &Range::end);
         array != arrays.end() && array->overlaps(use.window); ++array)
      use.window = use.window.hull(*array);
}

void findUses(const abi::Descriptor &descriptor, std::span<const Followed> found,
              Operands &operands) {
  operands.uses.clear();
  for (std::uint32_t k = 0; k < operands.objects.size(); ++k)
    addUses(k, descriptor.objects[k].pieces, operands.objects[k], operands.uses);
  for (const Rows &rows : operands.rows)
    for (const Rows::Group &group : rows.groups)
      addUses(rows.object, descriptor.objects[rows.object].pieces, group.first, operands.uses);
  keepDistances(descriptor, found, operands);
  std::ranges::sort(operands.uses, {}, [](const Use &use) { return use.window.begin; });
}

/// Each copy has a price at every launch, and a thread keeps only a few thousand.
void choosePacked(Operands &operands) {
  constexpr std::ptrdiff_t mostSeparateRows = 2048;
  constexpr std::size_t largestPacked = std::size_t{1} << 20;
  const auto isSmallRow = [](const AliasSet &set) {
    return set.hasRows && !set.hasSeveralObjects && set.host.size() < largestPacked;
  };
  if (std::ranges::count_if(operands.sets, isSmallRow) > mostSeparateRows)
    for (AliasSet &set : operands.sets)
      set.isPacked = isSmallRow(set);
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
    set.hasRows |= descriptor.objects[use.object].isRow;
    set.alignment = std::max<std::size_t>(set.alignment, descriptor.objects[use.object].alignment);
  }
}

/// Tells the solver how the objects and values of each written set lie to each other.
void arrange(const abi::Descriptor &descriptor, Operands &operands) {
  const std::span<const Followed> objects = operands.objects;
  Arrangement &arrangement = operands.arrangement;
  arrangement.objects.resize(objects.size());
  for (std::uint32_t k = 0; k < objects.size(); ++k)
    arrangement.objects[k] = {k, 0, static_cast<std::int64_t>(objects[k].range.size()),
                              objects[k].before};
  arrangement.values.clear();
  arrangement.valueSources.clear();
  const auto isRow = [&](const Use &use) { return descriptor.objects[use.object].isRow; };
  for (const AliasSet &set : operands.sets) {
    if (!set.isWritten)
      continue;
    const auto first = std::ranges::find_if_not(set.uses, isRow);
    const auto positionOf = [&](Range host) {
      return static_cast<std::int64_t>(host.begin - first->pointer);
    };
    for (const Use &use : set.uses) {
      if (isRow(use))
        continue;
      arrangement.objects[use.object].memory = first->object;
      arrangement.objects[use.object].position = positionOf(objects[use.object].range);
    }
    for (const Slot &slot : descriptor.slots) {
      const Range value = slot.kind == Slot::Kind::Value ? placeOf(slot, objects) : Range();
      if (!set.host.overlaps(value))
        continue;
      for (const Use &use : set.uses)
        if (isRow(use) && isWritten(use.piece->direction) && use.host.overlaps(value))
          refuseWrittenValue(descriptor.objects[slot.source].name,
                             descriptor.objects[use.object].name);
      if (first == set.uses.end())
        continue;
      arrangement.values.push_back(
          {first->object, positionOf(value), static_cast<std::int64_t>(value.size())});
      arrangement.valueSources.push_back(slot.source);
    }
  }
}

void fillExtents(const abi::Descriptor &descriptor, Operands &operands) {
  for (const Slot &slot : descriptor.slots) {
    if (slot.kind != Slot::Kind::Size && slot.kind != Slot::Kind::Before &&
        slot.kind != Slot::Kind::IsSet)
      continue;
    const Followed &object = operands.objects[slot.source];
    const std::uint64_t word = slot.kind == Slot::Kind::Size ? object.range.size()
                               : slot.kind == Slot::Kind::Before
                                   ? static_cast<std::uint64_t>(object.before)
                                   : object.range.begin != 0;
    std::memcpy(&operands.parameters[slot.position], &word, sizeof word);
  }
}

} // namespace

Range placeOf(const Slot &value, std::span<const Followed> objects) {
  const std::uintptr_t begin = objects[value.source].range.begin;
  return begin == 0 ? Range() : Range{begin + value.offset, begin + value.offset + value.bytes};
}

std::span<const Followed> Decoder::findObjects(const Request &request) {
  const std::vector<abi::Object> &objects = request.descriptor.objects;
  found.resize(objects.size());
  found[0] = {Range::of(request.closure, objects[0].extent.unit)};
  static constexpr Followed none;
  const Followed *hint = &none;
  for (std::uint32_t k = 1; k < objects.size(); ++k) {
    // An assignment would read the narrow fields back as one word, which stalls the core.
    ::new (&found[k]) Followed(
        objects[k].isRow ? Followed()
                         : follow(request, k, found[objects[k].parent].range.begin, *hint));
    if (objects[k].extent.kind == abi::Extent::Kind::Allocation && found[k].before == 0 &&
        !found[k].mayEndNeighbour)
      hint = &found[k];
  }
  return found;
}

const Operands &Decoder::decode(const Request &request, Reaches &reaches, ThreadMemory &memory) {
  const abi::Descriptor &descriptor = request.descriptor;
  operands.objects = found;
  std::vector<Rows> earlier = std::exchange(operands.rows, {});
  readValues(descriptor, memory);
  fillExtents(descriptor, operands);
  for (std::uint32_t k = 0; k < found.size(); ++k) {
    const auto reach = [&] { return reaches.of(request, operands.parameters.data(), k); };
    if (const abi::Extent &extent = descriptor.objects[k].extent;
        extent.kind == abi::Extent::Kind::Allocation && mayBeDisplaced(found[k], extent.unit))
      relocate(reach(), extent.unit, operands.objects[k]);
    if (operands.objects[k].kind != Target::Kind::Known)
      measureByFootprint(request, k, reach(), operands.objects[k]);
    if (operands.objects[k] != found[k])
      fillExtents(descriptor, operands);
    if (descriptor.objects[k].elementBytes != 0 && !descriptor.objects[k].isRow)
      findRows(request, k, operands.objects[k], reach(), memory, earlier, operands.rows);
  }
  findUses(descriptor, found, operands);
  formSets(descriptor, operands);
  choosePacked(operands);
  arrange(descriptor, operands);
  return operands;
}

/// An earlier kernel may have written a value that this one takes as a parameter.
void Decoder::readValues(const abi::Descriptor &descriptor, ThreadMemory &memory) {
  const std::span<const Followed> objects = operands.objects;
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
}

void copyValues(const abi::Descriptor &descriptor, std::span<const Followed> objects,
                std::byte *parameters) {
  for (const Slot &slot : descriptor.slots)
    if (slot.kind == Slot::Kind::Value && objects[slot.source].range.begin != 0)
      std::memcpy(parameters + slot.position, placeOf(slot, objects).data(), slot.bytes);
}

} // namespace gpuc::runtime
