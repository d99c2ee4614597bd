#include "runtime/host/imports.h"

#include "runtime/support/pages.h"

#include <cstring>
#include <dlfcn.h>
#include <string>
#include <sys/mman.h>
#include <vector>

namespace gpuc::runtime::host {
namespace {

Range rangeOf(const dl_phdr_info &library, const ElfW(Phdr) & segment) {
  const std::uintptr_t begin = library.dlpi_addr + segment.p_vaddr;
  return {begin, begin + segment.p_memsz};
}

/// Gives `visit` each slot that the loader fills with a symbol's address, its name, and whether
/// that may happen as late as the first call.
template <class Visit> void forEachImport(const dl_phdr_info &library, Visit visit) {
  const std::span segments(library.dlpi_phdr, library.dlpi_phnum);
  const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == segments.end())
    return;
  const auto valueOf = [&](ElfW(Sxword) tag) -> std::uintptr_t {
    for (const auto *entry = reinterpret_cast<const ElfW(Dyn) *>(rangeOf(library, *dynamic).begin);
         entry->d_tag != DT_NULL; ++entry)
      if (entry->d_tag == tag)
        return entry->d_un.d_val;
    return 0;
  };
  // The loader adds the library's address to these only where it can write them.
  const auto addressOf = [&](ElfW(Sxword) tag) {
    const std::uintptr_t value = valueOf(tag);
    return value < library.dlpi_addr ? value + library.dlpi_addr : value;
  };
  const auto *symbols = reinterpret_cast<const ElfW(Sym) *>(addressOf(DT_SYMTAB));
  const auto *names = reinterpret_cast<const char *>(addressOf(DT_STRTAB));
  const auto tableOf = [&](ElfW(Sxword) start, ElfW(Sxword) size) {
    return std::span(reinterpret_cast<const ElfW(Rela) *>(addressOf(start)),
                     valueOf(size) / sizeof(ElfW(Rela)));
  };
  const auto isVariable = [&](ElfW(Addr) offset) {
    return offset % sizeof(void *) == 0 &&
           std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
             return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
                    offset - segment.p_vaddr < segment.p_memsz;
           });
  };
  for (const auto table : {tableOf(DT_JMPREL, DT_PLTRELSZ),
                           tableOf(DT_RELA, DT_RELASZ).subspan(valueOf(DT_RELACOUNT))})
    for (const ElfW(Rela) &relocation : table)
      if (const auto type = ELF64_R_TYPE(relocation.r_info);
          type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
          (type == R_X86_64_64 && isVariable(relocation.r_offset)))
        visit(*reinterpret_cast<void **>(library.dlpi_addr + relocation.r_offset),
              names + symbols[ELF64_R_SYM(relocation.r_info)].st_name, type == R_X86_64_JUMP_SLOT);
}

void overwrite(const dl_phdr_info &library, void *&slot, void *value) {
  const Range page = pagesAround(Range::of(static_cast<void *>(&slot), sizeof slot));
  const bool isSealed = std::ranges::any_of(
      std::span(library.dlpi_phdr, library.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
        const Range sealed = rangeOf(library, segment);
        return segment.p_type == PT_GNU_RELRO &&
               Range{sealed.begin & -pageBytes, sealed.end & -pageBytes}.contains(page);
      });
  if (isSealed && mprotect(page.data(), page.size(), PROT_READ | PROT_WRITE) != 0)
    return;
  std::atomic_ref(slot).store(value);
  if (isSealed)
    mprotect(page.data(), page.size(), PROT_READ);
}

/// Returns the slot that a stub jumps through, or null if the code is no stub.
void *const *slotOf(const void *code) {
  const auto *next = static_cast<const unsigned char *>(code);
  const auto skip = [&](std::initializer_list<unsigned char> bytes) {
    const bool matches = std::equal(bytes.begin(), bytes.end(), next, std::equal_to());
    next += matches ? bytes.size() : 0;
    return matches;
  };
  // These are `endbr64`, `bnd`, and `jmp *distance(%rip)`.
  skip({0xf3, 0x0f, 0x1e, 0xfa});
  skip({0xf2});
  if (!skip({0xff, 0x25}))
    return nullptr;
  std::int32_t distance = 0;
  std::memcpy(&distance, next, sizeof distance);
  return reinterpret_cast<void *const *>(next + sizeof distance + distance);
}

} // namespace

bool holds(const dl_phdr_info &library, const void *address) {
  return std::ranges::any_of(std::span(library.dlpi_phdr, library.dlpi_phnum),
                             [&](const ElfW(Phdr) & segment) {
                               return segment.p_type == PT_LOAD &&
                                      rangeOf(library, segment).contains(Range::of(address, 1));
                             });
}

void *definitionOf(const char *name) {
  const auto isDefinition = [](const void *address) {
    Dl_info file{};
    void *symbol = nullptr;
    return dladdr1(address, &file, &symbol, RTLD_DL_SYMENT) == 0 || !symbol ||
           static_cast<const ElfW(Sym) *>(symbol)->st_shndx != SHN_UNDEF;
  };
  void *found = dlsym(RTLD_DEFAULT, name);
  if (!found || !slotOf(found) || isDefinition(found))
    return found;
  // An executable at a fixed address has taken the function's address, and its stub stands for
  // that.
  std::vector<std::string> paths;
  forEachLibrary([&](const dl_phdr_info &library) { paths.emplace_back(library.dlpi_name); });
  for (const std::string &path : std::span(paths).subspan(1)) {
    void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
      continue;
    void *own = dlsym(library, name);
    dlclose(library);
    if (Dl_info file{}; own && dladdr(own, &file) != 0 && path == file.dli_fname)
      return own;
  }
  return nullptr;
}

void findOriginals(std::span<const Redirection> redirections) {
  for (const Redirection &each : redirections)
    if (!*each.original)
      *each.original = definitionOf(each.name);
  dlerror();
}

void redirectImports(const dl_phdr_info &library, std::span<const Redirection> redirections) {
  forEachImport(library, [&](void *&slot, std::string_view name, bool isLazy) {
    const auto found =
        std::ranges::lower_bound(redirections, name, {}, [](const Redirection &each) {
          return std::string_view(each.name);
        });
    void *original =
        found != redirections.end() && found->name == name ? found->original->load() : nullptr;
    if (!original)
      return;
    void *hook = holds(library, original) ? found->innerHook : found->hook;
    // A slot that has not been used yet leads into its own library.
    if (void *now = std::atomic_ref(slot);
        hook && now != hook && (now == original || (isLazy && holds(library, now))))
      overwrite(library, slot, hook);
  });
}

const void *followStub(const void *callee, bool (&isHook)(const void *)) {
  void *const *slot = slotOf(callee);
  if (!slot)
    return callee;
  const void *target = callee;
  std::string unbound;
  forEachLibrary([&](const dl_phdr_info &library) {
    if (!holds(library, callee))
      return;
    forEachImport(library, [&](void *&each, const char *name, bool) {
      if (&each != slot)
        return;
      target = std::atomic_ref(each);
      unbound = holds(library, target) && !isHook(target) ? name : "";
    });
  });
  const void *bound = unbound.empty() ? nullptr : definitionOf(unbound.c_str());
  return bound ? bound : target;
}

} // namespace gpuc::runtime::host
