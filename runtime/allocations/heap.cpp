#include "runtime/allocations/heap.h"

#include "runtime/support/keeping_errno.h"

#include <array>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpuc::runtime::heap {
namespace {

using enum std::memory_order;

constinit std::atomic<std::size_t> largestBlock = 0;

/// A loop's launches ask for the same addresses again and again. This is only a hint, by a hash of
/// the address, of where its block starts.
std::atomic<std::uintptr_t> &recentStartOf(std::uintptr_t address) {
  constexpr unsigned hashBits = 10;
  static constinit std::array<std::atomic<std::uintptr_t>, 1 << hashBits> starts{};
  return starts[address * 0x9e37'79b9'7f4a'7c15 >> (64 - hashBits)];
}

Range largeBlockAt(std::uintptr_t start) {
  Leaf *leaf = leafOf(start);
  const Entry *entry = leaf ? liveEntryAt(*leaf, start) : nullptr;
  return entry ? Range{start, start + entry->bytes.load(relaxed)} : Range();
}

/// It makes the system calls itself, since `mmap` has a hook that leads here.
[[gnu::noinline]] Leaf *makeLeaf(std::uintptr_t address) {
  if (address >= addressLimit)
    return nullptr;
  const KeepingErrno kept;
  const long made = syscall(SYS_mmap, nullptr, sizeof(Leaf), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (made == -1) {
    epoch = 0;
  } else {
    syscall(SYS_madvise, made, sizeof(Leaf), MADV_NOHUGEPAGE);
    auto *leaf = reinterpret_cast<Leaf *>(made);
    if (Leaf *none = nullptr; leaves[address >> leafShift].compare_exchange_strong(none, leaf))
      while (!newestLeaf.compare_exchange_weak(leaf->earlier, leaf))
        continue;
    else
      syscall(SYS_munmap, made, sizeof(Leaf));
  }
  return leafOf(address);
}

Leaf *provideLeaf(std::uintptr_t address) {
  Leaf *leaf = leafOf(address);
  return leaf ? leaf : makeLeaf(address);
}

void addLarge(Range block) {
  Leaf *leaf = provideLeaf(block.begin);
  if (!leaf)
    return;
  // A small block may have been freed there unseen.
  if ((small::stateAt(*leaf, block.begin) & small::isLive) != 0)
    small::set(*leaf, block.begin, small::None);
  std::size_t k = levels.size() - 1;
  while (k > 0 && block.size() >> levels[k].shift == 0)
    --k;
  fill(entryOf(*leaf, levels[k], block.begin), block);
  for (std::size_t known = largestBlock.load(relaxed);
       known < block.size() && !largestBlock.compare_exchange_weak(known, block.size());)
    continue;
}

/// Returns the last live block of level `k` that starts at or before the address, if it can reach
/// that.
std::optional<Range> largeBlockBefore(std::uintptr_t address, std::size_t k) {
  const std::uintptr_t granule = std::uintptr_t{1} << levels[k].shift;
  const std::uintptr_t longest =
      k + 1 < levels.size() ? std::uintptr_t{1} << levels[k + 1].shift : largestBlock.load(relaxed);
  for (std::uintptr_t back = 0; back <= std::min(longest + granule, address); back += granule) {
    Leaf *leaf = leafOf(address - back);
    if (!leaf)
      continue;
    const Entry &entry = entryOf(*leaf, levels[k], address - back);
    const std::size_t bytes = entry.bytes.load(acquire);
    if (const std::uintptr_t start = entry.start.load(relaxed); bytes != 0 && start <= address)
      return Range{start, start + bytes};
  }
  return std::nullopt;
}

} // namespace

void add(void *block, std::size_t bytes) {
  if (!block)
    return;
  const Range range = Range::of(block, bytes);
  if (Leaf *leaf = bytes < pageBytes ? provideLeaf(range.begin) : nullptr;
      !leaf || !small::add(*leaf, block, bytes))
    addLarge(range);
}

bool remove(const void *block) { return removeLarge(block) == 0 && small::remove(block); }

void noteAllHooked() {
  if (!hasUnseenCode)
    return;
  if (const std::uintptr_t now = epoch; now != 0)
    epoch = (now + 1) & epochBits;
  small::outdate();
  hasUnseenCode = false;
}

void forgetFreed(std::uintptr_t start) {
  Leaf *leaf = leafOf(start);
  for (const Level &level : levels)
    if (Entry *entry = leaf ? &entryOf(*leaf, level, start) : nullptr;
        entry && (entry->start & ~epochBits) == start && entry->bytes == 0)
      entry->start = 0;
}

void addMapping(Range range, bool isPlaced) {
  if (isPlaced) {
    const Range pages = pagesAround(range);
    const Range before = blockAround(pages.begin - 1).value_or(Range());
    if (before.begin % pageBytes == 0 && before.end == pages.begin)
      range.begin = before.begin;
    if (const Range after = largeBlockAt(pages.end); !after.empty())
      range.end = after.end;
    removeMappings(pagesAround(range));
  }
  addLarge(range);
}

void removeMappings(Range pages) {
  // A reservation of terabytes has no entries, and must not take minutes to release.
  unsigned missesLeft = 1 << 12;
  for (std::uintptr_t next = pages.begin; next < pages.end && missesLeft != 0;) {
    const Range block = blockAround(next).value_or(Range());
    Entry *entry = block.end > next ? liveEntryAt(*leafOf(block.begin), block.begin) : nullptr;
    if (!entry || block.begin % pageBytes != 0) {
      next += pageBytes;
      --missesLeft;
      continue;
    }
    entry->bytes.store(0, relaxed);
    for (const Range rest : {Range{block.begin, pages.begin}, Range{pages.end, block.end}})
      if (!rest.empty())
        addLarge(rest);
    next = pagesAround(block).end;
  }
}

Range recentBlockAround(std::uintptr_t address) {
  if (const Range block = largeBlockAt(address); !block.empty())
    return block;
  if (const Range block = small::blockStartingAt(address); !block.empty())
    return block;
  const Range block = largeBlockAt(recentStartOf(address).load(relaxed));
  return block.begin < address && address < block.end ? block : Range();
}

std::optional<Range> blockAround(std::uintptr_t address) {
  if (const Range block = largeBlockAt(address); !block.empty())
    return block;
  std::optional<Range> ending;
  for (std::size_t k = 0; k <= levels.size(); ++k) {
    const std::optional<Range> block =
        k == 0 ? small::blockBefore(address) : largeBlockBefore(address, k - 1);
    if (block && address < block->end) {
      if (k != 0)
        recentStartOf(address).store(block->begin, relaxed);
      return block;
    }
    if (block && address == block->end)
      ending = block;
  }
  return ending;
}

bool wasFreed(std::uintptr_t address) {
  Leaf *leaf = leafOf(address);
  const std::uintptr_t now = epoch.load(relaxed);
  if (!leaf || now == 0 || hasUnseenCode || (address & epochBits) != 0)
    return false;
  return small::wasFreed(*leaf, address, now) ||
         std::ranges::any_of(levels, [&](const Level &level) {
           return entryOf(*leaf, level, address).start.load(relaxed) == (address | now);
         });
}

} // namespace gpuc::runtime::heap
