#include "runtime/support/notes.h"

#include <cstring>
#include <span>
#include <string_view>

namespace gpuc::runtime {

void *findNote(const dl_phdr_info &library, std::uint32_t type) {
  constexpr std::string_view owner("gpuc", sizeof "gpuc");
  for (const ElfW(Phdr) &segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const std::size_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto padded = [&](std::uintptr_t address) { return address + -address % alignment; };
    std::uintptr_t next = library.dlpi_addr + segment.p_vaddr;
    const std::uintptr_t end = next + segment.p_memsz;
    while (segment.p_type == PT_NOTE && next + sizeof(ElfW(Nhdr)) <= end) {
      const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(next);
      const std::uintptr_t name = next + sizeof note;
      const std::uintptr_t contents = padded(name + note.n_namesz);
      next = padded(contents + note.n_descsz);
      std::int32_t distance = 0;
      if (next > end || note.n_type != type || note.n_descsz != sizeof distance ||
          std::string_view(reinterpret_cast<const char *>(name), note.n_namesz) != owner)
        continue;
      std::memcpy(&distance, reinterpret_cast<const void *>(contents), sizeof distance);
      return reinterpret_cast<void *>(contents + distance);
    }
  }
  return nullptr;
}

} // namespace gpuc::runtime
