#include "runtime/support/marks.h"

#include <atomic>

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
  if (const List *earlier = current; !earlier || earlier->code != code)
    current = new List{std::move(code), earlier};
}

} // namespace gpuc::runtime
