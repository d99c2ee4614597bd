#include "runtime/host/libraries.h"

#include "runtime/host/hooks.h"
#include "runtime/host/service.h"
#include "runtime/support/marks.h"
#include "runtime/support/notes.h"

#include <dlfcn.h>

namespace gpuc::runtime::host {
namespace {

/// The loader counts the libraries that have come and gone.
constinit std::atomic<unsigned long long> armedAt = 0;

/// Adds the functions of all marks in the section that holds `known`. It reads just beyond that.
template <class Distance>
[[gnu::no_sanitize("address", "thread")]] void
readMarks(const dl_phdr_info &library, const void *known, std::vector<Range> &code) {
  struct [[gnu::packed]] Mark {
    Distance distance;
    std::uint32_t bytes;
    std::uint64_t stamp;
  };
  const auto *mark = static_cast<const Mark *>(known);
  const auto isMark = [&](const Mark *each) __attribute__((no_sanitize("address", "thread"))) {
    return holds(library, each) && holds(library, reinterpret_cast<const char *>(each + 1) - 1) &&
           each->stamp == abi::markStamp;
  };
  while (isMark(mark - 1))
    --mark;
  for (; isMark(mark); ++mark)
    if (const char *start = reinterpret_cast<const char *>(mark) + mark->distance;
        holds(library, start))
      code.push_back(Range::of(start, mark->bytes));
}

/// No function can be made of the bytes of `nop` and `int3` alone.
bool isPadding(Range gap) {
  constexpr std::size_t longest = 64;
  constexpr std::string_view fillers("\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc", 11);
  return gap.empty() || (gap.size() < longest &&
                         std::string_view(reinterpret_cast<const char *>(gap.data()), gap.size())
                                 .find_first_not_of(fillers) == fillers.npos);
}

/// Returns the library's marked code, in as few ranges as there can be.
std::vector<Range> markedCodeOf(const dl_phdr_info &library, const abi::HostModule &module) {
  std::vector<Range> functions;
  readMarks<std::int32_t>(library, module.mark, functions);
  readMarks<std::int64_t>(library, module.wideMark, functions);
  std::ranges::sort(functions, {}, &Range::begin);
  std::vector<Range> runs;
  for (const Range function : functions) {
    if (!runs.empty() && isPadding({runs.back().end, function.begin}))
      runs.back() = runs.back().hull(function);
    else
      runs.push_back(function);
  }
  return runs;
}

/// The tests read these at any time, and without ordering.
[[gnu::no_sanitize("thread")]] void setTests(abi::HostModule &module, const abi::HostWords *words,
                                             Range own, Flag flags) {
  volatile abi::HostModule &shared = module;
  shared.words = words;
  shared.ownBytes = 0;
  shared.ownBegin = own.begin;
  shared.ownBytes = own.size();
  for (volatile std::uint8_t *flag = module.flags; flag != module.flagsEnd; ++flag)
    *flag = flags;
}

abi::HostModule *moduleOf(const dl_phdr_info &library) {
  return static_cast<abi::HostModule *>(findNote(library, abi::hostModuleNote));
}

/// Adds the library's code if it has one of the names.
void addCode(const dl_phdr_info &library, std::initializer_list<const char *> names,
             std::vector<Range> &code) {
  const std::string_view name = library.dlpi_name;
  if (std::ranges::none_of(names, [&](const char *each) { return name.find(each) != name.npos; }))
    return;
  for (const ElfW(Phdr) &segment : std::span(library.dlpi_phdr, library.dlpi_phnum))
    if (const std::uintptr_t begin = library.dlpi_addr + segment.p_vaddr;
        segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      code.push_back({begin, begin + segment.p_memsz});
}

/// Calls `call` with the loader's count, which cannot change meanwhile.
template <class Call> void withLibrariesFixed(Call call) {
  dl_iterate_phdr(
      [](dl_phdr_info *first, std::size_t, void *context) {
        (*static_cast<Call *>(context))(first->dlpi_adds + first->dlpi_subs);
        return 1;
      },
      &call);
}

void armAll(const Arming &arming) {
  std::vector<Range> marked;
  std::vector<Range> ofDrivers;
  std::vector<Range> standard;
  std::vector<std::pair<abi::HostModule *, Range>> modules;
  forEachLibrary([&](const dl_phdr_info &library) {
    redirectImports(library, arming.redirections);
    addCode(library, {"/libcuda.so", "/libamdhip64.so", "/libhsa-runtime64.so"}, ofDrivers);
    addCode(library, {"/libstdc++.so", "/libm.so"}, standard);
    if (abi::HostModule *module = moduleOf(library)) {
      const std::vector<Range> runs = markedCodeOf(library, *module);
      marked.insert(marked.end(), runs.begin(), runs.end());
      modules.emplace_back(module,
                           runs.empty() ? Range() : std::ranges::max(runs, {}, &Range::size));
    }
  });
  std::ranges::sort(marked, {}, &Range::begin);
  setMarkedCode(std::move(marked));
  driverCode.set(ofDrivers);
  standardCode.set(standard);
  if (isIdle)
    return;
  for (const auto &[module, own] : modules) {
    std::atomic_ref(module->gate) = arming.gate;
    setTests(*module, arming.words, own, Unknown);
  }
}

} // namespace

bool armLibraries(const Arming &arming) {
  for (bool isDone = false; !isDone;) {
    unsigned long long seen = 0;
    withLibrariesFixed([&](unsigned long long count) { seen = count; });
    if (seen == armedAt)
      return false;
    // These wait for a `dlopen` in another thread, whose libraries may not be relocated yet.
    Dl_info unused{};
    dladdr(&armedAt, &unused);
    findOriginals(arming.redirections);
    withLibrariesFixed([&](unsigned long long count) {
      isDone = count == seen;
      if (isDone && armedAt != count)
        armAll(arming);
      armedAt = isDone ? count : armedAt.load();
    });
  }
  return true;
}

void disarmLibraries() {
  forEachLibrary([](const dl_phdr_info &library) {
    if (abi::HostModule *module = moduleOf(library); module && std::atomic_ref(module->gate).load())
      setTests(*module, &module->idle, allMemory, Passes);
  });
}

} // namespace gpuc::runtime::host
