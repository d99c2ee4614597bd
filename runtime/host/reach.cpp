#include "runtime/host/reach.h"

#include "runtime/support/census.h"

#include <sys/uio.h>
#include <unistd.h>

namespace gpuc::runtime::host {
namespace {

constexpr std::size_t wordBytes = sizeof(std::uintptr_t);

/// Returns no words unless all can be read. An argument may be a handle, or a device's address.
[[gnu::no_sanitize("address", "thread")]] std::vector<std::uintptr_t> wordsAt(Range range) {
  std::vector<std::uintptr_t> found(range.size() / wordBytes);
  const Range live{reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)),
                   census::ownStack().end};
  if (live.contains(range) && census::ownStack().contains(live)) {
    const auto *word = reinterpret_cast<const volatile std::uintptr_t *>(range.begin);
    for (std::uintptr_t &each : found)
      each = *word++;
    return found;
  }
  const iovec to{found.data(), found.size() * wordBytes};
  const iovec from{range.data(), to.iov_len};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != static_cast<ssize_t>(to.iov_len))
    found.clear();
  return found;
}

/// Returns true if the pointer leads into claimed data. What is lent already needs nothing.
bool addTarget(ThreadMemory &memory, std::uintptr_t pointer, RangeSet &reach) {
  if (Guard::at(pointer) == Protection::Unvetted &&
      Guard::at(pointer + pageBytes) == Protection::Unvetted)
    return false;
  const Reservation reservation = memory.lock();
  const Claims::Cluster *cluster = memory.residency.claims().clusterOf({pointer, pointer + 1});
  // A native accessor holds the host's address too, but its data is meant to stay.
  if (cluster &&
      !memory.residency.claims().hasAccessor(Claim::Kind::NativeAccessor, cluster->range, true) &&
      memory.residency.claims().heldPages({pointer, pointer + 1}).empty())
    reach.add(cluster->range);
  return cluster != nullptr;
}

void addMembers(ThreadMemory &memory, Range object, unsigned depth, RangeSet &reach) {
  constexpr std::size_t longestVector = std::size_t{64} << 10;
  if (object.begin % wordBytes != 0 || object.begin < pageBytes)
    return;
  const std::vector<std::uintptr_t> members = wordsAt(object);
  for (std::size_t k = 0; k < members.size(); ++k) {
    if (addTarget(memory, members[k], reach) || depth == 0 || k + 2 >= members.size())
      continue;
    // A vector is its start, its end, and the end of its capacity.
    const Range elements{members[k], members[k + 1]};
    if (!elements.empty() && elements.size() <= longestVector && elements.end <= members[k + 2] &&
        members[k + 2] - elements.begin <= 4 * longestVector)
      addMembers(memory, elements, depth - 1, reach);
  }
}

} // namespace

void addReach(ThreadMemory &memory, std::uintptr_t pointer, std::size_t bytes, RangeSet &reach) {
  // The first word of a Fortran descriptor, or of a vector, is the address of the elements.
  if (!addTarget(memory, pointer, reach) && (bytes == 0 || bytes >= wordBytes))
    addMembers(memory, {pointer, pointer + std::max(bytes, wordBytes)}, 2, reach);
}

} // namespace gpuc::runtime::host
