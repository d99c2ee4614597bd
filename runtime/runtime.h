// The state of the process: its bundles, its device, and what is resident there.
#pragma once

#include "runtime/launcher.h"
#include "runtime/selection.h"

#include <gpuc/error.hpp>

#include <mutex>

namespace gpuc::runtime {

/// One lock serialises all use. It is never destroyed, so that a global's destructor can still
/// launch.
class Runtime {
public:
  static Runtime &get();
  /// Writes `GPUC_REPORT`, if this copy of the runtime was used.
  static void finish();

  void add(bundler::BundleRecord &record);
  void remove(bundler::BundleRecord &record);

  void launch(const bundler::KernelRecord &kernel, const void *closure, const range *axes,
              void *result);
  [[noreturn]] void refuse(const bundler::KernelRecord &kernel, const char *cause);
  void synchronize();
  const char *deviceName();

  /// Calls `use` with the residency table.
  template <class Use> auto withResidency(Use use) {
    const std::lock_guard lock(mutex);
    return blamingEarlyLaunch([&] { return use(enter().residency); });
  }

private:
  /// A source file's kernels. The manifest is read at first use.
  struct Bundle {
    bundler::BundleRecord *record = nullptr;
    std::optional<bundler::Manifest> manifest;
    Device *device = nullptr;
    std::unique_ptr<Program> program;
    /// For each of the program's kernels.
    std::vector<History> histories;
  };
  /// What exists once a device is chosen.
  struct Session {
    Session(Selection chosen, Report &report);

    Selection selection;
    Pool pool;
    Residency residency;
    Launcher launcher;
    /// Runs the kernels for which the device has no image.
    std::unique_ptr<Device> standIn;
    /// Whether the process is exiting, and the stand-in runs all kernels.
    bool isRetired = false;
  };

  Runtime();
  Session &enter();
  Bundle &bundleOf(bundler::BundleRecord &record);
  static const bundler::Manifest &manifestOf(Bundle &bundle);
  void load(Bundle &bundle);
  void retire();

  template <class Call> auto blamingEarlyLaunch(Call call) {
    try {
      return call();
    } catch (const error &failure) {
      throw error(failure.what() + describeEarlyLaunch(), failure.code());
    }
  }
  std::string describeEarlyLaunch();

  std::mutex mutex;
  std::list<Bundle> bundles;
  std::optional<Session> session;
  /// The location of the last kernel that nothing has waited for.
  const std::string *earlyLaunch = nullptr;
  Report report;
  std::string reportTo = reportDestination();
};

} // namespace gpuc::runtime
