// Pages of the host's memory, and a table of them that signal handlers and allocators may read.
#pragma once

#include "runtime/support/ranges.h"

#include <array>
#include <atomic>

namespace gpuc::runtime {

inline constexpr std::size_t pageBytes = 4096;

/// Returns the pages that hold any of `range`.
inline Range pagesAround(Range range) {
  if (range.empty())
    return {};
  const std::uintptr_t end = (range.end + pageBytes - 1) & -pageBytes;
  return {range.begin & -pageBytes, end < range.end ? allMemory.end & -pageBytes : end};
}

/// Returns the pages that hold nothing but `range`.
inline Range pagesWithin(Range range) {
  const Range pages{(range.begin + pageBytes - 1) & -pageBytes, range.end & -pageBytes};
  return pages.empty() ? Range() : pages;
}

/// A byte for each page, which starts as 0. It takes no lock, and calls no allocator.
class PageTable {
public:
  [[nodiscard]] std::uint8_t at(std::uintptr_t address) const {
    Leaf *leaf = address < limit ? leaves[address / leafSpan].load() : nullptr;
    return leaf ? std::atomic_ref(leaf->pageAt(address)).load() : 0;
  }
  /// Returns true if any page around `range` has at least that value, which is not 0.
  [[nodiscard]] bool reaches(Range range, std::uint8_t least) const {
    return isNearValues(range) && search(range, least);
  }
  /// Returns false only if no page near `range` has ever had a value.
  [[nodiscard]] bool isNearValues(Range range) const {
    if ((range.begin ^ range.end) >= leafSpan || range.end >= limit)
      return true;
    Leaf *leaf = leaves[range.begin / leafSpan].load();
    for (std::uintptr_t tract = range.begin & -tractSpan; leaf && tract < range.end;
         tract += tractSpan)
      if (leaf->tractAt(tract).load(std::memory_order_relaxed))
        return true;
    return false;
  }
  /// Returns the first page from `page` on that does not have that value, which is not 0.
  [[nodiscard]] std::uintptr_t endOfRun(std::uintptr_t page, std::uint8_t value) const;
  /// Makes sure that `set` can take these pages, and returns false if there is no memory for that.
  bool provide(Range pages);
  void set(Range pages, std::uint8_t value);

private:
  static constexpr std::uintptr_t limit = std::uintptr_t{1} << 47;
  static constexpr std::uintptr_t leafSpan = std::uintptr_t{1} << 32;
  static constexpr std::uintptr_t tractSpan = std::uintptr_t{1} << 20;

  struct Leaf {
    std::uint8_t &pageAt(std::uintptr_t address) { return pages[address % leafSpan / pageBytes]; }
    std::atomic<bool> &tractAt(std::uintptr_t address) {
      return tracts[address % leafSpan / tractSpan];
    }

    std::array<std::uint8_t, leafSpan / pageBytes> pages;
    /// Each says whether any of its pages has ever had a value, which spares most searches.
    std::array<std::atomic<bool>, leafSpan / tractSpan> tracts;
  };

  template <class Visit> bool anyLeaf(Range pages, Visit visit) const;
  [[nodiscard]] bool search(Range range, std::uint8_t least) const;

  std::array<std::atomic<Leaf *>, limit / leafSpan> leaves{};
};

} // namespace gpuc::runtime
