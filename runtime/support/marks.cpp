#include "runtime/support/marks.h"

namespace gpuc::runtime {
namespace {

/// A reader may still have an earlier list, so none is ever freed.
struct List {
  std::vector<Range> code;
  const List *earlier;
};

constinit std::atomic<const List *> current = nullptr;

} // namespace

bool isMarked(const void *code) {
  const List *list = current.load(std::memory_order_acquire);
  if (!list)
    return false;
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  const auto found = std::ranges::upper_bound(list->code, address, {}, &Range::end);
  return found != list->code.end() && found->begin <= address;
}

void setMarkedCode(std::vector<Range> code) {
  // A plug-in that is loaded again and again mostly gets the same address.
  static constinit const List *newest = nullptr;
  const List *known = newest;
  while (known && known->code != code)
    known = known->earlier;
  current = known ? known : newest = new List{std::move(code), newest};
}

void CodeRanges::set(std::span<const Range> code) {
  for (std::size_t k = 0; k < code.size() && 2 * k < ends.size(); ++k) {
    ends[2 * k] = code[k].begin;
    ends[2 * k + 1] = code[k].end;
  }
}

} // namespace gpuc::runtime
