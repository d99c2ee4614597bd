#include "runtime/memory/automatic_copies.h"

#include "runtime/memory/blocks.h"
#include "runtime/memory/vetting.h"
#include "runtime/support/mappings.h"

#include <cstdlib>
#include <numeric>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

constexpr std::size_t mostCopies = 4096;
constexpr std::size_t mostSpares = 1024;

bool anyCopy(const Copy &) { return true; }

} // namespace

bool AutomaticCopies::accepts(Range range) {
  return isOffOwnStack(range) && (blocks::owns(range.begin) || !isSharedMapping(range));
}

void AutomaticCopies::remove(Owner owner, const std::function<bool(const Copy &)> &isChosen,
                             bool bringsBack) {
  std::vector<const Copy *> chosen;
  std::vector<Hold> holds;
  Reservation reservation = residency.lock(streams);
  reservation.reserve([&] {
    chosen = residency.copies().in(allMemory, owner);
    std::erase_if(chosen, [&](const Copy *copy) { return !isChosen(*copy); });
    holds.clear();
    for (const Copy *copy : chosen)
      holds.push_back({copy->range, true});
    return std::span(holds);
  });
  for (const Copy *copy : chosen)
    bringsBack ? residency.evict(reservation, *copy) : residency.drop(reservation, *copy);
  if (owner == this)
    copies = residency.copies().count(this) + spares.size();
}

void AutomaticCopies::thin() {
  if (copies <= mostCopies)
    return;
  // Nothing tells of the release of small blocks, so most of these are long gone.
  remove(
      this, [&](const Copy &copy) { return !residency.guard().vetted().overlaps(copy.range); },
      true);
  if (copies > mostCopies / 2)
    flush();
}

void AutomaticCopies::flush() {
  if (!mayExist())
    return;
  freeAllSpares();
  remove(this, anyCopy, true);
}

void AutomaticCopies::freeAllSpares() {
  dropFresh(allMemory);
  freeSpares(0);
}

void AutomaticCopies::flushFor(Owner other) { remove(other, anyCopy, true); }

void AutomaticCopies::dropAll() { remove(this, anyCopy, false); }

void AutomaticCopies::release(Range block) {
  Reservation reservation = residency.lock(streams);
  reservation.reserveOne([&] { return block; });
  // Another thread's launch may have written the block since it was handed out.
  for (const Copy *copy : residency.copies().in(block, this))
    if (block.contains(copy->range))
      residency.drop(reservation, *copy);
}

void AutomaticCopies::freeSpares(std::size_t keptBytes) {
  std::size_t bytes = std::transform_reduce(spares.begin(), spares.end(), std::size_t{0},
                                            std::plus(), std::mem_fn(&Range::size));
  while (bytes > keptBytes || spares.size() > spareCount) {
    const Range block = spares.front();
    spares.erase(spares.begin());
    bytes -= block.size();
    if (keptBytes != 0 && regretted.size() < mostSpares)
      regretted.insert(block.size());
    {
      Reservation reservation = residency.lock(streams);
      reservation.reserveOne([&] { return residency.copies().widened(block); });
      residency.release(reservation, block);
    }
    blocks::forget(block);
    std::free(block.data());
  }
}

bool AutomaticCopies::keepSpare(Range block) {
  if (!mayExist())
    return false;
  {
    const Reservation reservation = residency.lock(streams);
    bool isOwn =
        residency.guard().closed().overlaps(block) && residency.claims().clustersIn(block).empty();
    residency.copies().forEach(block, [&](const Copy &copy) {
      isOwn = isOwn && copy.owner == this && block.contains(copy.range);
    });
    if (!isOwn)
      return false;
  }
  std::erase(fresh, block);
  spares.push_back(block);
  freeSpares(SIZE_MAX);
  return true;
}

void *AutomaticCopies::takeSpare(std::size_t bytes) {
  // With the lowest address, a loop gets the same blocks at every step, however it frees them.
  auto found = spares.end();
  for (auto each = spares.begin(); each != spares.end(); ++each)
    if (bytes <= each->size() && each->size() - bytes < pageBytes &&
        (found == spares.end() || each->begin < found->begin))
      found = each;
  if (found == spares.end()) {
    static const std::size_t mostBytes = sysconf(_SC_PHYS_PAGES) * pageBytes / 8;
    if (const auto same = regretted.find(pagesAround({0, bytes}).size()); same != regretted.end()) {
      spareBytes = std::min(spareBytes + *same, std::max(spareBytes, mostBytes));
      spareCount = std::min(spareCount + 1, mostSpares);
      regretted.erase(same);
    }
    freeSpares(spareBytes);
    return nullptr;
  }
  fresh.push_back(*found);
  spares.erase(found);
  return fresh.back().data();
}

void AutomaticCopies::dropFresh(Range range) {
  std::erase_if(fresh,
                [&](Range block) { return block.overlaps(range) && (release(block), true); });
}

} // namespace gpuc::runtime
