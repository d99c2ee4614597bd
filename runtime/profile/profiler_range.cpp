// NVTX has no library to call. A tool names one of its own in NVTX_INJECTION64_PATH, and each user
// of NVTX loads that and shows it tables of function pointers, which it fills. The names and
// numbers are those of NVTX 3's `nvtxTypes.h`. A tool that listens to ROCTx preloads its library.
#include "runtime/profile/profiler_range.h"

#include <array>
#include <cstdint>
#include <cstdlib>

#include <dlfcn.h>

namespace gpuc::runtime {
namespace {

using Function = void (*)();

enum ExportTable : std::uint32_t { Callbacks = 1, VersionInfo = 3 };
constexpr int coreModule = 1;
constexpr std::size_t rangePush = 9, rangePop = 11;
/// The number of functions in each module: none, core, CUDA, OpenCL, CUDA runtime, core 2, sync.
constexpr std::array<unsigned, 7> moduleSizes{0, 16, 9, 15, 7, 16, 7};

/// A tool may keep pointers to all of this.
struct Module {
  std::array<Function, 16> functions;
  /// The address of each function, but for number 0, and then null.
  std::array<Function *, 17> table;
};
std::array<Module, moduleSizes.size()> modules;

int getModuleTable(int module, Function ***table, unsigned *size) {
  if (module <= 0 || module >= static_cast<int>(modules.size()))
    return 0;
  for (unsigned k = 1; k < moduleSizes[module]; ++k)
    modules[module].table[k] = &modules[module].functions[k];
  if (table)
    *table = modules[module].table.data();
  if (size)
    *size = moduleSizes[module];
  return 1;
}

const void *getExportTable(std::uint32_t which) {
  static constexpr struct {
    std::size_t bytes;
    decltype(&getModuleTable) getTable;
  } callbacks{sizeof callbacks, getModuleTable};
  static constexpr struct {
    std::size_t bytes;
    std::uint32_t version;
    std::uint32_t reserved;
    void (*setToolVersion)(std::uint32_t);
  } versionInfo{sizeof versionInfo, 3, 0, [](std::uint32_t) {}};
  if (which == Callbacks)
    return &callbacks;
  return which == VersionInfo ? &versionInfo : nullptr;
}

struct Tool {
  int (*push)(const char *) = nullptr;
  int (*pop)() = nullptr;
};

Tool toolOf(auto push, auto pop) {
  return push && pop
             ? Tool{reinterpret_cast<int (*)(const char *)>(push), reinterpret_cast<int (*)()>(pop)}
             : Tool();
}

Tool attachToRoctx() {
  const Tool tool =
      toolOf(dlsym(RTLD_DEFAULT, "roctxRangePushA"), dlsym(RTLD_DEFAULT, "roctxRangePop"));
  dlerror();
  return tool;
}

Tool attachToNvtx() {
  const char *path = secure_getenv("NVTX_INJECTION64_PATH");
  if (!path || !*path)
    return {};
  void *tool = dlopen(path, RTLD_LAZY);
  void *initialise = tool ? dlsym(tool, "InitializeInjectionNvtx2") : nullptr;
  if (!initialise) {
    dlerror();
    return {};
  }
  const auto &core = modules[coreModule].functions;
  return reinterpret_cast<int (*)(decltype(&getExportTable))>(initialise)(getExportTable) != 0
             ? toolOf(core[rangePush], core[rangePop])
             : Tool();
}

const Tool &tool() {
  static const Tool attached = [] {
    const Tool first = attachToNvtx();
    return first.push ? first : attachToRoctx();
  }();
  return attached;
}

} // namespace

bool ProfilerRange::isToolAttached() { return tool().push != nullptr; }

void ProfilerRange::push(const char *name) {
  if (isToolAttached())
    tool().push(name);
}

void ProfilerRange::pop() {
  if (isToolAttached())
    tool().pop();
}

} // namespace gpuc::runtime
