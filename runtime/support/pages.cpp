#include "runtime/support/pages.h"

#include <span>
#include <sys/mman.h>

namespace gpuc::runtime {

/// Gives `visit` the bytes of `pages` in each leaf that exists, until it returns true.
template <class Visit> bool PageTable::anyLeaf(Range pages, Visit visit) const {
  for (pages = pages.within({0, limit}); !pages.empty();) {
    const std::uintptr_t end = std::min(pages.end, (pages.begin | (leafSpan - 1)) + 1);
    if (Leaf *leaf = leaves[pages.begin / leafSpan].load();
        leaf && visit(std::span(&leaf->pageAt(pages.begin), (end - pages.begin) / pageBytes)))
      return true;
    pages.begin = end;
  }
  return false;
}

bool PageTable::search(Range range, std::uint8_t least) const {
  return anyLeaf(pagesAround(range), [&](std::span<std::uint8_t> bytes) {
    using Word = std::uint64_t;
    for (std::size_t k = 0; k < bytes.size();) {
      // Most pages have 0, so this skips all of an aligned word at once.
      const std::size_t behind = reinterpret_cast<std::uintptr_t>(&bytes[k]) % sizeof(Word);
      if (__atomic_load_n(reinterpret_cast<const Word *>(&bytes[k] - behind), __ATOMIC_RELAXED) ==
          0)
        k += sizeof(Word) - behind;
      else if (std::atomic_ref(bytes[k++]).load(std::memory_order_relaxed) >= least)
        return true;
    }
    return false;
  });
}

std::uintptr_t PageTable::endOfRun(std::uintptr_t page, std::uint8_t value) const {
  using Word = std::uint64_t;
  constexpr std::uintptr_t wordSpan = sizeof(Word) * pageBytes;
  const auto fillsWord = [&] {
    const std::uint8_t *first = &leaves[page / leafSpan].load()->pageAt(page);
    return __atomic_load_n(reinterpret_cast<const Word *>(first), __ATOMIC_RELAXED) ==
           value * (~Word{0} / UINT8_MAX);
  };
  while (at(page) == value)
    page += page % wordSpan == 0 && fillsWord() ? wordSpan : pageBytes;
  return page;
}

bool PageTable::provide(Range pages) {
  if (pages.end > limit)
    return false;
  for (std::uintptr_t k = pages.begin / leafSpan; k * leafSpan < pages.end; ++k) {
    if (leaves[k].load())
      continue;
    void *made =
        mmap(nullptr, sizeof(Leaf), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
      return false;
    if (Leaf *none = nullptr; !leaves[k].compare_exchange_strong(none, static_cast<Leaf *>(made)))
      munmap(made, sizeof(Leaf));
  }
  return true;
}

void PageTable::set(Range pages, std::uint8_t value) {
  pages = pages.within({0, limit});
  if (value != 0 && !pages.empty())
    for (std::uintptr_t tract = pages.begin & -tractSpan; tract < pages.end; tract += tractSpan)
      if (Leaf *leaf = leaves[tract / leafSpan].load())
        leaf->tractAt(tract).store(true, std::memory_order_relaxed);
  anyLeaf(pages, [&](std::span<std::uint8_t> bytes) {
    for (std::uint8_t &each : bytes)
      std::atomic_ref(each).store(value, std::memory_order_relaxed);
    return false;
  });
}

} // namespace gpuc::runtime
