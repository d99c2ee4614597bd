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

template <class T> bool readAt(int file, std::uint64_t offset, T &into) {
  return pread(file, &into, sizeof into, static_cast<off_t>(offset)) == sizeof into;
}

bool hasBundleSection(int file) {
  ElfW(Ehdr) header{};
  ElfW(Shdr) names{};
  if (!readAt(file, 0, header) ||
      !readAt(file, header.e_shoff + header.e_shstrndx * sizeof names, names) ||
      names.sh_type != SHT_STRTAB)
    return false;
  constexpr std::size_t mostBytes = 1 << 20;
  std::string text(std::min<std::size_t>(names.sh_size, mostBytes), '\0');
  return pread(file, text.data(), text.size(), static_cast<off_t>(names.sh_offset)) > 0 &&
         text.find(std::string(bundler::bundleSection) + '\0') != std::string::npos;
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

bool hasKernels(const std::string &path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  const bool found = hasBundleSection(file);
  close(file);
  return found;
}

} // namespace gpuc::runtime
