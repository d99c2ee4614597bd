#include "runtime/memory/blocks.h"

#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace gpuc::runtime::blocks {
namespace {

using enum std::memory_order;

/// A page's byte in the table is twice its block's mark, plus this for the first.
constexpr unsigned firstPage = 1, marks = 127;

constinit std::atomic<unsigned> blocksMade = 0;

/// Changing the protection of small pages takes half as long as copying them. A far larger block
/// may be used sparsely, and huge pages would then exhaust the memory.
void askForHugePages(Range block) {
  constexpr std::size_t fewestBytes = std::size_t{4} << 20;
  static const std::size_t mostBytes = sysconf(_SC_PHYS_PAGES) * pageBytes / 32;
  if (fewestBytes <= block.size() && block.size() <= mostBytes)
    madvise(block.data(), block.size(), MADV_HUGEPAGE);
}

} // namespace

void noteUseByKernel(std::size_t bytes) { unusedOf(bytes).store(0, relaxed); }

void *allocate(std::size_t bytes, std::size_t alignment) {
  const std::size_t pages = pagesFor(bytes);
  void *start = nullptr;
  if (pages > PTRDIFF_MAX / pageBytes ||
      posix_memalign(&start, std::max(alignment, pageBytes), pages * pageBytes) != 0)
    return nullptr;
  const Range block = Range::of(start, pages * pageBytes);
  if (!table.provide(block))
    return start;
  const unsigned mark = 1 + blocksMade.fetch_add(1, relaxed) % marks;
  table.set({block.begin, block.begin + pageBytes}, 2 * mark + firstPage);
  table.set({block.begin + pageBytes, block.end}, 2 * mark);
  if (pages < largePages)
    smallBlocks.fetch_add(1, relaxed);
  askForHugePages(block);
  return start;
}

Range at(const void *start) {
  const auto begin = reinterpret_cast<std::uintptr_t>(start);
  const unsigned first = begin % pageBytes == 0 ? table.at(begin) : 0;
  return (first & firstPage) == 0
             ? Range()
             : Range{begin, table.endOfRun(begin + pageBytes, first - firstPage)};
}

unsigned markOf(std::uintptr_t address) { return table.at(address) / 2; }

void forget(Range block) {
  table.set(block, 0);
  const auto pages = static_cast<std::uint32_t>(pagesFor(block.size()));
  const bool isUsed = isUsedByKernels(block.size());
  if (isUsed)
    unusedOf(block.size()).fetch_add(1, relaxed);
  if (pages < largePages) {
    smallBlocks.fetch_sub(1, relaxed);
    return;
  }
  std::atomic<Streak> &streak = streaks[pages % streaks.size()];
  const Streak last = streak.load(relaxed);
  streak.store({pages, !isUsed && last.pages == pages ? last.length + 1 : 0}, relaxed);
}

bool discardContents(Range pages) {
  return madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0;
}

/// glibc maps a large block afresh each time, and so faults all its pages in, until it has seen the
/// release of one that is larger than the request. The alignment would keep that from ever
/// happening.
void letHeapServe(std::size_t bytes) {
  constexpr std::size_t alwaysMapped = std::size_t{32} << 20;
  static constinit std::atomic<std::size_t> largest = std::size_t{64} << 10;
  if (bytes <= largest.load(relaxed) || bytes >= alwaysMapped)
    return;
  largest.store(bytes, relaxed);
  void *volatile larger = std::malloc(bytes + 4 * pageBytes);
  std::free(larger);
}

} // namespace gpuc::runtime::blocks
