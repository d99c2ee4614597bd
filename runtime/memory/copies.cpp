#include "runtime/memory/copies.h"

#include "abi/assertion.h"

namespace gpuc::runtime {

const Copy *Copies::find(Owner owner, Range range, std::size_t alignment) const {
  const auto copies = byOwner.find(owner);
  if (copies == byOwner.end())
    return nullptr;
  const auto found = copies->second.upper_bound(range.begin);
  const Copy *copy = found == copies->second.end() ? nullptr : &found->second;
  return copy && copy->range.contains(range) && copy->shift() % alignment == 0 ? copy : nullptr;
}

std::vector<const Copy *> Copies::in(Range range, Owner owner) const {
  std::vector<const Copy *> found;
  forEach(range, [&](const Copy &copy) { found.push_back(&copy); }, owner);
  return found;
}

Range Copies::widened(Range range, Owner owner) const {
  Range all = range;
  forEach(range, [&](const Copy &copy) { all = all.hull(copy.range); }, owner);
  return all;
}

std::size_t Copies::count(Owner owner) const {
  const auto copies = byOwner.find(owner);
  return copies == byOwner.end() ? 0 : copies->second.size();
}

Copy &Copies::insert(Copy copy) {
  GPUC_ASSERT(in(copy.range, copy.owner).empty(), "the copies of one owner do not overlap");
  return byOwner[copy.owner].emplace(copy.range.end, std::move(copy)).first->second;
}

void Copies::change(Copy &copy, Range range, Owner owner) {
  auto node = byOwner[copy.owner].extract(copy.range.end);
  GPUC_ASSERT(in(range, owner).empty(), "the copies of one owner do not overlap");
  node.key() = range.end;
  copy.device = copy.translate(range.begin);
  copy.range = range;
  copy.owner = owner;
  byOwner[owner].insert(std::move(node));
}

} // namespace gpuc::runtime
