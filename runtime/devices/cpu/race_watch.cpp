#include "runtime/devices/cpu/race_watch.h"

#include "solver/finding.h"

namespace gpuc::runtime {

using abi::U64;

void RaceWatch::cutAt(U64 address) {
  const auto after = cells.lower_bound(address);
  if (after == cells.begin() || std::prev(after)->second.end <= address)
    return;
  Cell &cell = std::prev(after)->second;
  cells.emplace_hint(after, address, cell);
  cell.end = address;
}

std::string RaceWatch::describe(Touch touch, U64 how, const std::string &what) const {
  std::vector<std::int64_t> indices(space.size());
  for (std::size_t d = space.size(); d-- > 0; touch.item /= space[d].count)
    indices[d] = space[d].lower + touch.item % space[d].count;
  return "item " + solver::describeItem(indices) +
         ((how & abi::watchedAtomic) != 0 ? " atomically" : "") +
         ((how & abi::watchedWrite) != 0 ? " writes " : " reads ") + what + " at " +
         descriptor.sites[touch.site].location;
}

void RaceWatch::note(U64 site, U64 how, U64 address, U64 bytes, abi::I64 index) {
  if (how == abi::startsItem)
    ++item;
  const U64 end = address + bytes;
  if (end <= address || !race.empty())
    return;
  cutAt(address);
  cutAt(end);
  for (auto cell = cells.lower_bound(address); address < end; address = cell++->second.end) {
    if (cell == cells.end() || cell->first != address)
      cell = cells.emplace_hint(cell, address,
                                Cell{cell == cells.end() ? end : std::min(end, cell->first)});
    std::array<Touch, 4> &first = cell->second.first;
    for (U64 other = 0; other < first.size(); ++other) {
      if (first[other].item < 0 || first[other].item == item ||
          ((how | other) & abi::watchedWrite) == 0 || (how & other & abi::watchedAtomic) != 0)
        continue;
      const std::string &name = descriptor.sites[site].format;
      race = "data race on " + name + " under gpuc::assume_disjoint: " +
             describe(first[other], other, "element " + std::to_string(index)) + ", and " +
             describe({item, site}, how, "it") +
             "; give each item elements of its own, or use gpuc::atomic_add and its kin";
      return;
    }
    if (first[how].item < 0)
      first[how] = {item, site};
  }
}

} // namespace gpuc::runtime
