#include "runtime/memory/automatic_copies.h"

#include "runtime/memory/blocks.h"
#include "runtime/memory/vetting.h"
#include "runtime/support/mappings.h"

#include <cstdlib>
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

Range AutomaticCopies::takeOut(Spares::const_iterator spare) {
  const auto [bytes, begin] = spare->first;
  spares.erase(spare);
  bytesOfSpares -= bytes;
  return {begin, begin + bytes};
}

void AutomaticCopies::freeSpares(std::size_t keptBytes) {
  while (bytesOfSpares > keptBytes || spares.size() > spareCount) {
    const auto oldest =
        std::ranges::min_element(spares, {}, [](auto &each) { return each.second; });
    const Range block = takeOut(oldest);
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
  spares.emplace(std::pair(block.size(), block.begin), ++sparesSoFar);
  bytesOfSpares += block.size();
  freeSpares(SIZE_MAX);
  return true;
}

void *AutomaticCopies::takeSpare(std::size_t bytes) {
  // With the lowest address, a loop gets the same blocks at every step, however it frees them.
  const std::size_t wholeBytes = pagesAround({0, bytes}).size();
  const auto found = spares.lower_bound({wholeBytes, 0});
  if (found == spares.end() || found->first.first != wholeBytes) {
    static const std::size_t mostBytes = sysconf(_SC_PHYS_PAGES) * pageBytes / 8;
    if (const auto same = regretted.find(wholeBytes); same != regretted.end()) {
      spareBytes = std::min(spareBytes + *same, std::max(spareBytes, mostBytes));
      spareCount = std::min(spareCount + 1, mostSpares);
      regretted.erase(same);
    }
    freeSpares(spareBytes);
    return nullptr;
  }
  fresh.push_back(takeOut(found));
  return fresh.back().data();
}

void AutomaticCopies::dropFresh(Range range) {
  std::erase_if(fresh,
                [&](Range block) { return block.overlaps(range) && (release(block), true); });
}

} // namespace gpuc::runtime
