#include "runtime/launch/pointers.h"

#include "runtime/allocations/heap.h"
#include "runtime/allocations/symbols.h"
#include "runtime/memory/guard.h"
#include "runtime/support/census.h"
#include "runtime/support/mappings.h"

#include <cstring>
#include <gpuc/error.hpp>

namespace gpuc::runtime {
namespace {

using Kind = abi::Extent::Kind;

constexpr std::uint64_t mostBytes = std::uint64_t{1} << 56;

std::uintptr_t readWord(std::uintptr_t address) {
  std::uintptr_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void *>(address), sizeof word);
  return word;
}

/// Of a long range, only the ends are tried for the program's own protection.
bool isAccessible(Range range) {
  const Range live{reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)),
                   census::ownStack().end};
  const auto isOpen = [](std::uintptr_t byte) {
    return isReadable(byte) || Guard::reaches({byte, byte + 1}, Protection::Open);
  };
  return (census::ownStack().contains(live) && live.contains(range)) ||
         (isMapped(range) && isOpen(range.begin) && isOpen(range.end - 1));
}

/// Returns the function that a call through the pointer at `place` leads to, or 0.
std::uintptr_t targetOfCall(std::uintptr_t place, const abi::Extent &callee) {
  const std::uintptr_t pointer = readWord(place);
  return callee.offset < 0 ? pointer : readWord(pointer + callee.offset);
}

[[noreturn]] void refuseFreed(const Request &request, std::uint32_t object) {
  throw error(request.nameOf(object) +
              " points to memory that has been freed; keep it until after the launch");
}

bool isLive(Range range, const Target &target) {
  return range.begin <= range.end &&
         (target.kind == Target::Kind::Known
              ? target.range.contains(range)
              : target.kind == Target::Kind::Unknown && isAccessible(range));
}

/// The launch itself reads an object's values, and the pointers in it. Returns false if the pointer
/// must count as null for that.
bool isUsable(const Request &request, std::uint32_t object, Range range) {
  const Target target = targetOf(range.begin);
  if (isLive(range, target))
    return true;
  const abi::Descriptor &descriptor = request.descriptor;
  if (!descriptor.objects[object].isCompared)
    return false;
  const auto isValue = [&](const abi::Slot &slot) {
    return slot.kind == abi::Slot::Kind::Value && slot.source == object;
  };
  if (descriptor.objects[object].pieces.empty() &&
      std::ranges::none_of(descriptor.slots, isValue) &&
      std::ranges::count(descriptor.objects, object, &abi::Object::parent) == 0)
    return true;
  if (target.kind == Target::Kind::Freed)
    refuseFreed(request, object);
  throw error(request.nameOf(object) + " does not point to a whole object of " +
              std::to_string(range.size()) +
              " bytes; initialise it, or make it null if the kernel does not follow it");
}

Followed within(Range allocation, std::uintptr_t pointer) {
  return {{pointer, allocation.end}, static_cast<std::int64_t>(pointer - allocation.begin)};
}

Followed intoAllocation(std::uintptr_t pointer, std::uint64_t unit, const Followed &hint) {
  if (hint.whole().contains({pointer, pointer + 1}))
    return within(hint.whole(), pointer);
  const Target target = targetOf(pointer);
  if (target.kind == Target::Kind::Known) {
    Followed found = within(target.range, pointer);
    found.mayEndNeighbour = target.mayEndNeighbour;
    return found;
  }
  return beforeBlock(pointer, unit).value_or(Followed{{pointer, pointer}, 0, target.kind});
}

std::uint64_t bytesOf(const Request &request, std::uint32_t object, std::uintptr_t parent,
                      std::uintptr_t begin) {
  const abi::Extent &extent = request.descriptor.objects[object].extent;
  std::uint64_t units = 1;
  if (extent.kind == Kind::EndPointer)
    units = readWord(parent + extent.offset) - begin;
  else if (extent.kind == Kind::Count || extent.kind == Kind::Text)
    units = readWord(parent + extent.offset) + (extent.kind == Kind::Text ? 1 : 0);
  else if (extent.kind == Kind::Function)
    units = reinterpret_cast<abi::CountFunction>(const_cast<void *>(
        request.hostSymbols[extent.function]))(reinterpret_cast<void *>(parent + extent.offset));
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(units, extent.kind == Kind::EndPointer ? 1 : extent.unit, &bytes) ||
      bytes >= mostBytes)
    throw error(request.nameOf(object) + " claims to have " +
                std::to_string(static_cast<std::int64_t>(units)) +
                " elements, which no memory holds; is its length initialised?");
  return bytes;
}

} // namespace

