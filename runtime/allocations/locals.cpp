#include "runtime/allocations/locals.h"

#include "runtime/support/census.h"

#include <array>
#include <span>

namespace gpuc::runtime::locals {
namespace {

struct Local {
  Range range;
  const void *const *returnSlot = nullptr;
  const void *returnAddress = nullptr;
};

/// The outermost frames come first. Locals beyond the room have an unknown extent.
constinit thread_local std::array<Local, 64> announced;
constinit thread_local std::size_t count = 0;

/// A frame that has ended may lie in a part of the stack that a sanitizer has poisoned.
[[gnu::no_sanitize("address")]] bool isAlive(const Local &local) {
  const Range live{reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)),
                   census::ownStack().end};
  return census::ownStack().contains(live) &&
         live.contains(Range::of(static_cast<const void *>(local.returnSlot), sizeof(void *))) &&
         *local.returnSlot == local.returnAddress;
}

} // namespace

void add(Range local, const void *const *returnSlot) {
  const std::span all = std::span(announced).first(count);
  count -= std::ranges::remove_if(all, [&](const Local &other) {
             return other.returnSlot < returnSlot || other.range.overlaps(local);
           }).size();
  if (count < announced.size() && !local.empty())
    announced[count++] = {local, returnSlot, *returnSlot};
}

void removeFrame(const void *const *returnSlot) {
  while (count != 0 && announced[count - 1].returnSlot <= returnSlot)
    --count;
}

std::optional<Range> around(std::uintptr_t address) {
  std::optional<Range> ending;
  for (const Local &local : std::span(announced).first(count)) {
    if (!local.range.contains({address, address}) || !isAlive(local))
      continue;
    if (address < local.range.end)
      return local.range;
    ending = local.range;
  }
  return ending;
}

} // namespace gpuc::runtime::locals
