#include "runtime/libraries.h"

#include "bundler/bundle.h"

#include <cstring>
#include <fcntl.h>
#include <span>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

Range rangeOf(const dl_phdr_info &library, const ElfW(Phdr) & segment) {
  return {library.dlpi_addr + segment.p_vaddr,
          library.dlpi_addr + segment.p_vaddr + segment.p_memsz};
}

/// Empty if the file does not hold them all.
template <class T> std::vector<T> readAt(int file, std::uint64_t offset, std::uint64_t bytes) {
  constexpr std::uint64_t mostBytes = std::uint64_t{1} << 28;
  std::vector<T> items(bytes > mostBytes ? 0 : bytes / sizeof(T));
  const auto size = static_cast<ssize_t>(items.size() * sizeof(T));
  if (pread(file, items.data(), size, static_cast<off_t>(offset)) != size)
    items.clear();
  return items;
}

/// Whether any of `entries` has this name in the string table `names`.
template <class Entry>
bool hasName(int file, const ElfW(Shdr) & names, const std::vector<Entry> &entries,
             ElfW(Word) Entry::*position, std::string_view wanted) {
  std::vector<char> text = readAt<char>(file, names.sh_offset, names.sh_size);
  text.push_back('\0');
  return std::ranges::any_of(entries, [&](const Entry &entry) {
    return entry.*position < text.size() && &text[entry.*position] == wanted;
  });
}

bool hasKernelsAndRuntime(int file) {
  const auto header = readAt<ElfW(Ehdr)>(file, 0, sizeof(ElfW(Ehdr)));
  if (header.empty())
    return false;
  const auto sections =
      readAt<ElfW(Shdr)>(file, header[0].e_shoff, header[0].e_shnum * sizeof(ElfW(Shdr)));
  if (header[0].e_shstrndx >= sections.size() ||
      !hasName(file, sections[header[0].e_shstrndx], sections, &ElfW(Shdr)::sh_name,
               bundler::bundleSection))
    return false;
  // A linker takes nothing from the runtime's archive if a shared library has come before it.
  return std::ranges::none_of(sections, [&](const ElfW(Shdr) & table) {
    if (table.sh_type != SHT_DYNSYM || table.sh_link >= sections.size())
      return false;
    auto imports = readAt<ElfW(Sym)>(file, table.sh_offset, table.sh_size);
    std::erase_if(imports, [](const ElfW(Sym) & symbol) { return symbol.st_shndx != SHN_UNDEF; });
    return hasName(file, sections[table.sh_link], imports, &ElfW(Sym)::st_name, "__gpuc_register");
  });
}

} // namespace

Range imageOf(const dl_phdr_info &library) {
  Range image;
  for (const ElfW(Phdr) &segment : std::span(library.dlpi_phdr, library.dlpi_phnum))
    if (segment.p_type == PT_LOAD)
      image = image.empty() ? rangeOf(library, segment) : image.hull(rangeOf(library, segment));
  return image;
}

void *notedAddress(const dl_phdr_info &library) {
  constexpr std::string_view owner("gpuc", sizeof "gpuc");
  for (const ElfW(Phdr) &segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    const std::size_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto padded = [&](std::uintptr_t end) { return end + -end % alignment; };
    for (Range rest = rangeOf(library, segment);
         segment.p_type == PT_NOTE && rest.begin + sizeof(ElfW(Nhdr)) <= rest.end;) {
      const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(rest.begin);
      const std::uintptr_t name = rest.begin + sizeof note;
      const std::uintptr_t contents = padded(name + note.n_namesz);
      rest.begin = padded(contents + note.n_descsz);
      std::int32_t distance = 0;
      if (rest.begin > rest.end || note.n_type != 1 || note.n_descsz != sizeof distance ||
          std::string_view(reinterpret_cast<const char *>(name), note.n_namesz) != owner)
        continue;
      std::memcpy(&distance, reinterpret_cast<const void *>(contents), sizeof distance);
      return reinterpret_cast<void *>(contents + distance);
    }
  }
  return nullptr;
}

bool hasKernelsAndRuntime(const std::string &path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  const bool found = hasKernelsAndRuntime(file);
  close(file);
  return found;
}

} // namespace gpuc::runtime
