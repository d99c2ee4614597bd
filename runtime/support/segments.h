// Finds the loaded segment that holds some addresses, and its file.
#pragma once

#include "runtime/support/ranges.h"

#include <link.h>
#include <optional>
#include <span>
#include <string>

namespace gpuc::runtime {

struct Segment {
  /// This is empty for the executable.
  std::string path;
  std::uintptr_t base = 0;
  std::span<const ElfW(Phdr)> headers;
  Range range;
  bool isWritable = false;
};

inline std::optional<Segment> segmentHolding(Range addresses) {
  struct Search {
    Range wanted;
    std::optional<Segment> found;
  } search{addresses, {}};
  dl_iterate_phdr(
      [](dl_phdr_info *library, std::size_t, void *context) -> int {
        auto &[wanted, found] = *static_cast<Search *>(context);
        const std::span headers(library->dlpi_phdr, library->dlpi_phnum);
        for (const ElfW(Phdr) &header : headers) {
          const std::uintptr_t begin = library->dlpi_addr + header.p_vaddr;
          if (const Range range{begin, begin + header.p_memsz};
              header.p_type == PT_LOAD && range.contains(wanted))
            found = {library->dlpi_name, library->dlpi_addr, headers, range,
                     (header.p_flags & PF_W) != 0};
        }
        return found.has_value();
      },
      &search);
  return search.found;
}

} // namespace gpuc::runtime
