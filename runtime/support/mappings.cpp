#include "runtime/support/mappings.h"

#include <fcntl.h>
#include <fstream>
#include <string>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

/// A quick test, which also holds for a private mapping of a file.
bool mayBeShared(Range range) {
  constexpr std::uint64_t isPresent = std::uint64_t{1} << 63;
  constexpr std::uint64_t isFileOrShared = std::uint64_t{1} << 61;
  const int file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return true;
  std::uint64_t page = 0;
  const auto place = static_cast<off_t>(range.begin / sysconf(_SC_PAGESIZE) * sizeof page);
  const bool isKnown = pread(file, &page, sizeof page, place) == sizeof page;
  close(file);
  return !isKnown || (page & isPresent) == 0 || (page & isFileOrShared) != 0;
}

/// The first of the process's mappings for which `isWanted` holds, given its line.
template <class Test> Range findMapping(Test isWanted) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char *rest = nullptr;
    Range mapping;
    mapping.begin = std::strtoull(line.c_str(), &rest, 16);
    mapping.end = std::strtoull(rest + 1, &rest, 16);
    if (isWanted(mapping, std::string_view(rest)))
      return mapping;
  }
  return {};
}

} // namespace

bool isSharedMapping(Range range) {
  // Small vectors lie in the heap, and need no system call.
  static const Range heap =
      findMapping([](Range, std::string_view line) { return line.ends_with(" [heap]"); });
  if (!heap.empty() && Range{heap.begin, reinterpret_cast<std::uintptr_t>(sbrk(0))}.contains(range))
    return false;
  constexpr std::size_t sharing = std::string_view(" rwx").size();
  return mayBeShared(range) && !findMapping([&](Range mapping, std::string_view line) {
                                  return mapping.overlaps(range) && line[sharing] == 's';
                                }).empty();
}

} // namespace gpuc::runtime
