#include "runtime/support/mappings.h"

#include "runtime/support/pages.h"

#include <cerrno>
#include <fcntl.h>
#include <fstream>
#include <linux/futex.h>
#include <ranges>
#include <span>
#include <string>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

constexpr std::uint64_t isPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t isSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t isFileOrShared = std::uint64_t{1} << 61;

/// It is opened for each use, since a program may close descriptors that it does not know.
class Pagemap {
public:
  Pagemap() = default;
  ~Pagemap() { close(file); }
  Pagemap(const Pagemap &) = delete;
  Pagemap &operator=(const Pagemap &) = delete;

  [[nodiscard]] bool read(std::uintptr_t address, std::span<std::uint64_t> entries) const {
    const auto place = static_cast<off_t>(address / pageBytes * sizeof entries.front());
    return pread(file, entries.data(), entries.size_bytes(), place) ==
           static_cast<ssize_t>(entries.size_bytes());
  }

private:
  int file = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
};

/// A quick test, which also holds for a private mapping of a file.
bool mayBeShared(Range range) {
  std::uint64_t page = 0;
  return !Pagemap().read(range.begin, {&page, 1}) || (page & isPresent) == 0 ||
         (page & isFileOrShared) != 0;
}

/// Gives `visit` each mapping, and the rest of its line, which starts like " rw-p".
template <class Visit> void forEachMapping(Visit visit) {
  std::ifstream maps("/proc/thread-self/maps");
  for (std::string line; std::getline(maps, line);) {
    char *rest = nullptr;
    Range mapping;
    mapping.begin = std::strtoull(line.c_str(), &rest, 16);
    mapping.end = std::strtoull(rest + 1, &rest, 16);
    visit(mapping, std::string_view(rest));
  }
}

/// Small vectors lie in the heap, and need no system call.
bool isInHeap(Range range) {
  static const std::uintptr_t begin = [] {
    std::uintptr_t lowest = allMemory.end;
    forEachMapping([&](Range mapping, std::string_view line) {
      if (line.ends_with(" [heap]"))
        lowest = std::min(lowest, mapping.begin);
    });
    return lowest;
  }();
  return Range{begin, reinterpret_cast<std::uintptr_t>(sbrk(0))}.contains(range);
}

} // namespace

bool isSharedMapping(Range range) {
  if (isInHeap(range) || !mayBeShared(range))
    return false;
  constexpr std::size_t sharing = std::string_view(" rwx").size();
  bool isShared = false;
  forEachMapping([&](Range mapping, std::string_view line) {
    isShared |= mapping.overlaps(range) && line[sharing] == 's';
  });
  return isShared;
}

Mapping mappingOf(Range range) {
  if (isInHeap(range))
    return Mapping::Ordinary;
  std::size_t ordinary = 0;
  std::size_t constant = 0;
  forEachMapping([&](Range mapping, std::string_view line) {
    if (!mapping.overlaps(range) || line.ends_with(" [stack]"))
      return;
    ordinary += line.starts_with(" rw-p") ? mapping.within(range).size() : 0;
    constant += line.starts_with(" r--p") ? mapping.within(range).size() : 0;
  });
  return ordinary == range.size()   ? Mapping::Ordinary
         : constant == range.size() ? Mapping::Constant
                                    : Mapping::Other;
}

/// The system compares the word, to wake none of those who wait for it.
bool isReadable(std::uintptr_t address) {
  int unused = 0;
  return syscall(SYS_futex, address & -sizeof(int), FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused, 0) >=
             0 ||
         errno != EFAULT;
}

/// The system adds 0 to the word, atomically, and says whether it could.
bool isReadOnly(std::uintptr_t address) {
  int unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, address & -sizeof(int),
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) < 0 &&
         errno == EFAULT;
}

void *remapPieces(Range pages, std::size_t bytes, int flags, void *target) {
  const std::size_t wanted = pagesAround({0, bytes}).size();
  const Range kept{pages.begin, pages.begin + std::min(pages.size(), wanted)};
  std::vector<Range> pieces;
  forEachMapping([&](Range mapping, std::string_view) {
    if (mapping.overlaps(kept))
      pieces.push_back(mapping.within(kept));
  });
  if (pieces.empty())
    return errno = EFAULT, MAP_FAILED;
  const Range last = pieces.back();
  const std::size_t grown = last.size() + wanted - kept.size();
  if ((flags & ~MREMAP_MAYMOVE) == 0) {
    if (mremap(last.data(), last.size(), grown, 0) != MAP_FAILED)
      return pages.data();
    if (flags == 0)
      return MAP_FAILED;
  }
  if ((flags & MREMAP_FIXED) == 0)
    target = mmap(nullptr, wanted, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (target == MAP_FAILED)
    return MAP_FAILED;
  // Only the last piece needs more memory, so nothing has moved yet if that fails.
  for (const Range piece : std::views::reverse(pieces))
    if (mremap(piece.data(), piece.size(), piece == last ? grown : piece.size(),
               flags | MREMAP_FIXED,
               static_cast<char *>(target) + (piece.begin - pages.begin)) == MAP_FAILED) {
      if (piece == last && (flags & MREMAP_FIXED) == 0)
        munmap(target, wanted);
      return MAP_FAILED;
    }
  if (kept != pages)
    munmap(kept.data() + kept.size(), pages.size() - kept.size());
  return target;
}

std::vector<Range> untouchedParts(Range range) {
  const auto isUntouched = [](std::uint64_t entry) {
    return (entry & (isPresent | isSwapped)) == 0;
  };
  const Pagemap map;
  const auto startsUntouched = [&](const void *address) {
    std::uint64_t entry = isPresent;
    return map.read(reinterpret_cast<std::uintptr_t>(address), {&entry, 1}) && isUntouched(entry);
  };
  // A sandbox may say the same of every page, and this frame's has been touched.
  if ((!startsUntouched(range.data()) && !startsUntouched(range.data() + range.size() / 2)) ||
      startsUntouched(__builtin_frame_address(0)))
    return {};
  const Range pages = pagesAround(range);
  std::vector<std::uint64_t> entries(pages.size() / pageBytes);
  std::vector<Range> parts;
  if (!map.read(pages.begin, entries))
    return parts;
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    first = std::find_if(first, entries.end(), isUntouched);
    last = std::find_if_not(first, entries.end(), isUntouched);
    if (first != last)
      parts.push_back(range.within({pages.begin + (first - entries.begin()) * pageBytes,
                                    pages.begin + (last - entries.begin()) * pageBytes}));
  }
  return parts;
}

} // namespace gpuc::runtime