std::optional<Followed> beforeBlock(std::uintptr_t pointer, std::uint64_t unit) {
  const std::optional<Range> next = heap::blockAround(pointer + unit);
  if (next && next->begin == pointer + unit)
    return within(*next, pointer);
  return std::nullopt;
}

/// A `Dispatch` begins where its pointer is kept, which for a virtual table is the object itself.
Followed follow(const Request &request, std::uint32_t object, std::uintptr_t parent,
                const Followed &hint) {
  const abi::Object &described = request.descriptor.objects[object];
  const abi::Extent &extent = described.extent;
  if (parent == 0)
    return {};
  const auto symbol = [&] {
    return reinterpret_cast<std::uintptr_t>(request.hostSymbols[extent.function]);
  };
  if (extent.kind == Kind::Callee)
    return {targetOfCall(parent, extent) == symbol() ? Range{parent, parent + extent.unit}
                                                     : Range()};
  const std::uintptr_t place = parent + described.pointerOffset;
  const std::uintptr_t begin = extent.kind == Kind::Global ? symbol() : readWord(place);
  if (begin == 0 && (extent.kind == Kind::Fixed || extent.kind == Kind::Global) &&
      extent.unit != 0 && !described.isRow)
    throw error(request.nameOf(object) + " is null");
  if (begin == 0)
    return {};
  if (extent.kind == Kind::Dispatch)
    return {{place, place}};
  if (extent.kind == Kind::Allocation)
    return intoAllocation(begin, extent.unit, hint);
  const Range range{begin, begin + bytesOf(request, object, parent, begin)};
  // The kernel checks the bounds of a row.
  if (extent.kind == Kind::Pointee && described.isRow)
    return {isLive(range, targetOf(begin)) ? range : Range{begin, begin}};
  if (extent.kind == Kind::Pointee)
    return {isUsable(request, object, range) ? range : Range()};
  if (extent.kind == Kind::Fixed && !range.empty() && isFreed(begin))
    refuseFreed(request, object);
  return {range};
}

Followed followIfValid(const Request &request, std::uint32_t object, std::uintptr_t parent) try {
  const Followed found = follow(request, object, parent);
  if (found.range.empty() || request.descriptor.objects[object].extent.isOfPointer())
    return found;
  const Target target = targetOf(found.range.begin);
  return target.range.contains(found.range) ||
                 (target.kind != Target::Kind::Freed && isAccessible(found.range))
             ? found
             : Followed();
} catch (const error &) {
  return {};
}

bool isUnknownCallee(const Request &request, std::span<const Followed> objects,
                     std::uint32_t object) {
  const std::vector<abi::Object> &all = request.descriptor.objects;
  const abi::Object &callee = all[object];
  const auto isChosen = [&](const abi::Object &other) {
    return other.parent == callee.parent && other.extent.offset == callee.extent.offset &&
           objects[&other - all.data()].range.begin != 0;
  };
  return callee.extent.kind == Kind::Callee && objects[callee.parent].range.begin != 0 &&
         std::ranges::none_of(all, isChosen);
}

std::string explainCallee(const Request &request, std::span<const Followed> objects,
                          std::uint32_t object) {
  const abi::Object &callee = request.descriptor.objects[object];
  const std::uintptr_t target = targetOfCall(objects[callee.parent].range.begin, callee.extent);
  return "; through " + request.nameOf(callee.parent) + " it leads to " +
         symbols::describeFunction(target) +
         ", whose body must be in the kernel's file or its headers, and do only what a kernel may";
}

