#include "runtime/memory/vetting.h"

#include "runtime/memory/blocks.h"
#include "runtime/support/census.h"
#include "runtime/support/mappings.h"

namespace gpuc::runtime {

bool isOffOwnStack(Range range) {
  const Range stack = census::ownStack();
  const Range frame = Range::of(__builtin_frame_address(0), 1);
  // Without a limit on its size, the main thread's stack is said to reach down to the heap.
  return stack.contains(frame) && !range.overlaps({frame.begin, stack.end});
}

void vetPages(Residency &residency, Reservation &reservation, const Copy &copy, Range buffer) {
  buffer = buffer.within(copy.range);
  const RangeSet &vetted = residency.guard().vetted();
  if (!Guard::isOn() || copy.isForKernelsOnly || vetted.contains(pagesAround(buffer)))
    return;
  if (buffer.size() >= pageBytes)
    blocks::noteUseByKernel(buffer.size());
  const bool hasOwnPages = (blocks::owns(buffer.begin) && blocks::owns(buffer.end - 1)) ||
                           residency.claims().isPaged(buffer);
  // A fiber's stack may lie in the very allocation.
  const bool isOffStack = isOffOwnStack(buffer);
  for (const Range pages :
       vetted.missingFrom(hasOwnPages ? pagesAround(buffer) : pagesWithin(buffer))) {
    const auto isPinned = [&](Device &device) {
      return device.isPinned(pages.data()) || device.isPinned(pages.data() + pages.size() - 1);
    };
    if (!isOffStack || census::isOnStack(pages))
      return;
    Stream &stream = reservation.streams.on(*copy.card);
    const Mapping mapping = reservation.unlocked([&] {
      return stream.use(isPinned) ? Mapping::Other
             : hasOwnPages        ? Mapping::Ordinary
                                  : mappingOf(pages);
    });
    if (mapping != Mapping::Other && Guard::isOn())
      for (const Range part : vetted.missingFrom(pages))
        residency.vet(part, mapping == Mapping::Constant);
  }
}

} // namespace gpuc::runtime
