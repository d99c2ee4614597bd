// Redirects the calls that executables and libraries make of other libraries' functions.
//
// Each such call goes through a slot that the loader has filled, and a hook takes the function's
// place there. Unlike a definition of the same name, that works from a plug-in, needs nothing of
// the link, and goes on to whichever function the process would have used. It cannot reach the
// calls within the file that defines the function, and so none in a static executable.
#pragma once

#include <atomic>
#include <link.h>
#include <span>

namespace gpuc::runtime::host {

struct Redirection {
  const char *name;
  void *hook;
  /// This gets the function that the hook must call. It stays null while the process has none.
  std::atomic<void *> *original;
  /// Unless this is null, it gets the calls that the function's own library makes through a slot.
  void *innerHook = nullptr;
};

/// The function whose place a hook has taken.
template <class Signature> struct Original;
template <class Result, class... Parameter> struct Original<Result(Parameter...)> {
  Result operator()(Parameter... arguments) const {
    return reinterpret_cast<Result (*)(Parameter...)>(address.load(std::memory_order_relaxed))(
        arguments...);
  }
  Redirection to(const char *name, Result (*hook)(Parameter...),
                 Result (*innerHook)(Parameter...) = nullptr) {
    return {name, reinterpret_cast<void *>(hook), &address, reinterpret_cast<void *>(innerHook)};
  }

  std::atomic<void *> address = nullptr;
};

/// Returns the function that the process's calls of that name reach, or null.
void *definitionOf(const char *name);

/// Finds the originals that are still missing. It takes the loader's lock.
void findOriginals(std::span<const Redirection> redirections);

/// The redirections are sorted by name, and the library has been relocated.
void redirectImports(const dl_phdr_info &library, std::span<const Redirection> redirections);

/// Returns what a call of `callee` will run, if that is a stub of the linker's; or else `callee`.
const void *followStub(const void *callee, bool (&isHook)(const void *));

bool holds(const dl_phdr_info &library, const void *address);

/// Calls `visit` with each library, the executable first. Meanwhile no other thread can unload one,
/// or be within this function.
template <class Visit> void forEachLibrary(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info *library, std::size_t, void *context) {
        (*static_cast<Visit *>(context))(*library);
        return 0;
      },
      &visit);
}

} // namespace gpuc::runtime::host
