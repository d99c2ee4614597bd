// Follows the pointers of a closure, and finds the extent of what each leads to.
#pragma once

#include "runtime/allocations/table.h"
#include "runtime/launch/request.h"
#include "runtime/launch/verdicts.h"

namespace gpuc::runtime {

struct Followed {
  /// This goes from the pointer to the end. A null pointer has an empty one at 0.
  Range range;
  /// A raw pointer's allocation has so many bytes before it. That is negative for a pointer that
  /// has been moved before its array, so that the indices start at 1 or later.
  std::int64_t before = 0;
  /// Unless this is `Known`, the range is empty.
  Target::Kind kind = Target::Kind::Known;
  bool mayEndNeighbour = false;

  bool operator==(const Followed &) const = default;
  [[nodiscard]] Range whole() const { return {range.begin - before, range.end}; }
};

/// `parent` is the address of the object or of the element that holds the pointer. `hint` is what
/// another pointer has led to, which spares the search if this one shares its allocation.
Followed follow(const Request &request, std::uint32_t object, std::uintptr_t parent,
                const Followed &hint = {});

/// The same for a parent that may be no object, such as a vector's spare room. What cannot be valid
/// counts as null.
Followed followIfValid(const Request &request, std::uint32_t object, std::uintptr_t parent);

/// Old code subtracts 1 from a new block, to index it from 1. This takes a pointer for such a one,
/// if it can be.
std::optional<Followed> beforeBlock(std::uintptr_t pointer, std::uint64_t unit);

/// Returns true if the object is a target of a call that leads to none of the kernel's targets.
bool isUnknownCallee(const Request &request, std::span<const Followed> objects,
                     std::uint32_t object);
/// Returns the end of the error for such an object.
std::string explainCallee(const Request &request, std::span<const Followed> objects,
                          std::uint32_t object);

/// Returns what more there is to say about a launch's error, from the objects that it has found.
std::string explainObjects(const Request &request, std::span<const Followed> objects,
                           const std::string &message);

/// Remembers how far one kernel's launches reach from their pointers, whatever lies there.
class Reaches {
public:
  solver::ByteRange of(const Request &request, const std::byte *parameters, std::uint32_t object);

private:
  std::map<std::vector<std::int64_t>, solver::ByteRange> known;
  std::vector<std::int64_t> key;
};

/// Returns true if the pointer may belong to another allocation than the one that it lies in.
inline bool mayBeDisplaced(const Followed &found, std::uint64_t unit) {
  return found.mayEndNeighbour || (found.before > 0 && found.range.size() == unit) ||
         (found.range.empty() && found.range.begin != 0 && found.kind != Target::Kind::Freed);
}
/// Gives such a pointer the allocation where the launch's reach starts, if none of that lies in its
/// own.
void relocate(solver::ByteRange reach, std::uint64_t unit, Followed &found);

/// Gives an object that the table of allocations does not know the extent that the launch reaches.
/// Throws a `gpuc::error` if that is not plain, or is no live memory.
void measureByFootprint(const Request &request, std::uint32_t object, solver::ByteRange reach,
                        Followed &found);

} // namespace gpuc::runtime
