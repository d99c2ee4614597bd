#include "runtime/launch/checked_results.h"

#include <numeric>

namespace gpuc::runtime {
namespace {

std::size_t unitOf(const abi::Descriptor &descriptor, const Need &need) {
  const abi::Footprint &footprint = descriptor.footprint;
  std::size_t unit = sizeof(std::uint64_t);
  for (const Move &move : need.moves) {
    if (!move.isWrite)
      continue;
    unit = std::gcd(unit, std::gcd(move.host.begin, move.host.end));
    unit = std::gcd(unit, descriptor.objects[move.object].alignment);
    for (const abi::Access &access : footprint.accesses) {
      if (access.writes && access.object == move.object) {
        const abi::Term &bytes = footprint.terms[access.bytes];
        unit = std::gcd(unit, bytes.kind == abi::Term::Kind::Constant ? bytes.value : 1);
      }
    }
  }
  return unit;
}

/// A sanitizer watches `memcmp` and `memcpy`, and must not see the bytes that no item has used.
bool areEqual(const volatile std::byte *a, const std::byte *b, std::size_t bytes) {
  for (std::size_t k = 0; k < bytes; ++k)
    if (a[k] != b[k])
      return false;
  return true;
}

void assign(volatile std::byte *to, const std::byte *from, std::size_t bytes) {
  for (std::size_t k = 0; k < bytes; ++k)
    to[k] = from[k];
}

} // namespace

CheckedResults::CheckedResults(const Request &launch, const Placement &placement)
    : request(launch) {
  for (const Place &place : placement.places) {
    const std::size_t unit = unitOf(request.descriptor, *place.need);
    for (const Move &move : place.need->moves) {
      const auto *copy = reinterpret_cast<const std::byte *>(move.host.begin + place.shift);
      if (move.isWrite)
        parts.push_back({move.host, copy, {copy, copy + move.host.size()}, unit, move.object});
    }
  }
}

void CheckedResults::restore(bool hasOtherThreads) const {
  for (const auto &[host, copy, before, unit, object] : parts) {
    for (std::size_t at = 0; at < host.size(); at += unit) {
      if (areEqual(host.data() + at, copy + at, unit))
        continue;
      if (hasOtherThreads && areEqual(&before[at], copy + at, unit))
        throw error("its replay for a debugger, a sanitizer or coverage cannot be undone: " +
                    request.nameOf(object) +
                    " has changed where the kernel has not changed it, perhaps by another thread; "
                    "set GPUC_REPLAY=0");
      assign(host.data() + at, copy + at, unit);
    }
  }
}

} // namespace gpuc::runtime
