#include "runtime/functions.h"

#include "runtime/dispatch.h"
#include "runtime/memory/watch.h"
#include "runtime/process.h"

namespace gpuc::runtime {
namespace {

using detail::claim_kind;
using detail::host_access;

/// Calls a function with the checks of -fgpuc-check paused, as the runtime's own accesses need.
template <auto Function, class... Argument> auto paused(Argument... arguments) {
  const watch::Pause pause;
  return Function(arguments...);
}

ThreadMemory &memory() { return Process::thread().memory; }
Card &card() { return Process::get().cardOf(Process::thread()); }

HostThread &threadWithCard() {
  card();
  return Process::thread();
}

template <bool Defers>
void launch(void *kernel, const void *closure, const range *axes, void *result) {
  dispatch(*static_cast<abi::KernelRecord *>(kernel), closure, axes, result, Defers);
}

void *addClaim(const Claim &wanted, bool isBlank) {
  // A buffer may be a global, and must not make the choice of a device before `main`.
  Card *home = wanted.kind == Claim::Kind::Resident ? &card() : nullptr;
  return watch::noteClaim(memory().claim(wanted, home, isBlank), wanted.range, wanted.readOnly);
}

void *keep(const void *begin, std::size_t bytes, bool readOnly) {
  return addClaim({Claim::Kind::Resident, Range::of(begin, bytes), readOnly, false}, false);
}

void *claim(const void *begin, std::size_t bytes, bool readOnly, claim_kind kind) {
  return addClaim({kind == claim_kind::resident ? Claim::Kind::Resident : Claim::Kind::Buffer,
                   Range::of(begin, bytes), readOnly},
                  kind == claim_kind::blank_buffer);
}

template <void (ThreadMemory::*End)(const Claim *)> void endClaim(void *claim) {
  const watch::Pause pause;
  watch::forget(claim);
  (memory().*End)(static_cast<Claim *>(claim));
}

void *open(const void *begin, std::size_t bytes, host_access access) {
  const Range range = Range::of(begin, bytes);
  return watch::noteLoan(memory().openForHost(range, access), range, access == host_access::read);
}

/// On the CPU, native code is the host's.
void *openNative(const void *begin, std::size_t bytes, host_access access,
                 detail::native_place *place) {
  const Range range = Range::of(begin, bytes);
  return watch::noteLoan(memory().openForNative(card(), range, access, *place), range,
                         access == host_access::read);
}

void checkHost(const void *begin, std::size_t bytes, abi::HostUse use, const char *site) {
  const watch::Pause pause;
  if (!pause.isNested())
    watch::check(Range::of(begin, bytes), use, site);
}

/// An estimate may reach beyond the end of the addresses.
Range saturated(const void *begin, std::size_t bytes) {
  return Range::of(begin, std::min(bytes, allMemory.end - reinterpret_cast<std::uintptr_t>(begin)));
}

void touch(const void *begin, std::size_t bytes, int writes) {
  if (AutomaticCopies::isEmpty())
    return;
  if (writes == abi::writesAll)
    memory().automatic.overwrite(saturated(begin, bytes));
  else
    memory().automatic.touch(saturated(begin, bytes), writes != 0);
}

void flush() {
  if (!AutomaticCopies::isEmpty())
    memory().automatic.flush();
}

void forget(const void *begin, std::size_t bytes) {
  // `operator delete` takes null with any size.
  if (begin && !AutomaticCopies::isEmpty())
    memory().automatic.forget(saturated(begin, bytes));
}

/// A thread's first launch does without a chain.
void beginChain() {
  if (currentThread)
    memory().streams.failures.beginChain();
}

void add(abi::BundleRecord *bundle) { Process::get().bundles.of(*bundle); }
void remove(abi::BundleRecord *bundle) { Process::get().unload(*bundle); }
const char *deviceName() { return threadWithCard().card->name.c_str(); }
int deviceCount() { return Process::get().cards.count(); }
int currentDevice() { return threadWithCard().deviceNumber; }
void setDevice(int number) { Process::get().setDevice(Process::thread(), number); }
void wait() { memory().streams.waitForAll(&Stream::waitQuietly); }

} // namespace

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is constant.
constinit const Functions ownFunctions{
    .add = add,
    .remove = paused<remove>,
    .launch = paused<launch<false>>,
    .refuse = [](void *kernel,
                 const char *cause) { refuse(*static_cast<abi::KernelRecord *>(kernel), cause); },
    .keep = paused<keep>,
    .release = endClaim<&ThreadMemory::release>,
    .open = paused<open>,
    .close = endClaim<&ThreadMemory::closeForHost>,
    .checkHost = checkHost,
    .callSite = watch::callSite,
    .synchronize = paused<synchronize>,
    .deviceName = paused<deviceName>,
    .launchDeferred = paused<launch<true>>,
    .deferredWindow = []() noexcept { return &deferredWindow; },
    .touch = paused<touch>,
    .flush = paused<flush>,
    .forget = paused<forget>,
    .claim = paused<claim>,
    .discard = endClaim<&ThreadMemory::discard>,
    .openNative = paused<openNative>,
    .closeNative = endClaim<&ThreadMemory::release>,
    .deviceCount = paused<deviceCount>,
    .currentDevice = paused<currentDevice>,
    .setDevice = paused<setDevice>,
    .wait = paused<wait>,
    .beginChain = beginChain,
    .endChain = paused<endChain>,
};

} // namespace gpuc::runtime
