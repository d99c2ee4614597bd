// The state of the process: its bundles, its devices, its host threads, and what is resident.
#pragma once

#include "runtime/devices/selection.h"
#include "runtime/host_thread.h"

#include <gpuc/space.hpp>

#include <deque>
#include <pthread.h>

namespace gpuc::runtime {

/// It is never destroyed, so that a global's destructor can still launch.
class Runtime {
public:
  static Runtime &get();
  /// At the very end of the process, if this copy of the runtime was used: writes the report, and
  /// tells of a failure that nothing has thrown.
  static void finish();

  /// The calling thread's.
  static HostThread &thread();
  /// The card that runs the thread's kernels.
  Card &cardOf(HostThread &thread);

  void add(abi::BundleRecord &record);
  void remove(abi::BundleRecord &record);

  void launch(const abi::KernelRecord &kernel, const void *closure, const range *axes, void *result,
              bool defers);
  [[noreturn]] void refuse(const abi::KernelRecord &kernel, const char *cause);
  void synchronize();

  // runtime_devices.cpp
  const char *deviceName();
  int deviceCount();
  int currentDevice();
  void setDevice(int number);

private:
  /// A source file's kernels. The manifest is read at first use.
  struct Bundle {
    abi::BundleRecord *record = nullptr;
    /// Its place in `bundles`, which a later one may get; and a number that none will.
    std::size_t slot = 0;
    std::uint64_t number = 0;
    std::shared_ptr<const bundler::Manifest> manifest = nullptr;
    /// By the index of the card that was asked for.
    std::map<std::size_t, Module> modules = {};
  };

  Runtime();
  HostThread &adoptThread();
  void endThread(HostThread &thread);
  Bundle &bundleOf(abi::BundleRecord &record);
  std::shared_ptr<const bundler::Manifest> manifestOf(Bundle &bundle);
  std::string locationOf(const abi::KernelRecord &kernel);
  HostThread::Binding &bind(HostThread &thread, const abi::KernelRecord &kernel);
  void launchOn(HostThread &thread, const abi::KernelRecord &kernel, const void *closure,
                const range *axes, void *result, bool defers);

  // runtime_devices.cpp
  const Selection &selected();
  Card &open(int number);
  Card &addCard(std::unique_ptr<Device> device);
  Card &standIn();
  Module load(Bundle &bundle, HostThread &thread, Card &card);
  std::vector<Stream *> allStreams();

  // runtime_process.cpp
  void retire();
  void beforeFork();
  void afterFork(bool isChild);

  Residency residency;
  Orphans orphans;
  std::unique_ptr<Profile> profile = Profile::ifWanted();
  /// In the child of a `fork`, whose kernels still point into it.
  std::unique_ptr<Profile> parentsProfile;

  /// Held while a device is opened or a module loaded, which may `dlopen` or `fork`. So a library's
  /// constructors and destructors never ask for it, and it comes before the other locks.
  std::recursive_mutex setup;
  std::optional<Selection> selection;
  std::map<int, Card *> numbered;
  /// Runs the kernels for which a GPU has no image, and all at exit.
  Card *host = nullptr;
  bool hasWarnedOfHost = false;

  /// Guards the rest, and is held only briefly.
  std::mutex registry;
  std::vector<std::unique_ptr<Bundle>> bundles;
  std::uint64_t bundleCount = 0;
  std::deque<Card> cards;
  std::deque<HostThread> threads;
  std::vector<HostThread *> idleThreads;
  std::uint64_t threadCount = 0;

  pthread_key_t threadKey{};
  std::atomic<bool> isExiting = false;
  std::atomic<bool> hasGpu = false;
  /// Keeps all other operations out during a `fork`.
  Streams noStreams;
  std::unique_ptr<Reservation> forking;
};

inline constinit thread_local HostThread *currentThread = nullptr;
/// Whether `Runtime::get` has been called in this copy of the runtime.
inline constinit std::atomic<bool> isRuntimeInUse = false;

inline HostThread &Runtime::thread() {
  return currentThread ? *currentThread : get().adoptThread();
}

} // namespace gpuc::runtime
