#include "runtime/host/boundary.h"

#include "runtime/support/census.h"
#include "runtime/support/fork.h"
#include "runtime/support/marks.h"

#include <dlfcn.h>
#include <unwind.h>

namespace gpuc::runtime::host {

constinit abi::HostWords words;

namespace {

constexpr std::uintptr_t noLimit = ~std::uintptr_t{0};

/// A thread has *published* its automatic data if it has synchronised without bringing that back.
/// Any thread may then be using it, and so brings it back before it runs foreign code.
struct Sharing {
  Mutex mutex;
  /// This many threads test their returns.
  unsigned staying GPUC_GUARDED_BY(mutex) = 0;
  /// Each comes with the value that `recalls` had then.
  std::map<Owner, std::uint64_t> published GPUC_GUARDED_BY(mutex);
};

PerProcess<Sharing> sharing;
constinit std::atomic<bool> isAnyPublished = false;
/// This counts the times that the published data has been brought back.
constinit std::atomic<std::uint64_t> recalls = 1;

struct Thread {
  /// The frames whose return addresses are stored above this were there at the last launch.
  std::uintptr_t limit = noLimit;
  bool isUnpublished = false;
  /// This is the value of `recalls` when the thread last published.
  std::uint64_t publishedAt = 0;
  /// The foreign call at this depth has been lent these.
  std::uintptr_t lentAt = 0;
  std::array<Range, 16> lent;
  std::size_t lentCount = 0;
};

constinit thread_local Thread own;

/// One word serves all threads. It is 0 while several are staying, and each then tests its own.
void setLimit(std::uintptr_t limit) {
  const bool stays = limit != noLimit;
  const std::atomic_ref word(words.returnLimit);
  if (const std::uintptr_t old = std::exchange(own.limit, limit); stays != (old != noLimit)) {
    Sharing &shared = sharing.get();
    const Lock lock(shared.mutex);
    shared.staying += stays ? 1 : -1;
    // The thread that is left raises the word at its next return.
    word = shared.staying == 0 ? noLimit : shared.staying > 1 ? 0 : stays ? limit : 1;
    return;
  }
  for (std::uintptr_t seen = word; stays && seen != 0 && seen != limit;)
    if (word.compare_exchange_weak(seen, limit))
      return;
}

void setUnpublished(bool isUnpublished) {
  if (std::exchange(own.isUnpublished, isUnpublished) != isUnpublished)
    std::atomic_ref(words.unpublished) += isUnpublished ? 1 : -1;
}

void recallPublished(ThreadMemory &memory) {
  std::map<Owner, std::uint64_t> owners;
  std::uint64_t recall = 0;
  {
    Sharing &shared = sharing.get();
    const Lock lock(shared.mutex);
    owners = shared.published;
    recall = ++recalls;
  }
  for (const auto &[owner, since] : owners)
    memory.automatic.flushFor(owner);
  // Until now, another thread that was about to run foreign code had to wait for the same.
  Sharing &shared = sharing.get();
  const Lock lock(shared.mutex);
  std::erase_if(shared.published, [&](const auto &each) { return each.second < recall; });
  isAnyPublished = !shared.published.empty();
}

void openResident(ThreadMemory &memory) {
  std::vector<Range> ranges;
  {
    const Reservation reservation = memory.lock();
    for (const Claims::Cluster *cluster : memory.residency.claims().clustersIn(allMemory))
      if (std::ranges::all_of(cluster->claims, [](const Claim *claim) {
            return claim->kind == Claim::Kind::Resident;
          }))
        ranges.push_back(cluster->range);
  }
  for (const Range range : ranges)
    if (Guard::reaches(range, Protection::Open))
      memory.dismiss(range);
}

void flushOwn(ThreadMemory &memory) {
  memory.flush();
  if (!areReleasesSeen)
    openResident(memory);
}

/// OpenMP's other threads may then be in foreign code.
bool isInParallelRegion() {
  static const auto inParallel =
      reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_in_parallel"));
  return inParallel && inParallel() != 0;
}

} // namespace

void noteStay(ThreadMemory &memory, Caller caller) {
  if (!isMarked(caller.code)) {
    Trigger trigger{"a launch from code that gpuc has not compiled, or under -fno-gpuc-defer"};
    const Charge charge(trigger);
    flushOwn(memory);
    hasBeenOutside = true;
    return noteFlush();
  }
  if (census::ownStack().contains({caller.slot, caller.slot + 1}))
    setLimit(std::min(own.limit, caller.slot));
  if (own.publishedAt != recalls.load(std::memory_order_acquire))
    setUnpublished(true);
}

bool isStaying() { return own.limit != noLimit; }

void noteFlush() {
  setLimit(noLimit);
  setUnpublished(false);
}

void noteDepth(std::uintptr_t slot) {
  if (isStaying() && !isInHandler && slot >= own.limit &&
      census::ownStack().contains({slot, slot + 1}))
    setLimit(slot);
  if (slot >= own.lentAt)
    own.lentCount = 0;
}

void beforeForeignCode(Trigger trigger) {
  hasBeenOutside = true;
  census::noteForeignCode();
  census::suspectNewThreads();
  const bool hasOwn =
      ownMemory && (ownMemory->automatic.mayExist() || !ownMemory->remainder.isEmpty());
  if (hasOwn || isAnyPublished || (!areReleasesSeen && Guard::hasPages() && isStaying()))
    perform(trigger, [](ThreadMemory &memory) {
      flushOwn(memory);
      if (isAnyPublished)
        recallPublished(memory);
    });
  noteFlush();
}

void beforeReturn(std::uintptr_t slot, const void *function, const void *test) {
  if (slot <= own.limit) {
    // The word may have been left low by a thread that has stopped.
    if (isStaying())
      setLimit(own.limit);
    return;
  }
  if (isInHandler || !census::ownStack().contains({slot, slot + 1}))
    return;
  if (isMarked(*reinterpret_cast<const void *const *>(slot)))
    return noteDepth(slot);
  if (function && _Unwind_FindEnclosingFunction(const_cast<void *>(test)) != function)
    return;
  const char *what = "a return into code that gpuc has not compiled";
  beforeForeignCode({what});
  if (slot < own.lentAt && own.lentCount != 0)
    perform({what}, [lent = std::span(own.lent).first(own.lentCount)](ThreadMemory &memory) {
      for (const Range range : lent)
        memory.lend(range, true);
    });
}

void beforeSynchronising() {
  if (!own.isUnpublished)
    return;
  bool mustFlush = true;
  Trigger trigger{"an atomic or a lock, while a thread runs that gpuc has not compiled"};
  perform(trigger, [&, publishedAt = &own.publishedAt](ThreadMemory &memory) {
    // A thread that turns foreign looks at these two in the other order.
    {
      Sharing &shared = sharing.get();
      const Lock lock(shared.mutex);
      *publishedAt = shared.published[&memory.automatic] = recalls;
      isAnyPublished = true;
    }
    mustFlush = isInHandler || census::hasForeignThread() || isInParallelRegion();
    if (!mustFlush)
      return;
    Sharing &shared = sharing.get();
    flushOwn(memory);
    const Lock lock(shared.mutex);
    shared.published.erase(&memory.automatic);
    isAnyPublished = !shared.published.empty();
    *publishedAt = 0;
  });
  mustFlush ? noteFlush() : setUnpublished(false);
}

/// What runs at exit gets automatic data as it gets resident data, so that none moves unread.
void beforeExit() {
  if (areReleasesSeen && (!ownMemory || ownMemory->remainder.isEmpty()))
    return setLimit(noLimit);
  beforeForeignCode({"the end of the program"});
}

void lendForCall(std::span<const Range> ranges, std::uintptr_t slot, const void *callee) {
  perform({"a call of", callee}, [&](ThreadMemory &memory) {
    for (const Range range : ranges)
      memory.lend(range, true);
  });
  own.lentAt = std::max(own.lentCount == 0 ? 0 : own.lentAt, slot);
  for (const Range range : ranges)
    if (own.lentCount < own.lent.size())
      own.lent[own.lentCount++] = range;
}

void openEverything(Trigger trigger) {
  if (Guard::hasPages())
    perform(trigger, [](ThreadMemory &memory) {
      memory.flush();
      memory.dismiss(pagesAround(allMemory));
    });
}

void resetBoundaryInChild() {
  own = {};
  words = {};
  isAnyPublished = false;
  hasBeenOutside = true;
}

} // namespace gpuc::runtime::host
