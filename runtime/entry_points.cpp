// The functions that compiled programs call, which are the runtime's only visible symbols. Each
// hands its call to the one copy of the runtime that serves the process.
#include "runtime/election.h"
#include "runtime/runtime.h"

#include <cerrno>

using gpuc::bundler::BundleRecord;
using gpuc::detail::host_access;
using gpuc::runtime::isElecting;
using gpuc::runtime::shared;

namespace {

/// For a caller that cannot unwind. To go on would give a wrong answer.
template <class Call> void orAbort(Call call) noexcept {
  const int saved = errno;
  try {
    call();
  } catch (const std::exception &failure) {
    std::fprintf(stderr, "gpuc: error: %s\n", failure.what());
    std::abort();
  }
  errno = saved;
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

void __gpuc_register(BundleRecord *bundle) { shared().add(bundle); }
void __gpuc_unregister(BundleRecord *bundle) { shared().remove(bundle); }

void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result) {
  shared().launch(kernel, closure, axes, result);
}

void __gpuc_refuse(void *kernel, const char *cause) {
  shared().refuse(kernel, cause);
  __builtin_unreachable();
}

void __gpuc_launch_deferred(void *kernel, const void *closure, const gpuc::range *axes,
                            void *result) {
  shared().launchDeferred(kernel, closure, axes, result);
}

gpuc::bundler::DeferredWindow *__gpuc_deferred_window() noexcept {
  return shared().deferredWindow();
}

void __gpuc_touch(const void *begin, std::size_t bytes, int writes) noexcept {
  orAbort([&] { shared().touch(begin, bytes, writes); });
}

void __gpuc_flush() noexcept {
  orAbort([] { shared().flush(); });
}

void __gpuc_begin_chain() noexcept { shared().beginChain(); }
void __gpuc_end_chain() { shared().endChain(); }

void __gpuc_forget(const void *begin, std::size_t bytes) noexcept {
  orAbort([&] { shared().forget(begin, bytes); });
}

void __gpuc_wait() noexcept {
  orAbort([] { shared().wait(); });
}

void __gpuc_touch_or_throw(const void *begin, std::size_t bytes, int writes) {
  const int saved = errno;
  shared().touch(begin, bytes, writes);
  errno = saved;
}

void __gpuc_flush_or_throw() {
  const int saved = errno;
  shared().flush();
  errno = saved;
}

void *__gpuc_keep(const void *begin, std::size_t bytes, bool readOnly) {
  return shared().keep(begin, bytes, readOnly);
}

void __gpuc_release(void *claim) { shared().release(claim); }

void *__gpuc_claim(const void *begin, std::size_t bytes, bool readOnly,
                   gpuc::detail::claim_kind kind) {
  return shared().claim(begin, bytes, readOnly, kind);
}

void __gpuc_discard(void *claim) noexcept {
  orAbort([&] { shared().discard(claim); });
}

void *__gpuc_open(const void *begin, std::size_t bytes, host_access access) {
  return shared().open(begin, bytes, access);
}

void __gpuc_close(void *loan) { shared().close(loan); }

void *__gpuc_open_native(const void *begin, std::size_t bytes, host_access access,
                         gpuc::detail::native_place *place) {
  return shared().openNative(begin, bytes, access, place);
}

void __gpuc_close_native(void *loan) { shared().closeNative(loan); }

void __gpuc_check_host(const void *begin, std::size_t bytes, gpuc::bundler::HostUse use,
                       const char *site) {
  if (!isElecting)
    shared().checkHost(begin, bytes, use, site);
}

const char **__gpuc_call_site() {
  static constinit thread_local const char *unused = nullptr;
  return isElecting ? &unused : shared().callSite();
}

void __gpuc_synchronize() { shared().synchronize(); }
const char *__gpuc_device_name() { return shared().deviceName(); }
int __gpuc_device_count() { return shared().deviceCount(); }
int __gpuc_current_device() { return shared().currentDevice(); }
void __gpuc_set_device(int number) { shared().setDevice(number); }
}
#pragma GCC visibility pop

/// Runs after the destructors of globals, whose copies belong in the report.
[[gnu::destructor(101)]] static void finish() { gpuc::runtime::Runtime::finish(); }
