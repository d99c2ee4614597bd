#include "runtime/functions.h"

#include "runtime/memory/thread_memory.h"
#include "runtime/memory/watch.h"
#include "runtime/runtime.h"

namespace gpuc::runtime {
namespace {

using detail::claim_kind;
using detail::host_access;

template <bool Defers>
void launch(void *kernel, const void *closure, const range *axes, void *result) {
  const watch::Pause pause;
  Runtime::get().launch(*static_cast<abi::KernelRecord *>(kernel), closure, axes, result, Defers);
}

void *addClaim(const Lease &wanted, bool isBlank) {
  const watch::Pause pause;
  HostThread &thread = Runtime::thread();
  // A buffer may be a global, and must not make the choice of a device before `main`.
  Card *card = wanted.kind == Lease::Kind::Resident ? &Runtime::get().cardOf(thread) : nullptr;
  return watch::noteClaim(keep(thread, card, wanted, isBlank), wanted.range, wanted.readOnly);
}

void *keepWaiting(const void *begin, std::size_t bytes, bool readOnly) {
  return addClaim({Lease::Kind::Resident, Range::of(begin, bytes), readOnly, false}, false);
}

void *claim(const void *begin, std::size_t bytes, bool readOnly, claim_kind kind) {
  return addClaim({kind == claim_kind::resident ? Lease::Kind::Resident : Lease::Kind::Buffer,
                   Range::of(begin, bytes), readOnly},
                  kind == claim_kind::blank_buffer);
}

void endClaim(void *lease) {
  const watch::Pause pause;
  watch::forget(lease);
  release(Runtime::thread(), static_cast<Lease *>(lease));
}

void discardClaim(void *lease) {
  const watch::Pause pause;
  watch::forget(lease);
  discard(Runtime::thread(), static_cast<Lease *>(lease));
}

void *open(const void *begin, std::size_t bytes, host_access access) {
  const watch::Pause pause;
  const Range range = Range::of(begin, bytes);
  return watch::noteLoan(openForHost(Runtime::thread(), range, access), range,
                         access == host_access::read);
}

void close(void *loan) {
  const watch::Pause pause;
  watch::forget(loan);
  closeForHost(Runtime::thread(), static_cast<Lease *>(loan));
}

/// On the CPU, native code is the host's.
void *openNative(const void *begin, std::size_t bytes, host_access access,
                 detail::native_place *place) {
  const watch::Pause pause;
  const Range range = Range::of(begin, bytes);
  HostThread &thread = Runtime::thread();
  return watch::noteLoan(
      openForNative(thread, Runtime::get().cardOf(thread), range, access, *place), range,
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

template <class Call> void ifDeferring(Call call) {
  if (Deferred::isEmpty())
    return;
  const watch::Pause pause;
  call(currentThread->deferred);
}

template <auto Method, class... Argument> auto paused(Argument... arguments) {
  const watch::Pause pause;
  return (Runtime::get().*Method)(arguments...);
}

} // namespace

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is constant.
constinit const Functions ownFunctions{
    .add = [](abi::BundleRecord *bundle) { Runtime::get().add(*bundle); },
    .remove = [](abi::BundleRecord *bundle) { paused<&Runtime::remove>(std::ref(*bundle)); },
    .launch = launch<false>,
    .refuse =
        [](void *kernel, const char *cause) {
          Runtime::get().refuse(*static_cast<abi::KernelRecord *>(kernel), cause);
        },
    .keep = keepWaiting,
    .release = endClaim,
    .open = open,
    .close = close,
    .checkHost = checkHost,
    .callSite = watch::callSite,
    .synchronize = paused<&Runtime::synchronize>,
    .deviceName = paused<&Runtime::deviceName>,
    .launchDeferred = launch<true>,
    .deferredWindow = []() noexcept { return &deferredWindow; },
    .touch =
        [](const void *begin, std::size_t bytes, int writes) {
          ifDeferring([&](Deferred &own) {
            if (writes == abi::writesAll)
              own.overwrite(saturated(begin, bytes));
            else
              own.touch(saturated(begin, bytes), writes != 0);
          });
        },
    .flush = [] { ifDeferring([](Deferred &own) { own.flush(); }); },
    .forget =
        [](const void *begin, std::size_t bytes) {
          // `operator delete` takes null with any size.
          if (begin)
            ifDeferring([&](Deferred &own) { own.forget(saturated(begin, bytes)); });
        },
    .claim = claim,
    .discard = discardClaim,
    .openNative = openNative,
    .closeNative = endClaim,
    .deviceCount = paused<&Runtime::deviceCount>,
    .currentDevice = paused<&Runtime::currentDevice>,
    .setDevice = paused<&Runtime::setDevice, int>,
    .wait =
        [] {
          const watch::Pause pause;
          Runtime::thread().streams.waitQuietly();
        },
    // A thread's first launch does without.
    .beginChain =
        [] {
          if (currentThread)
            currentThread->isChained = true;
        },
    .endChain =
        [] {
          const watch::Pause pause;
          if (HostThread *own = currentThread)
            flushingOnFailure(*own, [&] { own->endChain(); });
        },
};

} // namespace gpuc::runtime
