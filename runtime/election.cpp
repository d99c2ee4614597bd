#include "runtime/election.h"

#include "runtime/support/notes.h"

#include <dlfcn.h>

namespace gpuc::runtime {

/// Other releases read it, so its layout is frozen.
struct Anchor {
  /// It is valid only once the library has been relocated, as the executable always is.
  const Functions *functions;
  std::atomic<bool> isChosen;
};

[[gnu::used]] constinit Anchor anchor asm("gpuc_runtime_anchor"){&ownFunctions, false};

// The distance needs no relocation, and "R" keeps the note from `--gc-sections`.
asm(R"(
  .pushsection .note.gpuc, "aR", @note
  .balign 4
  .long 5, 4, 1
  .asciz "gpuc"
  .balign 4
  .long gpuc_runtime_anchor - .
  .popsection
)");

namespace {

std::atomic<bool> isConstructed = false;

/// The runtime's threads, the vendors' libraries and the other libraries' kernels outlive a
/// `dlclose` of this one. Before its constructors have begun, `dlopen` would run them out of turn.
void stayLoadedIfChosen() {
  Dl_info self{};
  if (isConstructed && anchor.isChosen && dladdr(&anchor, &self) != 0 &&
      !dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
    dlerror();
}

[[gnu::constructor(101)]] void noteConstruction() {
  isConstructed = true;
  stayLoadedIfChosen();
}

/// Calls `visit` with each library, the executable first, until it returns true. Meanwhile no other
/// thread can load or unload one, or be within this function.
template <class Visit> bool findLibrary(Visit visit) {
  return dl_iterate_phdr(
             [](dl_phdr_info *library, std::size_t, void *context) -> int {
               return (*static_cast<Visit *>(context))(*library);
             },
             &visit) != 0;
}

Anchor *anchorOf(const dl_phdr_info &library) {
  return static_cast<Anchor *>(findNote(library, 1));
}

const Functions &choose() {
  Anchor *chosen = nullptr;
  bool isFirst = false;
  const auto isChosen = [&](const dl_phdr_info &library) {
    chosen = anchorOf(library);
    return chosen && chosen->isChosen;
  };
  // The outer call serves as a lock, so that no other copy can choose at the same time.
  findLibrary([&](const dl_phdr_info &first) {
    isFirst = !findLibrary(isChosen);
    if (isFirst)
      chosen = *first.dlpi_name == '\0' && anchorOf(first) ? anchorOf(first) : &anchor;
    chosen->isChosen = true;
    return true;
  });
  if (isFirst)
    stayLoadedIfChosen();
  return *chosen->functions;
}

} // namespace

const Functions &elect() {
  const Functions &chosen = choose();
  electedFunctions.store(&chosen, std::memory_order_release);
  return chosen;
}

} // namespace gpuc::runtime
