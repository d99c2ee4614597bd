// The functions that compiled programs call. They are the runtime's only visible symbols, so that a
// process in which several libraries have linked it still uses a single copy.
#include "runtime/runtime.h"

using gpuc::bundler::BundleRecord;
using gpuc::bundler::KernelRecord;
using gpuc::runtime::Range;
using gpuc::runtime::Residency;
using gpuc::runtime::Runtime;

#pragma GCC visibility push(default)
extern "C" {

void __gpuc_register(BundleRecord *bundle) { Runtime::get().add(*bundle); }

void __gpuc_unregister(BundleRecord *bundle) { Runtime::get().remove(*bundle); }

void __gpuc_launch(void *kernel, const void *closure, const gpuc::range *axes, void *result) {
  Runtime::get().launch(*static_cast<KernelRecord *>(kernel), closure, axes, result);
}

void __gpuc_refuse(void *kernel, const char *cause) {
  Runtime::get().refuse(*static_cast<KernelRecord *>(kernel), cause);
}

void *__gpuc_keep(const void *begin, std::size_t bytes, bool readOnly) {
  return Runtime::get().withResidency(
      [&](Residency &table) { return table.keep(Range::of(begin, bytes), readOnly); });
}

void __gpuc_release(void *claim) {
  Runtime::get().withResidency(
      [&](Residency &table) { table.release(static_cast<Residency::Lease *>(claim)); });
}

void *__gpuc_open(const void *begin, std::size_t bytes, gpuc::detail::host_access access) {
  return Runtime::get().withResidency(
      [&](Residency &table) { return table.open(Range::of(begin, bytes), access); });
}

void __gpuc_close(void *loan) {
  Runtime::get().withResidency(
      [&](Residency &table) { table.close(static_cast<Residency::Lease *>(loan)); });
}

void __gpuc_synchronize() { Runtime::get().synchronize(); }

const char *__gpuc_device_name() { return Runtime::get().deviceName(); }
}
#pragma GCC visibility pop

/// Runs after the destructors of globals, whose copies belong in the report.
[[gnu::destructor(101)]] static void finish() { Runtime::finish(); }
