#include "runtime/memory/shadow.h"

#include <cstring>

namespace gpuc::runtime {
namespace {

/// Gives `visit` each page's address, and the part of `range` in it.
template <class Visit> void forEachPage(Range range, Visit visit) {
  for (std::uintptr_t page = range.begin & -pageBytes; page < range.end; page += pageBytes)
    visit(page, range.within({page, page + pageBytes}));
}

} // namespace

void Shadow::keep(Range range, const std::byte *bytes) {
  valid.add(range);
  forEachPage(range, [&](std::uintptr_t page, Range part) {
    std::memcpy(&pages[page][part.begin - page], bytes + (part.begin - range.begin), part.size());
  });
}

void Shadow::drop(Range range) {
  if (!valid.overlaps(range))
    return;
  valid.remove(range);
  for (auto each = pages.lower_bound(range.begin & -pageBytes);
       each != pages.end() && each->first < range.end;)
    each = valid.overlaps({each->first, each->first + pageBytes}) ? std::next(each)
                                                                  : pages.erase(each);
}

bool Shadow::matchesHost(Range range) const {
  bool matches = true;
  forEachPage(range, [&](std::uintptr_t page, Range part) {
    matches =
        matches && std::memcmp(&pages.at(page)[part.begin - page], part.data(), part.size()) == 0;
  });
  return matches;
}

void Shadow::mergeIntoHost(Range range, const std::byte *fetched) const {
  for (const Range part : valid.missingFrom(range))
    std::memcpy(part.data(), fetched + (part.begin - range.begin), part.size());
  for (const Range known : valid.within(range)) {
    forEachPage(known, [&](std::uintptr_t page, Range part) {
      const std::byte *old = &pages.at(page)[part.begin - page];
      const std::byte *now = fetched + (part.begin - range.begin);
      if (std::memcmp(old, now, part.size()) == 0)
        return;
      for (std::size_t k = 0; k < part.size(); ++k)
        if (now[k] != old[k])
          part.data()[k] = now[k];
    });
  }
}

} // namespace gpuc::runtime