std::string explainObjects(const Request &request, std::span<const Followed> objects,
                           const std::string &message) {
  const std::vector<abi::Object> &all = request.descriptor.objects;
  for (std::uint32_t k = 1; k < all.size(); ++k) {
    const abi::Extent &extent = all[k].extent;
    if (extent.kind == Kind::Allocation &&
        message.find("bounds of " + request.nameOf(k)) != message.npos) {
      if (all[k].isRow && message.find("whose size is 0") != message.npos)
        return "; that row is null, or freed, or not in an allocation that gpuc has seen";
      if (!all[k].isRow && objects[k].range.begin == 0)
        return "; the pointer is null";
    }
    if (extent.kind != Kind::Callee || message.find(abi::unknownCallee) == message.npos)
      continue;
    if (objects[all[k].parent].range.begin == 0)
      return "; " + request.nameOf(all[k].parent) + " is null";
    if (isUnknownCallee(request, objects, k))
      return explainCallee(request, objects, k);
  }
  return "";
}

solver::ByteRange Reaches::of(const Request &request, const std::byte *parameters,
                              std::uint32_t object) {
  constexpr std::size_t mostKnown = 4096;
  const abi::Footprint &footprint = request.descriptor.footprint;
  listNumbers(key, request.descriptor, parameters, request.launch.space);
  key.push_back(object);
  if (const auto found = known.find(key); found != known.end())
    return found->second;
  const std::vector<solver::Place> endless(request.descriptor.objects.size(),
                                           {0, 0, mostBytes, mostBytes});
  solver::Solver solver(
      footprint, {request.launch.space, std::span(key).first(footprint.inputs.size()), endless});
  solver::ByteRange hull;
  for (const abi::Access &access : footprint.accesses) {
    if (access.object != object || access.role == abi::Access::Role::Scratch)
      continue;
    if (const solver::ByteRange own = solver.reach(access, true); own.begin < own.end)
      hull = hull.begin < hull.end
                 ? solver::ByteRange{std::min(hull.begin, own.begin), std::max(hull.end, own.end)}
                 : own;
  }
  if (known.size() >= mostKnown)
    known.clear();
  return known[key] = hull;
}

void relocate(solver::ByteRange reach, std::uint64_t unit, Followed &found) {
  const std::uintptr_t pointer = found.range.begin;
  const Range reached{pointer + reach.begin, pointer + reach.end};
  if (reach.begin >= reach.end || reach.begin == -static_cast<std::int64_t>(mostBytes) ||
      reached.overlaps(found.whole()))
    return;
  // Anything else is more likely an overrun into a neighbour.
  const Range other = targetOf(reached.begin).range;
  const bool isBefore = found.kind == Target::Kind::Unknown ||
                        (other.begin == pointer + unit &&
                         (found.range.empty() || (found.before > 0 && reached.size() > unit)));
  if (other.overlaps(reached) && (reach.begin > 0 ? isBefore : other.end == pointer))
    found = within(other, pointer);
}

void measureByFootprint(const Request &request, std::uint32_t object, solver::ByteRange reach,
                        Followed &found) {
  if (reach.end <= reach.begin)
    return;
  if (found.kind == Target::Kind::Freed)
    refuseFreed(request, object);
  const abi::Footprint &footprint = request.descriptor.footprint;
  for (const abi::Access &access : footprint.accesses)
    if (access.object == object && access.role != abi::Access::Role::Scratch &&
        access.check == abi::Access::Check::InKernel)
      throw error(
          "data decides the index of " + request.nameOf(object) + " at " +
          footprint.texts[access.location] +
          ", and the size of what it points to is unknown; capture a gpuc::view(pointer, n)");
  const std::uintptr_t pointer = found.range.begin;
  found.range.end = pointer + std::max<std::int64_t>(0, reach.end);
  found.before = -std::min<std::int64_t>(0, reach.begin);
  if (const Range reached{pointer + reach.begin, pointer + reach.end};
      reached.empty() || !isAccessible(reached))
    throw error("the launch reaches from byte " + std::to_string(reach.begin) + " to byte " +
                std::to_string(reach.end) + " of " + request.nameOf(object) +
                ", where there is no memory; check the pointer and the space");
}

} // namespace gpuc::runtime
