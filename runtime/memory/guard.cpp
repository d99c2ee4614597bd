#include "runtime/memory/guard.h"

#include "runtime/support/census.h"

#include <gpuc/error.hpp>

#include <cstring>
#include <fcntl.h>
#include <memory>
#include <sys/mman.h>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

void protect(Range pages, Protection wanted) {
  const int access = wanted == Protection::Closed     ? PROT_NONE
                     : wanted == Protection::ReadOnly ? PROT_READ
                                                      : PROT_READ | PROT_WRITE;
  if (mprotect(pages.data(), pages.size(), access) != 0)
    throw error(std::string("cannot change the protection of a kernel's data (mprotect: ") +
                std::strerror(errno) + "); raise vm.max_map_count, or set GPUC_GUARD=0");
}

/// The process's memory as a debugger has it, past the protection. It is opened for each use, since
/// a program may close descriptors that it does not know. The process's own folder is empty once
/// its first thread has ended.
class OwnMemory {
public:
  OwnMemory() = default;
  ~OwnMemory() { close(file); }
  OwnMemory(const OwnMemory &) = delete;
  OwnMemory &operator=(const OwnMemory &) = delete;

  template <class Transfer> void copy(Range range, std::byte *bytes, Transfer transfer) const {
    while (!range.empty()) {
      const ssize_t done = transfer(file, bytes, range.size(), static_cast<off_t>(range.begin));
      if (done <= 0)
        throw error(std::string("cannot reach guarded pages through /proc/self/mem: ") +
                    std::strerror(errno));
      range.begin += done;
      bytes += done;
    }
  }

private:
  int file = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
};

/// Pages that have been moved to an address which no other thread knows. They stay the same pages,
/// which a network card may have been given.
class MovedAside {
public:
  explicit MovedAside(Range pages) : home(pages) {
    constexpr int keepsSource = 4; // MREMAP_DONTUNMAP
    void *area =
        mmap(nullptr, home.size() + hugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
      return;
    room = Range::of(area, home.size() + hugePage);
    // At the same offset, huge pages move whole.
    const Range wanted = Range::of(room.data() + (home.begin - room.begin) % hugePage, home.size());
    if (move(home, wanted, keepsSource))
      aside = wanted;
  }
  ~MovedAside() {
    if (!aside.empty()) {
      if (!isReady)
        mprotect(aside.data(), aside.size(), PROT_NONE);
      if (!move(aside, home, 0)) {
        std::perror("gpuc: error: cannot put a kernel's data back in its place: mremap");
        std::abort();
      }
    }
    // Another thread may have mapped what the pages have left.
    for (const Range rest : {Range{room.begin, aside.begin}, Range{aside.end, room.end}})
      if (const Range own = rest.within(room); !own.empty())
        munmap(own.data(), own.size());
  }
  MovedAside(const MovedAside &) = delete;
  MovedAside &operator=(const MovedAside &) = delete;

  /// This is empty on Linux before 5.7, and for pages of several mappings.
  Range aside;
  /// Unless this is set, the pages go back closed.
  bool isReady = false;

private:
  static constexpr std::size_t hugePage = std::size_t{2} << 20;

  static bool move(Range from, Range to, int flags) {
    return mremap(from.data(), from.size(), to.size(), MREMAP_MAYMOVE | MREMAP_FIXED | flags,
                  to.data()) != MAP_FAILED;
  }

  Range home;
  Range room;
};

using Fetch = std::function<void(std::size_t, std::byte *)>;

void fetchAll(std::span<const Range> parts, std::uintptr_t shift, const Fetch &fetch) {
  for (std::size_t k = 0; k < parts.size(); ++k)
    fetch(k, reinterpret_cast<std::byte *>(parts[k].begin + shift));
}

void fillUnseen(Range pages, std::span<const Range> parts, Protection after, const Fetch &fetch) {
  // Moving costs five system calls, and the other way copies at 3 GB/s.
  constexpr std::size_t worthMoving = std::size_t{128} << 10;
  if (pages.size() >= worthMoving) {
    if (MovedAside moved(pages); !moved.aside.empty()) {
      protect(moved.aside, Protection::Open);
      fetchAll(parts, moved.aside.begin - pages.begin, fetch);
      if (after != Protection::Open)
        protect(moved.aside, after);
      moved.isReady = true;
      return;
    }
  }
  const OwnMemory memory;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const auto bytes = std::make_unique_for_overwrite<std::byte[]>(parts[k].size());
    fetch(k, bytes.get());
    memory.copy(parts[k], bytes.get(), pwrite);
  }
  protect(pages, after);
}

} // namespace

constinit PageTable Guard::table;

const char *Guard::turnOn() {
  void *page = mmap(nullptr, pageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  try {
    std::byte probe{};
    OwnMemory().copy(Range::of(page, 1), &probe, pwrite);
    isWorking = true;
  } catch (const error &) {
    isWorking = false;
  }
  munmap(page, pageBytes);
  return isWorking ? nullptr : "the system does not let the process write /proc/self/mem";
}

void Guard::vet(Range pages, bool areConstant) {
  if (!table.provide(pages))
    return;
  vettedPages.add(pages);
  if (areConstant)
    constantPages.add(pages);
  isAnyVetted = true;
  table.set(pages, static_cast<std::uint8_t>(Protection::Open));
}

void Guard::dismiss(Range pages) {
  for (const Range part : vettedPages.within(pages)) {
    set(part, Protection::Open);
    table.set(part, static_cast<std::uint8_t>(Protection::Unvetted));
  }
  vettedPages.remove(pages);
  constantPages.remove(pages);
  isAnyVetted = !vettedPages.empty();
}

void Guard::record(Range pages, Protection now) {
  now == Protection::Open ? guardedPages.remove(pages) : void(guardedPages.add(pages));
  now == Protection::Closed ? void(closedPages.add(pages)) : closedPages.remove(pages);
  ++changeCount;
  table.set(pages, static_cast<std::uint8_t>(now));
}

void Guard::set(Range pages, Protection wanted) {
  const std::vector<Range> changing = wanted == Protection::Open ? guardedPages.within(pages)
                                      : wanted == Protection::Closed
                                          ? closedPages.missingFrom(pages)
                                          : guardedPages.missingFrom(pages);
  for (const Range part : changing) {
    if (wanted == Protection::Open)
      protect(part, wanted);
    record(part, wanted);
    if (wanted != Protection::Open)
      protect(part, wanted);
  }
}

bool Guard::hasRoom() const {
  // Each run splits a mapping in three, and Linux allows 65,530 by default.
  constexpr std::size_t mostRuns = 12'000;
  return guardedPages.partCount() + closedPages.partCount() < mostRuns;
}

std::vector<Range> Guard::unwatched(Range range) const {
  std::vector<Range> parts;
  for (const Range open : guardedPages.missingFrom(range))
    std::ranges::copy(constantPages.missingFrom(open), std::back_inserter(parts));
  return parts;
}

void Guard::fill(Range pages, std::span<const Range> parts, Protection after, const Fetch &fetch) {
  if (parts.empty())
    return protect(pages, after);
  if (!census::isAlone())
    return fillUnseen(pages, parts, after, fetch);
  protect(pages, Protection::Open);
  try {
    fetchAll(parts, 0, fetch);
  } catch (...) {
    protect(pages, Protection::Closed);
    throw;
  }
  if (after != Protection::Open)
    protect(pages, after);
}

void Guard::read(Range range, std::byte *to) { OwnMemory().copy(range, to, pread); }

} // namespace gpuc::runtime
