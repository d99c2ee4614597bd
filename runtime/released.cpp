#include "runtime/released.h"

#include "runtime/libraries.h"

#include <gpuc/error.hpp>

#include <atomic>
#include <dlfcn.h>

namespace gpuc::runtime {
namespace {

struct Library {
  /// Empty for the executable.
  std::string name;
  Range image;
  bool hasNote = false;

  [[nodiscard]] bool hasRuntimeButNoNote() const {
    return !hasNote && hasKernelsAndRuntime(name.empty() ? "/proc/self/exe" : name);
  }
};

std::vector<Library> loadedLibraries() {
  std::vector<Library> all;
  findLibrary([&](const dl_phdr_info &library) {
    // A linker script may have discarded this library's own note.
    const Range image = imageOf(library);
    all.push_back({library.dlpi_name, image,
                   notedAddress(library) || image.contains(Range::of(&ownFunctions, 1))});
    return false;
  });
  return all;
}

/// The library whose runtime a search from `handle` finds.
const Library *providerFor(void *handle, const std::vector<Library> &libraries) {
  const void *function = dlsym(handle, "__gpuc_launch");
  if (!function)
    dlerror();
  const auto found = std::ranges::find_if(
      libraries, [&](const Library &each) { return each.image.contains(Range::of(function, 1)); });
  return found == libraries.end() ? nullptr : &*found;
}

/// The global scope, which is not what `RTLD_DEFAULT` means to a library with `RTLD_DEEPBIND`.
const Library *globalProvider(const std::vector<Library> &libraries) {
  void *program = dlopen(nullptr, RTLD_LAZY);
  return program ? providerFor(program, libraries) : nullptr;
}

/// A handle that keeps it loaded, or null.
void *openReleasedRuntime() {
  const std::vector<Library> libraries = loadedLibraries();
  if (const Library *global = globalProvider(libraries))
    return global->hasNote ? nullptr : dlopen(nullptr, RTLD_LAZY);
  for (const Library &library : libraries) {
    if (library.name.empty() || !library.hasRuntimeButNoNote())
      continue;
    void *handle = dlopen(library.name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    const Library *provider = handle ? providerFor(handle, libraries) : nullptr;
    if (provider && !provider->hasNote)
      return handle;
    if (handle)
      dlclose(handle);
  }
  return nullptr;
}

[[noreturn]] void refuse(const std::string &what) {
  throw error(what + " needs a newer runtime than the one that serves this process; link the "
                     "executable and its libraries again with this gpuc");
}

constinit Functions adopted{};
constinit abi::DeferredWindow emptyWindow{};

void adopt(void *handle) {
  const auto find = [&]<class Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
  };
  Functions found{};
  find(found.add, "__gpuc_register");
  find(found.remove, "__gpuc_unregister");
  find(found.launch, "__gpuc_launch");
  find(found.refuse, "__gpuc_refuse");
  find(found.keep, "__gpuc_keep");
  find(found.release, "__gpuc_release");
  find(found.open, "__gpuc_open");
  find(found.close, "__gpuc_close");
  find(found.checkHost, "__gpuc_check_host");
  find(found.callSite, "__gpuc_call_site");
  find(found.synchronize, "__gpuc_synchronize");
  find(found.deviceName, "__gpuc_device_name");

  found.launchDeferred = found.launch;
  found.deferredWindow = []() noexcept { return &emptyWindow; };
  found.touch = [](const void *, std::size_t, int) {};
  found.flush = [] {};
  found.forget = [](const void *, std::size_t) {};
  found.claim = [](const void *begin, std::size_t bytes, bool readOnly, detail::claim_kind) {
    return adopted.keep(begin, bytes, readOnly);
  };
  found.wait = [] {};
  found.beginChain = [] {};
  found.endChain = [] {};
  found.discard = found.release;
  found.openNative = [](const void *, std::size_t, detail::host_access,
                        detail::native_place *) -> void * { refuse("native access"); };
  found.closeNative = [](void *) {};
  found.deviceCount = [] { return 1; };
  found.currentDevice = [] { return 0; };
  found.setDevice = [](int number) {
    if (number != 0)
      refuse("gpuc::set_device");
  };
  // It is the one lock that needs no set-up, and that no caller can hold against this one.
  findLibrary([&](const dl_phdr_info &) {
    if (!adopted.launch)
      adopted = found;
    return true;
  });
}

std::uint64_t loadCount() {
  std::uint64_t count = 0;
  findLibrary([&](const dl_phdr_info &library) {
    count = library.dlpi_adds;
    return true;
  });
  return count;
}

/// The libraries that there were when this copy of the runtime was constructed.
std::atomic<std::size_t> firstLibraries = SIZE_MAX;

[[gnu::constructor(101)]] void countFirstLibraries() {
  std::size_t count = 0;
  findLibrary([&](const dl_phdr_info &) { return ++count == 0; });
  firstLibraries = count;
}

} // namespace

const Functions *adoptReleasedRuntime() {
  void *handle = openReleasedRuntime();
  if (!handle)
    return nullptr;
  adopt(handle);
  return &adopted;
}

std::string findUnsharedRuntime(bool (*isRegistered)(Range image)) {
  static std::atomic<std::uint64_t> checkedAt = 0;
  const std::uint64_t loads = loadCount();
  if (checkedAt == loads)
    return "";
  const std::vector<Library> libraries = loadedLibraries();
  for (const Library &library : libraries) {
    if (!library.hasRuntimeButNoNote() || isRegistered(library.image))
      continue;
    // Its constructors may be yet to run: later in the program's start, or in another thread's
    // `dlopen`, for which `globalProvider` waits.
    const Library *global = globalProvider(libraries);
    const bool willRegister =
        global && global->hasNote && global < &library &&
        static_cast<std::size_t>(&library - libraries.data()) < firstLibraries;
    const bool isLoaded =
        findLibrary([&](const dl_phdr_info &each) { return imageOf(each) == library.image; });
    if (isLoaded && !willRegister && !isRegistered(library.image))
      return library.name.empty() ? "the executable" : library.name;
  }
  checkedAt = loads;
  return "";
}

} // namespace gpuc::runtime
