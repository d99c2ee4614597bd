// The functions that compiled programs call. They are the runtime's only visible symbols, so that a
// process in which several libraries have linked it still uses a single copy.
#include "bundler/deferral.h"
#include "runtime/runtime.h"
#include "runtime/watch.h"

#include <dlfcn.h>

using gpuc::bundler::BundleRecord;
using gpuc::bundler::KernelRecord;
using gpuc::runtime::Range;
using gpuc::runtime::Residency;
using gpuc::runtime::Runtime;
namespace watch = gpuc::runtime::watch;

namespace {

/// The process's function of this name if it lies in another library, as when a version script has
/// bound this one to its private copy. Two copies at work would have two residency tables.
template <auto &Own> auto *elsewhere(const char *name) {
  static void *const found = [&]() -> void * {
    static const char here = 0;
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info ours{};
    Dl_info theirs{};
    const bool isForeign = function && dladdr(&here, &ours) != 0 &&
                           dladdr(function, &theirs) != 0 && ours.dli_fbase != theirs.dli_fbase;
    return isForeign ? function : nullptr;
  }();
  return reinterpret_cast<decltype(&Own)>(found);
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

void __gpuc_register(BundleRecord *bundle) {
  if (auto *other = elsewhere<__gpuc_register>(__func__))
    return other(bundle);
  Runtime::get().add(*bundle);
}

void __gpuc_unregister(BundleRecord *bundle) {
  if (auto *other = elsewhere<__gpuc_unregister>(__func__))
    return other(bundle);
  Runtime::get().remove(*bundle);
}

void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result) {
  if (auto *other = elsewhere<__gpuc_launch>(__func__))
    return other(kernel, closure, axes, result);
  const watch::Pause pause;
  Runtime::get().launch(*static_cast<KernelRecord *>(kernel), closure, axes, result);
}

void __gpuc_launch_deferred(void *kernel, const void *closure, const gpuc::range *axes,
                            void *result) {
  __gpuc_launch(kernel, closure, axes, result);
}

gpuc::bundler::DeferredWindow *__gpuc_deferred_window() noexcept {
  static thread_local gpuc::bundler::DeferredWindow window{};
  return &window;
}

void __gpuc_touch(const void *, std::size_t, int) noexcept {}
void __gpuc_flush() noexcept {}
void __gpuc_touch_or_throw(const void *, std::size_t, int) {}
void __gpuc_flush_or_throw() {}

void __gpuc_refuse(void *kernel, const char *cause) {
  if (auto *other = elsewhere<__gpuc_refuse>(__func__))
    other(kernel, cause);
  Runtime::get().refuse(*static_cast<KernelRecord *>(kernel), cause);
}

void *__gpuc_keep(const void *begin, std::size_t bytes, bool readOnly) {
  if (auto *other = elsewhere<__gpuc_keep>(__func__))
    return other(begin, bytes, readOnly);
  const watch::Pause pause;
  void *claim = Runtime::get().withResidency(
      [&](Residency &table) { return table.keep(Range::of(begin, bytes), readOnly); });
  return watch::noteClaim(claim, Range::of(begin, bytes), readOnly);
}

void __gpuc_release(void *claim) {
  if (auto *other = elsewhere<__gpuc_release>(__func__))
    return other(claim);
  const watch::Pause pause;
  watch::forget(claim);
  Runtime::get().withResidency(
      [&](Residency &table) { table.release(static_cast<Residency::Lease *>(claim)); });
}

void *__gpuc_open(const void *begin, std::size_t bytes, gpuc::detail::host_access access) {
  if (auto *other = elsewhere<__gpuc_open>(__func__))
    return other(begin, bytes, access);
  const watch::Pause pause;
  void *loan = Runtime::get().withResidency(
      [&](Residency &table) { return table.open(Range::of(begin, bytes), access); });
  return watch::noteLoan(loan, Range::of(begin, bytes), access == gpuc::detail::host_access::read);
}

void __gpuc_close(void *loan) {
  if (auto *other = elsewhere<__gpuc_close>(__func__))
    return other(loan);
  watch::forget(loan);
  Runtime::get().withResidency(
      [&](Residency &table) { table.close(static_cast<Residency::Lease *>(loan)); });
}

/// `dlsym` may call an allocator that is instrumented, so the pause comes before it.
void __gpuc_check_host(const void *begin, std::size_t bytes, gpuc::bundler::HostUse use,
                       const char *site) {
  const watch::Pause pause;
  if (pause.isNested())
    return;
  if (auto *other = elsewhere<__gpuc_check_host>(__func__))
    return other(begin, bytes, use, site);
  watch::check(Range::of(begin, bytes), use, site);
}

const char **__gpuc_call_site() {
  const watch::Pause pause;
  auto *other = pause.isNested() ? nullptr : elsewhere<__gpuc_call_site>(__func__);
  return other ? other() : watch::callSite();
}

void __gpuc_synchronize() {
  if (auto *other = elsewhere<__gpuc_synchronize>(__func__))
    return other();
  Runtime::get().synchronize();
}

const char *__gpuc_device_name() {
  if (auto *other = elsewhere<__gpuc_device_name>(__func__))
    return other();
  return Runtime::get().deviceName();
}
}
#pragma GCC visibility pop

/// Runs after the destructors of globals, whose copies belong in the report.
[[gnu::destructor(101)]] static void finish() { Runtime::finish(); }
