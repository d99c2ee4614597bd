#include "runtime/allocations/symbols.h"

#include "runtime/support/fork.h"
#include "runtime/support/mutex.h"
#include "runtime/support/segments.h"

#include <cstring>
#include <cxxabi.h>
#include <fstream>
#include <link.h>
#include <span>
#include <sstream>

namespace gpuc::runtime::symbols {
namespace {

std::optional<Segment> segmentAround(std::uintptr_t address) {
  return segmentHolding({address, address});
}

/// A file that has been replaced since it was loaded has no symbols.
class SymbolFile {
public:
  explicit SymbolFile(const Segment &segment)
      : file(segment.path.empty() ? "/proc/self/exe" : segment.path,
             std::ios::binary | std::ios::ate),
        size(file.tellg()) {
    const auto header = read<ElfW(Ehdr)>(0, 1);
    if (header.empty())
      return;
    const auto stored = read<ElfW(Phdr)>(header[0].e_phoff, segment.headers.size());
    if (stored.empty() ||
        std::memcmp(stored.data(), segment.headers.data(), segment.headers.size_bytes()) != 0)
      return;
    const auto sections = read<ElfW(Shdr)>(header[0].e_shoff, header[0].e_shnum);
    for (const ElfW(Word) type : {SHT_SYMTAB, SHT_DYNSYM}) {
      const auto table = std::ranges::find(sections, type, &ElfW(Shdr)::sh_type);
      if (table == sections.end() || table->sh_link >= sections.size())
        continue;
      symbols = read<ElfW(Sym)>(table->sh_offset, table->sh_size / sizeof(ElfW(Sym)));
      names = sections[table->sh_link].sh_offset;
      return;
    }
  }

  std::string nameOf(const ElfW(Sym) & symbol) {
    std::string name;
    std::getline(file.seekg(static_cast<std::streamoff>(names + symbol.st_name)), name, '\0');
    return name;
  }

  std::vector<ElfW(Sym)> symbols;

private:
  template <class T> std::vector<T> read(std::uint64_t offset, std::uint64_t count) {
    if (!file || offset > size || count > (size - offset) / sizeof(T))
      return {};
    std::vector<T> all(count);
    file.seekg(static_cast<std::streamoff>(offset));
    file.read(reinterpret_cast<char *>(all.data()),
              static_cast<std::streamsize>(count * sizeof(T)));
    return all;
  }

  std::ifstream file;
  std::uint64_t size;
  std::uint64_t names = 0;
};

/// They are sorted, and those that overlap are joined.
std::vector<Range> readVariables(const Segment &segment) {
  std::vector<Range> all;
  for (const SymbolFile file(segment); const ElfW(Sym) &symbol : file.symbols)
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
        symbol.st_size != 0)
      all.push_back(
          {segment.base + symbol.st_value, segment.base + symbol.st_value + symbol.st_size});
  std::ranges::sort(all, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range variable : all) {
    if (!joined.empty() && joined.back().overlaps(variable))
      joined.back() = joined.back().hull(variable);
    else
      joined.push_back(variable);
  }
  return joined;
}

struct Known {
  Mutex mutex;
  std::map<std::pair<std::uintptr_t, std::string>, std::vector<Range>>
      variables GPUC_GUARDED_BY(mutex);
};
PerProcess<Known> known;

} // namespace

std::optional<Range> variableAround(std::uintptr_t address) {
  const std::optional<Segment> segment = segmentAround(address);
  if (!segment)
    return std::nullopt;
  Known &files = known.get();
  const Lock lock(files.mutex);
  const auto [file, isNew] = files.variables.try_emplace({segment->base, segment->path});
  if (isNew)
    file->second = readVariables(*segment);
  const std::vector<Range> &all = file->second;
  const auto next = std::ranges::upper_bound(all, address, {}, &Range::begin);
  const Range before = next == all.begin() ? Range() : next[-1];
  if (address < before.end || (address == before.end && segment->isWritable))
    return before;
  if (segment->isWritable)
    return std::nullopt;
  // A literal may start where a table ends.
  return segment->range.within({address == before.end ? before.begin : before.end,
                                next == all.end() ? allMemory.end : next->begin});
}

std::string describeFunction(std::uintptr_t address) {
  if (const std::optional<Segment> segment = segmentAround(address)) {
    SymbolFile file(*segment);
    for (const ElfW(Sym) &symbol : file.symbols) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || segment->base + symbol.st_value != address)
        continue;
      const std::string name = file.nameOf(symbol);
      const std::unique_ptr<char, decltype(&std::free)> readable(
          ::abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
      return "'" + (readable ? readable.get() : name) + "'";
    }
  }
  return (std::ostringstream() << "the function at 0x" << std::hex << address).str();
}

} // namespace gpuc::runtime::symbols
