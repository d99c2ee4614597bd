#include "runtime/allocations/table.h"

#include "runtime/allocations/heap.h"
#include "runtime/allocations/locals.h"
#include "runtime/allocations/symbols.h"
#include "runtime/support/census.h"
#include "runtime/support/pages.h"

#include <string_view>
#include <sys/mman.h>

[[gnu::weak]] const char *locateForSanitizer(std::uintptr_t address, char *name, std::size_t room,
                                             std::uintptr_t *begin,
                                             std::size_t *bytes) asm("__asan_locate_address");

[[gnu::weak]] int isPoisoned(std::uintptr_t address) asm("__asan_address_is_poisoned");

namespace gpuc::runtime {

Target targetOf(std::uintptr_t pointer) {
  const auto known = [&](Range range, bool mayAbut) {
    return Target{Target::Kind::Known, range, mayAbut && pointer == range.begin};
  };
  // AddressSanitizer's allocator takes the place of glibc's, and has a table of its own.
  if (Range block;
      locateForSanitizer &&
      std::string_view(locateForSanitizer(pointer, nullptr, 0, &block.begin, &block.end)) == "heap")
    if (block.end += block.begin; block.contains({pointer, pointer}))
      return !block.empty() && isPoisoned(block.begin) != 0 ? Target{Target::Kind::Freed}
                                                            : known(block, false);
  const Range here = Range::of(__builtin_frame_address(0), 1);
  // No local lies in a block, unless the thread's stack does.
  if (const Range block = heap::recentBlockAround(pointer); !block.empty() && !block.contains(here))
    return known(block, false);
  if (const std::optional<Range> local = locals::around(pointer))
    return known(*local, false);
  if (const Range stack = census::ownStack();
      stack.contains(here) && Range{here.begin, stack.end}.contains({pointer, pointer}))
    return {};
  // A fiber's stack is one block with many objects, among them the runtime's own frames.
  if (const std::optional<Range> block = heap::blockAround(pointer))
    return block->contains(here) ? Target() : known(*block, false);
  if (const std::optional<Range> variable = symbols::variableAround(pointer))
    return known(*variable, true);
  return {heap::wasFreed(pointer) && !census::isOnStack({pointer, pointer + 1})
              ? Target::Kind::Freed
              : Target::Kind::Unknown};
}

bool isMapped(Range range) {
  const Range pages = pagesAround(range);
  return range.begin <= range.end && msync(pages.data(), pages.size(), MS_ASYNC) == 0;
}

} // namespace gpuc::runtime
