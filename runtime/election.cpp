#include "runtime/election.h"

#include "runtime/libraries.h"
#include "runtime/released.h"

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

Anchor *anchorOf(const dl_phdr_info &library) {
  return static_cast<Anchor *>(notedAddress(library));
}

Anchor *findChosen() {
  Anchor *found = nullptr;
  return findLibrary([&](const dl_phdr_info &library) {
    found = anchorOf(library);
    return found && found->isChosen;
  })
             ? found
             : nullptr;
}

const Functions &choose() {
  if (const Anchor *chosen = findChosen())
    return *chosen->functions;
  if (const Functions *older = adoptReleasedRuntime())
    return *older;

  // Within `findLibrary`, no other copy can choose at the same time.
  Anchor *chosen = nullptr;
  findLibrary([&](const dl_phdr_info &first) {
    chosen = findChosen();
    if (!chosen && *first.dlpi_name == '\0')
      chosen = anchorOf(first);
    if (!chosen)
      chosen = &anchor;
    chosen->isChosen = true;
    return true;
  });
  stayLoadedIfChosen();
  return *chosen->functions;
}

} // namespace

const Functions &elect() {
  isElecting = true;
  const Functions &chosen = choose();
  isElecting = false;
  electedFunctions.store(&chosen, std::memory_order_release);
  return chosen;
}

} // namespace gpuc::runtime
